/* A radar controller on a fixed pulse schedule, which never waits for the service. */
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "link.h"
#include "radio.h"

static const char USAGE[] =
    "usage: controller [options]\n"
    "  -o, -d, -c ENDPOINT  observations, decisions, control (the service's defaults)\n"
    "  -s NAME              carry the pulses through the service's shared memory\n"
    "  -n PULSES            how many to run (1000)\n"
    "  -i MICROSECONDS      between pulses (2000)\n"
    "  -u MICROSECONDS      before its pulse that a matrix must be here, for the upload (100)\n"
    "  -b PULSES            how far ahead to keep standby decisions (32, at most 64)\n"
    "  -a PULSES            the oldest decision that may stand in for a late one (2, at most 63)\n"
    "  -w MILLISECONDS      to wait for the service at the start (5000)\n"
    "  -v                   print what each pulse did\n";

typedef struct {
    Endpoints endpoints;
    long pulses, interval_us, upload_us, standby, max_age, wait_ms;
    bool verbose;
} Options;

typedef enum { FRESH, STANDBY, HELD, SILENT, OUTCOMES } Outcome;
static const char *const OUTCOME_NAMES[OUTCOMES] = {"fresh", "standby", "held", "silent"};

static volatile sig_atomic_t stopping;

static void stop(int signal_number) { stopping = signal_number; }

static _Noreturn void usage(void) {
    fputs(USAGE, stderr);
    exit(2);
}

static long number(const char *text, long most) {
    char *end;
    long value = strtol(text, &end, 10);
    if (end == text || *end || value < 0 || value > most) usage();
    return value;
}

static Options parse(int argc, char **argv) {
    Options options = {
        .endpoints = {"tcp://127.0.0.1:5550", "tcp://127.0.0.1:5551", "tcp://127.0.0.1:5552", NULL},
        .pulses = 1000, .interval_us = 2000, .upload_us = 100, .standby = 32, .max_age = 2,
        .wait_ms = 5000,
    };
    for (int letter; (letter = getopt(argc, argv, "o:d:c:s:n:i:u:b:a:w:vh")) != -1;) {
        switch (letter) {
            case 'o': options.endpoints.observations = optarg; break;
            case 'd': options.endpoints.decisions = optarg; break;
            case 'c': options.endpoints.control = optarg; break;
            case 's': options.endpoints.shared_memory = optarg; break;
            case 'n': options.pulses = number(optarg, INT32_MAX); break;
            case 'i': options.interval_us = number(optarg, INT32_MAX); break;
            case 'u': options.upload_us = number(optarg, INT32_MAX); break;
            case 'b': options.standby = number(optarg, LINK_MOST_STANDBY); break;
            case 'a': options.max_age = number(optarg, LINK_MOST_AGE); break;
            case 'w': options.wait_ms = number(optarg, INT32_MAX); break;
            case 'v': options.verbose = true; break;
            default: usage();
        }
    }
    if (optind < argc) usage();
    return options;
}

/* The radar's own schedule: here, each waveform of the bank in turn. */
static size_t waveform_of(const Link *link, uint64_t pulse) {
    return pulse % link->layout.waveforms;
}

/* The pulse's own decision, fresh or standby, else the newest recent one for its waveform.
   NULL means stay silent. */
static Decision *choose(Link *link, uint64_t pulse, uint64_t max_age) {
    for (uint64_t age = 0; age <= max_age && age <= pulse; age++) {
        Decision *decision = link_decision(link, pulse - age);
        if (!decision) continue;
        bool fits = decision->waveform == waveform_of(link, pulse);
        /* An invalid decision is the service's word not to transmit: look no further back. */
        if (!decision->valid && (fits || !decision->standby)) return NULL;
        if (fits) return decision;
    }
    return NULL;
}

static Outcome outcome_of(const Decision *decision, uint64_t pulse) {
    if (!decision) return SILENT;
    return decision->pulse != pulse ? HELD : decision->standby ? STANDBY : FRESH;
}

static void run(Link *link, const Options *options) {
    uint64_t outcomes[OUTCOMES] = {0}, collisions = 0, unsent = 0;
    float spectrum[RADIO_BINS];
    int64_t pulse_ns = now_ns(), interval_ns = 1000 * (int64_t)options->interval_us;
    int64_t overdue_ns = (int64_t)(link->layout.lead + options->max_age) * interval_ns;

    for (uint64_t pulse = 0; pulse < (uint64_t)options->pulses && !stopping; pulse++) {
        link_receive_until(link, pulse_ns - 1000 * (int64_t)options->upload_us);
        /* After a stall here, a pulse's number still matches a decision that time has overtaken. */
        bool missed = interval_ns && now_ns() - pulse_ns > overdue_ns;
        Decision *decision = missed ? NULL : choose(link, pulse, options->max_age);
        Outcome outcome = outcome_of(decision, pulse);
        outcomes[outcome]++;
        if (decision)
            collisions += radio_transmit(&link->layout, pulse, zmq_msg_data(&decision->samples),
                                         link->layout.lengths[decision->waveform]);

        link_receive_until(link, pulse_ns);
        radio_sense(&link->layout, pulse, spectrum);
        size_t next = waveform_of(link, pulse + link->layout.lead);
        Times times = {pulse_ns, pulse_ns + (int64_t)link->layout.lead * interval_ns};
        unsent += missed ||
                  !link_send(link, pulse, times, next, spectrum, RADIO_BINS, RADIO_NOISE_POWER);

        if (options->verbose) printf("%" PRIu64 " %s\n", pulse, OUTCOME_NAMES[outcome]);
        pulse_ns += interval_ns;
    }
    for (int i = 0; i < OUTCOMES; i++) printf("%s=%" PRIu64 " ", OUTCOME_NAMES[i], outcomes[i]);
    printf("collisions=%" PRIu64 " unsent=%" PRIu64 " refused=%" PRIu64 "\n", collisions, unsent,
           link->refusals);
}

int main(int argc, char **argv) {
    Options options = parse(argc, argv);
    Link link;
    const char *error = link_open(&link, options.endpoints, options.wait_ms);
    if (error) {
        fprintf(stderr, "controller: %s\n", error);
    } else {
        link.standby_pulses = options.standby;
        signal(SIGINT, stop);
        run(&link, &options);
    }
    link_close(&link);
    return error ? 1 : 0;
}
