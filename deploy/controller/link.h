/* A controller's end of docs/protocol.md. After link_open, nothing waits past its deadline. */
#ifndef LINK_H
#define LINK_H

#include <complex.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <zmq.h>

#include "notchcast_shm.h"

/* Decisions kept: the longest lead, the furthest standby, and the oldest to fall back on. */
enum { LINK_SLOTS = 256, LINK_MOST_STANDBY = 64, LINK_MOST_AGE = 63 };
enum { LINK_WAVEFORMS = 64 }; /* the largest bank */

typedef struct {
    const char *observations, *decisions, *control;
    const char *shared_memory; /* its name, or NULL for pulses over ZeroMQ */
} Endpoints;

typedef struct {
    size_t channels, elements, lead;
    size_t waveforms, lengths[LINK_WAVEFORMS];
    double bandwidth_hz, sample_rate_hz;
} Layout;

/* By the schedule: when a pulse was sensed, and when the decided one will be sent. */
typedef struct {
    int64_t sensed_ns, decided_ns;
} Times;

typedef struct {
    bool present, valid, standby;
    char setup[32]; /* the id of the config and waveforms that it was made with */
    uint64_t pulse;
    size_t waveform;
    zmq_msg_t samples; /* elements × lengths[waveform] complex64, row-major */
} Decision;

typedef struct {
    void *context, *observations, *decisions;
    Notchcast shared; /* in use if it has a name */
    Layout layout;
    uint64_t run;
    size_t standby_pulses; /* to ask for; set it after link_open */
    bool welcomed, away;
    uint64_t refusals;
    Decision slots[LINK_SLOTS];
} Link;

int64_t now_ns(void);

/* Connect, and learn the layout. Returns NULL, or what went wrong. Call link_close either way. */
const char *link_open(Link *link, Endpoints endpoints, int timeout_ms);

/* False if the service is away or not keeping up: the observation is then dropped.
   `waveform` is that of the decided pulse. Two equal times mean that there is no schedule. */
bool link_send(Link *link, uint64_t pulse, Times times, size_t waveform, const float *spectrum,
               size_t bins, float noise_power);

/* File the decisions that arrive until the deadline. */
void link_receive_until(Link *link, int64_t deadline_ns);

/* The decision for exactly this pulse of this run, or NULL. It is a standby one until the fresh
   one comes: check that it has your waveform. */
Decision *link_decision(Link *link, uint64_t pulse);

void link_close(Link *link);

#endif
