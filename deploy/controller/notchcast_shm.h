/* A controller's end of notchcast's shared memory, as docs/shared-memory.md describes it.
   It needs only Linux and POSIX 2008. Use it from one thread. Only notchcast_sleep waits. */
#ifndef NOTCHCAST_SHM_H
#define NOTCHCAST_SHM_H

#include <errno.h>
#include <poll.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

enum { NOTCHCAST_STATE = 1, NOTCHCAST_MATRIX = 2, NOTCHCAST_FACTORS = 4, NOTCHCAST_INT16 = 8 };
enum { NOTCHCAST_DEPTH = 512, NOTCHCAST_LINE = 64, NOTCHCAST_RETRY_MS = 20 };
#define NOTCHCAST_FOREIGN "the shared memory is another user's"
#define NOTCHCAST_TAKEN "another controller has the shared memory"

typedef struct {
    uint64_t at;
    uint32_t frames, sizes[4], unused;
} NotchcastEntry;

typedef struct {
    uint64_t at, room, unused[6];
    union {
        sem_t sem;
        char line[NOTCHCAST_LINE];
    } filled, freed, awake;
    NotchcastEntry entries[NOTCHCAST_DEPTH];
} NotchcastQueue;

typedef struct {
    char magic[8];
    uint8_t topics, unused[55];
    NotchcastQueue observations, decisions;
} NotchcastSegment;

/* The topic, its msgpack map, and any samples. Only data[2] is aligned, to 64 bytes. */
typedef struct {
    size_t frames, sizes[4];
    const void *data[4];
} NotchcastMessage;

typedef struct {
    const char *name;
    uint8_t topics;
    const char *refusal; /* why the last try failed, unless merely for want of a service */
    int bell;
    NotchcastSegment *segment;
    size_t bytes;
    int64_t retry_ms;
    uint64_t sent, freed, head, received, released;
} Notchcast;

/* Follow it with notchcast_attached until that is true, or `refusal` is set. `name` is kept. */
static inline Notchcast notchcast_open(const char *name, uint8_t topics) {
    return (Notchcast){.name = name, .topics = topics, .bell = -1};
}

static inline void notchcast_close(Notchcast *n) {
    if (n->segment) munmap(n->segment, n->bytes);
    if (n->bell >= 0) close(n->bell);
    *n = notchcast_open(n->name, n->topics);
}

static inline int64_t notchcast_now_ms_(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000) + now.tv_nsec / 1000000;
}

static inline bool notchcast_give_up_(Notchcast *n, const char *refusal) {
    notchcast_close(n);
    n->refusal = refusal;
    n->retry_ms = notchcast_now_ms_() + NOTCHCAST_RETRY_MS;
    return false;
}

