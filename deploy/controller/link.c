#include "link.h"

#include <msgpack.h>
#include <sched.h>
#include <string.h>
#include <time.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "arrays go on the wire as they are");

enum { FRAMES = 3, NS_PER_MS = 1000000 }; /* topic, map, samples */

int64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

/* ---- msgpack ---- */

static bool equals(const void *bytes, size_t size, const char *text) {
    return size == strlen(text) && memcmp(bytes, text, size) == 0;
}

static void pack_text(msgpack_packer *packer, const char *text) {
    msgpack_pack_str_with_body(packer, text, strlen(text));
}

/* Start a map of "v" and `keys` more. */
static msgpack_packer begin_message(msgpack_sbuffer *buffer, size_t keys) {
    msgpack_packer packer;
    msgpack_sbuffer_init(buffer);
    msgpack_packer_init(&packer, buffer, msgpack_sbuffer_write);
    msgpack_pack_map(&packer, keys + 1);
    pack_text(&packer, "v");
    msgpack_pack_int(&packer, 1);
    return packer;
}

static bool send_message(void *socket, msgpack_sbuffer *buffer) {
    bool sent = zmq_send(socket, buffer->data, buffer->size, ZMQ_DONTWAIT) >= 0;
    msgpack_sbuffer_destroy(buffer);
    return sent;
}

/* The caller destroys the result. A frame that is not msgpack gives nil. */
static msgpack_unpacked unpack(zmq_msg_t *frame) {
    msgpack_unpacked result;
    msgpack_unpacked_init(&result);
    if (msgpack_unpack_next(&result, zmq_msg_data(frame), zmq_msg_size(frame), NULL) <= 0)
        result.data.type = MSGPACK_OBJECT_NIL;
    return result;
}

static msgpack_object field(msgpack_object map, const char *name) {
    for (uint32_t i = 0; map.type == MSGPACK_OBJECT_MAP && i < map.via.map.size; i++) {
        msgpack_object key = map.via.map.ptr[i].key;
        if (key.type == MSGPACK_OBJECT_STR && equals(key.via.str.ptr, key.via.str.size, name))
            return map.via.map.ptr[i].val;
    }
    return (msgpack_object){.type = MSGPACK_OBJECT_NIL};
}

static uint64_t whole(msgpack_object map, const char *name) {
    msgpack_object value = field(map, name);
    return value.type == MSGPACK_OBJECT_POSITIVE_INTEGER ? value.via.u64 : 0;
}

static double real(msgpack_object map, const char *name) {
    msgpack_object value = field(map, name);
    bool is_float = value.type == MSGPACK_OBJECT_FLOAT64 || value.type == MSGPACK_OBJECT_FLOAT32;
    return is_float ? value.via.f64 : (double)whole(map, name);
}

static bool is_true(msgpack_object map, const char *name) {
    msgpack_object value = field(map, name);
    return value.type == MSGPACK_OBJECT_BOOLEAN && value.via.boolean;
}

/* ---- Decisions ---- */

/* A new waveform outdates the standby decisions from its pulse on, until they are made again. */
static void withdraw(Link *link, const Decision *replaced) {
    for (uint64_t ahead = 1; ahead <= LINK_MOST_STANDBY; ahead++) {
        Decision *later = link_decision(link, replaced->pulse + ahead);
        if (later && later->standby && !strcmp(later->setup, replaced->setup))
            later->present = false;
    }
}

static void file_decision(Link *link, zmq_msg_t *header, zmq_msg_t *samples) {
    msgpack_unpacked map = unpack(header);
    if (whole(map.data, "v") == 1 && whole(map.data, "run") == link->run) {
        uint64_t pulse = whole(map.data, "pulse"), waveform = whole(map.data, "waveform_index");
        size_t length = waveform < link->layout.waveforms ? link->layout.lengths[waveform] : 0;
        size_t bytes = link->layout.elements * length * sizeof(float complex);
        Decision *slot = &link->slots[pulse % LINK_SLOTS];
        char setup[sizeof slot->setup] = "";
        msgpack_object id = field(map.data, "setup");
        if (id.type == MSGPACK_OBJECT_STR && id.via.str.size < sizeof setup)
            memcpy(setup, id.via.str.ptr, id.via.str.size);
        if (link_decision(link, pulse) && strcmp(slot->setup, setup)) withdraw(link, slot);
        memcpy(slot->setup, setup, sizeof setup);
        slot->standby = field(map.data, "made_for").type == MSGPACK_OBJECT_ARRAY;
        slot->present = true;
        slot->pulse = pulse;
        slot->waveform = waveform;
        /* A service that came back with other sizes must not overrun the converter's buffer. */
        slot->valid = is_true(map.data, "valid") && zmq_msg_size(samples) == bytes;
        zmq_msg_move(&slot->samples, samples);
    }
    msgpack_unpacked_destroy(&map);
}

