/* The hardware. radio.c simulates it: replace that file with your receiver and converter. */
#ifndef RADIO_H
#define RADIO_H

#include "link.h"

enum { RADIO_BINS = 1024 };
#define RADIO_NOISE_POWER 1.0f

/* Linear power per bin, ascending over the band. */
void radio_sense(const Layout *layout, uint64_t pulse, float spectrum[RADIO_BINS]);

/* Transmit an elements × length complex64 matrix. True if the pulse met the interferer. */
bool radio_transmit(const Layout *layout, uint64_t pulse, const void *matrix, size_t length);

#endif
