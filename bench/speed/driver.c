/* A C controller that only sends on schedule, and reads every sample of every answer.

   driver FRAMES SIZE TOPIC (NAME | OBSERVATIONS DECISIONS)

   FRAMES holds observations of SIZE bytes, each ending in its pulse. It writes an empty line once
   connected. Then for each line "RATE PULSES" on stdin it writes a double for each pulse: the ns
   from the start until its answer was read. */
#include <math.h>
#include <msgpack.h>
#include <sched.h>
#include <stdlib.h>
#include <zmq.h>

#include "notchcast_shm.h"

enum { MOST_FRAME_BYTES = 1 << 26, PATIENCE_NS = 500000000, KEEP_CORE_NS = 50000 };

static Notchcast shared;
static void *observations, *decisions;
static volatile uint64_t checksum;

static int64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

/* Returns the observed pulse. */
static int64_t use(const NotchcastMessage *message) {
    static msgpack_zone *zone;
    if (!zone) zone = msgpack_zone_new(8192);
    msgpack_object map;
    msgpack_unpack(message->data[1], message->sizes[1], NULL, zone, &map);
    int64_t pulse = -1;
    for (uint32_t i = 0; i < map.via.map.size; i++) {
        msgpack_object_str key = map.via.map.ptr[i].key.via.str;
        if (key.size == 14 && !memcmp(key.ptr, "observed_pulse", 14))
            pulse = map.via.map.ptr[i].val.via.u64;
    }
    msgpack_zone_clear(zone);
    uint64_t sum = 0, sample;
    for (size_t frame = 2; frame < message->frames; frame++)
        for (size_t at = 0; at < message->sizes[frame]; at += sizeof sample) {
            memcpy(&sample, (const char *)message->data[frame] + at, sizeof sample);
            sum += sample;
        }
    checksum = sum;
    return pulse;
}

/* The pulse that was answered, or -1 for none. */
static int64_t receive(void) {
    NotchcastMessage message = {0};
    if (shared.name) {
        if (!notchcast_receive(&shared, &message)) return -1;
        int64_t pulse = use(&message);
        notchcast_release(&shared);
        return pulse;
    }
    zmq_msg_t frames[4];
    for (bool more = true; more; message.frames++) {
        zmq_msg_t *frame = &frames[message.frames];
        zmq_msg_init(frame);
        if (zmq_msg_recv(frame, decisions, ZMQ_DONTWAIT) < 0) return -1;
        message.data[message.frames] = zmq_msg_data(frame);
        message.sizes[message.frames] = zmq_msg_size(frame);
        more = zmq_msg_more(frame);
    }
    int64_t pulse = message.frames > 2 ? use(&message) : -1;
    for (size_t i = 0; i < message.frames; i++) zmq_msg_close(&frames[i]);
    return pulse;
}

static void connect_to(const char *topic, char **places, int count) {
    if (count == 1) {
        bool matrix = !strcmp(topic, "matrix");
        shared = notchcast_open(places[0], matrix ? NOTCHCAST_MATRIX : NOTCHCAST_FACTORS);
        while (!notchcast_attached(&shared)) notchcast_sleep(&shared, 1);
        return;
    }
    void *context = zmq_ctx_new();
    zmq_connect(observations = zmq_socket(context, ZMQ_PUSH), places[0]);
    zmq_connect(decisions = zmq_socket(context, ZMQ_SUB), places[1]);
    zmq_setsockopt(decisions, ZMQ_SUBSCRIBE, topic, strlen(topic));
    zmq_setsockopt(decisions, ZMQ_SUBSCRIBE, "welcome", 7);
    zmq_poll(&(zmq_pollitem_t){.socket = decisions, .events = ZMQ_POLLIN}, 1, -1);
}

int main(int argc, char **argv) {
    char *frames = malloc(MOST_FRAME_BYTES);
    size_t size = atol(argv[2]);
    size_t count = fread(frames, size, MOST_FRAME_BYTES / size, fopen(argv[1], "rb"));
    connect_to(argv[3], argv + 4, argc - 4);
    putchar('\n'); /* connected */
    fflush(stdout);
    double rate_hz;
    for (long first = 0, pulses; scanf("%lf %ld", &rate_hz, &pulses) == 2; first += pulses) {
        double *arrived_ns = malloc(pulses * sizeof *arrived_ns);
        for (long i = 0; i < pulses; i++) arrived_ns[i] = INFINITY;
        int64_t start_ns = now_ns();
        for (long i = 0; i < pulses; i++) {
            char *frame = frames + (first + i) % count * size;
            uint64_t pulse = __builtin_bswap64(first + i);
            memcpy(frame + size - sizeof pulse, &pulse, sizeof pulse);
            if (shared.name)
                notchcast_send(&shared, frame, size);
            else
                zmq_send(observations, frame, size, 0);
            /* As the Python client does. ZeroMQ's own thread needs the core. */
            int64_t keep_core_ns = shared.name ? now_ns() + KEEP_CORE_NS : 0;
            double until_ns = (i + 1) * 1e9 / rate_hz + (i == pulses - 1 ? PATIENCE_NS : 0);
            do {
                int64_t answered = receive() - first;
                if (answered >= 0)
                    arrived_ns[answered] = now_ns() - start_ns;
                else if (now_ns() - start_ns < until_ns && now_ns() >= keep_core_ns)
                    sched_yield();
            } while (now_ns() - start_ns < until_ns && isinf(arrived_ns[pulses - 1]));
        }
        fwrite(arrived_ns, sizeof *arrived_ns, pulses, stdout);
        fflush(stdout);
        free(arrived_ns);
    }
}
