/* A simulated radio, and an interferer that moves up one sub-channel with each pulse. */
#include "radio.h"

#include <math.h>
#include <string.h>

static size_t busy_channel(const Layout *layout, uint64_t pulse) {
    return pulse % layout->channels;
}

void radio_sense(const Layout *layout, uint64_t pulse, float spectrum[RADIO_BINS]) {
    for (size_t bin = 0; bin < RADIO_BINS; bin++) {
        size_t channel = (2 * bin + 1) * layout->channels / (2 * RADIO_BINS);
        spectrum[bin] = RADIO_NOISE_POWER * (channel == busy_channel(layout, pulse) ? 1e3f : 1.0f);
    }
}

/* A collision: at the interferer's centre, element 0 is within 20 dB of its mean power density. */
bool radio_transmit(const Layout *layout, uint64_t pulse, const void *matrix, size_t length) {
    double centre = (busy_channel(layout, pulse) + 0.5) / layout->channels - 0.5;
    double cycles_per_sample = centre * layout->bandwidth_hz / layout->sample_rate_hz;
    double complex turn = cexp(-2 * I * acos(-1) * cycles_per_sample), phasor = 1, sum = 0;
    double energy = 0;
    for (size_t n = 0; n < length; n++, phasor *= turn) {
        float complex sample; /* a ZeroMQ frame need not be aligned */
        memcpy(&sample, (const char *)matrix + n * sizeof sample, sizeof sample);
        sum += sample * phasor;
        energy += crealf(sample * conjf(sample));
    }
    return creal(sum * conj(sum)) > 0.01 * energy;
}