static inline const char *notchcast_map_(Notchcast *n, int file) {
    struct stat status;
    if (fstat(file, &status) || status.st_uid != geteuid()) return NOTCHCAST_FOREIGN;
    void *memory = mmap(NULL, status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (memory == MAP_FAILED) return "the shared memory cannot be mapped";
    n->segment = (NotchcastSegment *)memory;
    n->bytes = status.st_size;
    if (memcmp(memory, "notchsh1", 8)) return "the shared memory has another version's layout";
    n->segment->topics = n->topics;
    return NULL;
}

static inline bool notchcast_attach_(Notchcast *n) {
    if (n->bell < 0) {
        if (notchcast_now_ms_() < n->retry_ms) return false;
        struct sockaddr_un address = {.sun_family = AF_UNIX};
        snprintf(address.sun_path, sizeof address.sun_path, "/dev/shm/notchcast-%s", n->name);
        n->bell = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
        if (connect(n->bell, (struct sockaddr *)&address, sizeof address))
            return notchcast_give_up_(n, errno == EACCES ? NOTCHCAST_FOREIGN : NULL);
    }
    char answer = 0;
    union {
        struct cmsghdr header;
        char room[CMSG_SPACE(sizeof(int))];
    } rights;
    struct iovec part = {&answer, 1};
    struct msghdr message = {
        .msg_iov = &part, .msg_iovlen = 1, .msg_control = &rights, .msg_controllen = sizeof rights};
    if (recvmsg(n->bell, &message, 0) < 0 && errno == EAGAIN) return false;
    if (answer != '+' || !CMSG_FIRSTHDR(&message))
        return notchcast_give_up_(n, answer == '-' ? NOTCHCAST_TAKEN : NULL);
    int file;
    memcpy(&file, CMSG_DATA(&rights.header), sizeof file);
    n->refusal = notchcast_map_(n, file);
    close(file);
    return !n->refusal || notchcast_give_up_(n, n->refusal);
}

static inline bool notchcast_waiting_(Notchcast *n) {
    int waiting;
    return !sem_getvalue(&n->segment->decisions.filled.sem, &waiting) && waiting > 0;
}

/* Follow the service's comings and goings, as notchcast_send and notchcast_sleep also do.
   A dead service's segment is let go only once its every message has been received and released. */
static inline bool notchcast_attached(Notchcast *n) {
    if (!n->segment) return notchcast_attach_(n);
    char rings[256];
    ssize_t count = recv(n->bell, rings, sizeof rings, 0);
    if (count > 0 || (count < 0 && errno == EAGAIN)) return true;
    if (n->released == n->received && !notchcast_waiting_(n)) notchcast_give_up_(n, NULL);
    return false;
}

/* A ring that starts over whenever it is empty, to stay in the cache. 0 for no room. */
static inline uint64_t notchcast_place_(Notchcast *n, size_t size) {
    NotchcastQueue *queue = &n->segment->observations;
    while (n->freed < n->sent && !sem_trywait(&queue->freed.sem)) n->freed++;
    if (n->freed == n->sent) return size <= queue->room ? queue->at : 0;
    if (n->sent - n->freed == NOTCHCAST_DEPTH) return 0;
    uint64_t head = n->head, oldest = queue->entries[n->freed % NOTCHCAST_DEPTH].at;
    if (head > oldest) {
        if (head + size <= queue->at + queue->room) return head;
        head = queue->at;
    }
    return head + size <= oldest ? head : 0;
}

/* One msgpack observation. False if the service is away or not keeping up. */
static inline bool notchcast_send(Notchcast *n, const void *observation, size_t size) {
    if (!n->segment && !notchcast_attached(n)) return false;
    NotchcastQueue *queue = &n->segment->observations;
    size_t room = (size / NOTCHCAST_LINE + 1) * NOTCHCAST_LINE;
    uint64_t at = notchcast_place_(n, room);
    if (at) {
        memcpy((char *)n->segment + at, observation, size);
        queue->entries[n->sent++ % NOTCHCAST_DEPTH] = (NotchcastEntry){at, 1, {(uint32_t)size}, 0};
        n->head = at + room;
        sem_post(&queue->filled.sem);
    }
    if (sem_trywait(&queue->awake.sem))
        send(n->bell, "!", 1, MSG_NOSIGNAL);
    else
        sem_post(&queue->awake.sem);
    return notchcast_attached(n) && at;
}

/* The next message, if one has come. It lies in the segment, unchanged until it is released. */
static inline bool notchcast_receive(Notchcast *n, NotchcastMessage *message) {
    if (!n->segment || sem_trywait(&n->segment->decisions.filled.sem)) return false;
    NotchcastEntry entry = n->segment->decisions.entries[n->received++ % NOTCHCAST_DEPTH];
    message->frames = entry.frames;
    for (size_t i = 0; i < 4; i++) {
        message->data[i] = (const char *)n->segment + entry.at;
        message->sizes[i] = entry.sizes[i];
        entry.at += entry.sizes[i];
    }
    return true;
}

/* Give back the oldest message that has been received. */
static inline void notchcast_release(Notchcast *n) {
    if (n->released == n->received) return;
    n->released++;
    sem_post(&n->segment->decisions.freed.sem);
}

/* Until a message comes, for at most this long. It may return early. */
static inline void notchcast_sleep(Notchcast *n, int timeout_ms) {
    if (!notchcast_attached(n)) {
        if (!n->segment || !notchcast_waiting_(n)) poll(NULL, 0, timeout_ms > 0);
    } else if (!sem_trywait(&n->segment->decisions.awake.sem)) {
        struct pollfd bell = {.fd = n->bell, .events = POLLIN};
        if (!notchcast_waiting_(n)) poll(&bell, 1, timeout_ms);
        sem_post(&n->segment->decisions.awake.sem);
    }
}

#endif