/* Read one whole message if there is one. Its frames arrive together. */
static bool receive_from_socket(Link *link) {
    zmq_msg_t frames[FRAMES];
    for (int i = 0; i < FRAMES; i++) zmq_msg_init(&frames[i]);
    int count = 0;
    for (bool more = true; more; count++) {
        zmq_msg_t *frame = &frames[count < FRAMES ? count : FRAMES - 1];
        if (zmq_msg_recv(frame, link->decisions, ZMQ_DONTWAIT) < 0) break;
        more = zmq_msg_more(frame);
    }
    void *topic = zmq_msg_data(&frames[0]);
    size_t size = zmq_msg_size(&frames[0]);
    if (equals(topic, size, "matrix") && count == FRAMES)
        file_decision(link, &frames[1], &frames[2]);
    link->welcomed |= equals(topic, size, "welcome");
    link->refusals += equals(topic, size, "refusal");
    for (int i = 0; i < FRAMES; i++) zmq_msg_close(&frames[i]);
    return count > 0;
}

/* The samples are copied out, since decisions are kept for longer than the segment lends them. */
static bool receive_from_memory(Link *link) {
    NotchcastMessage message;
    if (!notchcast_receive(&link->shared, &message)) return false;
    zmq_msg_t header, samples;
    zmq_msg_init_data(&header, (void *)message.data[1], message.sizes[1], NULL, NULL);
    if (zmq_msg_init_size(&samples, message.sizes[2]) == 0) {
        memcpy(zmq_msg_data(&samples), message.data[2], message.sizes[2]);
        file_decision(link, &header, &samples);
        zmq_msg_close(&samples);
    }
    zmq_msg_close(&header);
    notchcast_release(&link->shared);
    return true;
}

static bool receive(Link *link) { return receive_from_memory(link) || receive_from_socket(link); }

static bool ready(void *socket, short event, long timeout_ms) {
    return zmq_poll(&(zmq_pollitem_t){.socket = socket, .events = event}, 1, timeout_ms) > 0;
}

void link_receive_until(Link *link, int64_t deadline_ns) {
    /* Already late: still take what has arrived, but let no flood hold up the pulse. */
    for (int i = 0; i < LINK_SLOTS && receive(link); i++) continue;
    for (int64_t left_ns; (left_ns = deadline_ns - now_ns()) > 0;) {
        if (receive(link)) continue;
        /* ZeroMQ sleeps in whole milliseconds and may oversleep, so spin through the last. */
        long sleep_ms = left_ns / NS_PER_MS - 1;
        if (sleep_ms > 0 && link->shared.name)
            notchcast_sleep(&link->shared, sleep_ms);
        else if (sleep_ms > 0)
            ready(link->decisions, ZMQ_POLLIN, sleep_ms);
        else
            sched_yield();
    }
}

Decision *link_decision(Link *link, uint64_t pulse) {
    Decision *slot = &link->slots[pulse % LINK_SLOTS];
    return slot->present && slot->pulse == pulse ? slot : NULL;
}

/* ---- Observations ---- */

/* A dead service's standby decisions stand in until another is there, whose config may differ. */
static bool note_sent(Link *link, bool sent) {
    for (int i = 0; sent && link->away && i < LINK_SLOTS; i++)
        link->slots[i].present &= !link->slots[i].standby;
    link->away = !sent;
    return sent;
}

bool link_send(Link *link, uint64_t pulse, Times times, size_t waveform, const float *spectrum,
               size_t bins, float noise_power) {
    bool timed = times.decided_ns > times.sensed_ns;
    msgpack_sbuffer buffer;
    msgpack_packer packer = begin_message(&buffer, timed ? 8 : 6);
    pack_text(&packer, "standby_pulses");
    msgpack_pack_uint64(&packer, link->standby_pulses);
    pack_text(&packer, "run");
    msgpack_pack_uint64(&packer, link->run);
    pack_text(&packer, "pulse");
    msgpack_pack_uint64(&packer, pulse);
    if (timed) {
        pack_text(&packer, "time_ns");
        msgpack_pack_int64(&packer, times.sensed_ns);
        pack_text(&packer, "pulse_times_ns");
        msgpack_pack_array(&packer, 1);
        msgpack_pack_int64(&packer, times.decided_ns);
    }
    pack_text(&packer, "waveform");
    msgpack_pack_uint64(&packer, waveform);
    pack_text(&packer, "spectrum");
    msgpack_pack_bin_with_body(&packer, spectrum, bins * sizeof *spectrum);
    pack_text(&packer, "noise_power");
    msgpack_pack_float(&packer, noise_power);
    if (!link->shared.name) return note_sent(link, send_message(link->observations, &buffer));
    bool sent = notchcast_send(&link->shared, buffer.data, buffer.size);
    msgpack_sbuffer_destroy(&buffer);
    return note_sent(link, sent);
}

/* ---- Start and end ---- */

static void *connect_to(Link *link, int type, const char *endpoint) {
    void *socket = zmq_socket(link->context, type);
    zmq_setsockopt(socket, ZMQ_LINGER, &(int){0}, sizeof(int));
    /* Observations made during an outage are dropped, not delivered late. */
    zmq_setsockopt(socket, ZMQ_IMMEDIATE, &(int){type == ZMQ_PUSH}, sizeof(int));
    zmq_setsockopt(socket, ZMQ_RCVHWM, &(int){LINK_SLOTS}, sizeof(int));
    if (zmq_connect(socket, endpoint) == 0) return socket;
    zmq_close(socket);
    return NULL;
}

static Layout describe(void *control, int timeout_ms) {
    msgpack_sbuffer buffer;
    msgpack_packer packer = begin_message(&buffer, 1);
    pack_text(&packer, "command");
    pack_text(&packer, "describe");

    zmq_msg_t frame;
    zmq_msg_init(&frame);
    if (send_message(control, &buffer) && ready(control, ZMQ_POLLIN, timeout_ms))
        zmq_msg_recv(&frame, control, 0);
    msgpack_unpacked map = unpack(&frame);
    Layout layout = {
        .channels = whole(map.data, "channels"),
        .elements = whole(map.data, "elements"),
        .waveforms = 1,
        .lengths = {whole(map.data, "samples")},
        .lead = whole(map.data, "lead"),
        .bandwidth_hz = real(map.data, "bandwidth_hz"),
        .sample_rate_hz = real(map.data, "sample_rate_hz"),
    };
    msgpack_object bank = field(map.data, "lengths");
    for (size_t i = 0; bank.type == MSGPACK_OBJECT_ARRAY && i < bank.via.array.size; i++) {
        if (i == LINK_WAVEFORMS) break;
        layout.lengths[i] = bank.via.array.ptr[i].via.u64;
        layout.waveforms = i + 1;
    }
    msgpack_unpacked_destroy(&map);
    zmq_msg_close(&frame);
    return layout;
}

static const char *attach(Notchcast *shared, int64_t deadline_ns) {
    while (!notchcast_attached(shared)) {
        if (shared->refusal) return shared->refusal;
        if (now_ns() >= deadline_ns) return "no service has shared memory of that name";
        notchcast_sleep(shared, 1);
    }
    return NULL;
}

const char *link_open(Link *link, Endpoints endpoints, int timeout_ms) {
    struct timespec start;
    clock_gettime(CLOCK_REALTIME, &start);
    *link = (Link){.context = zmq_ctx_new(), .run = start.tv_sec * 1000000 + start.tv_nsec / 1000};
    for (int i = 0; i < LINK_SLOTS; i++) zmq_msg_init(&link->slots[i].samples);
    link->shared = notchcast_open(endpoints.shared_memory, NOTCHCAST_MATRIX);

    link->observations = connect_to(link, ZMQ_PUSH, endpoints.observations);
    link->decisions = connect_to(link, ZMQ_SUB, endpoints.decisions);
    void *control = connect_to(link, ZMQ_REQ, endpoints.control);
    if (control) {
        link->layout = describe(control, timeout_ms);
        zmq_close(control);
    }
    if (!link->observations || !link->decisions || !control)
        return "an endpoint is not of the form tcp://HOST:PORT or ipc://PATH";
    if (!link->layout.channels) return "no service answers at the control endpoint";

    const char *topics[] = {"matrix", "refusal", "welcome"}; /* welcome last: it proves the rest */
    for (int i = link->shared.name ? 1 : 0; i < 3; i++)
        zmq_setsockopt(link->decisions, ZMQ_SUBSCRIBE, topics[i], strlen(topics[i]));
    int64_t deadline_ns = now_ns() + (int64_t)timeout_ms * NS_PER_MS;
    while (!link->welcomed && now_ns() < deadline_ns)
        if (ready(link->decisions, ZMQ_POLLIN, 10)) receive(link);
    if (!link->welcomed) return "no service answers at the decisions endpoint";
    if (link->shared.name) return attach(&link->shared, deadline_ns);
    if (!ready(link->observations, ZMQ_POLLOUT, timeout_ms))
        return "no service answers at the observations endpoint";
    return NULL;
}

void link_close(Link *link) {
    for (int i = 0; i < LINK_SLOTS; i++) zmq_msg_close(&link->slots[i].samples);
    notchcast_close(&link->shared);
    zmq_close(link->observations);
    zmq_close(link->decisions);
    zmq_ctx_term(link->context);
}
