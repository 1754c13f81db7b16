"""Finds the period of an emitter that no template explains yet.

An onset is a sub-channel turning busy. For each lag, count the unexplained onsets that had an onset
that long before. Chance makes this count about Poisson with a mean that follows from the onset rates;
a lag that stands far above it is a period.
"""

import math
from typing import NamedTuple

import numpy as np

from notchcast_kernels.arrays import F64, I64
from notchcast_kernels.jit import kernel
from notchcast_kernels.occupancy import TINY
from notchcast_kernels.occupancy.cycles import LONGEST_PERIOD, SLOTS, Cycles, adopt
from notchcast_kernels.occupancy.history import DEPTH, I32, History, best_index, common_bits

MEMORY_ONSETS = 512  # every count is halved after this many, and when a period is found
SIGMAS = 4.5


class Periods(NamedTuple):
    counts: I32  # (LONGEST_PERIOD + 1,)
    by_chance: F64
    onsets: I64  # unexplained, since the counts were halved
    onset_rates: F64  # (M,)


def new_periods(channels: int) -> Periods:
    return Periods(
        counts=np.zeros(LONGEST_PERIOD + 1, np.int32),
        by_chance=np.zeros(1),
        onsets=np.zeros(1, np.int64),
        onset_rates=np.zeros(channels),
    )


@kernel
def learn(periods: Periods, cycles: Cycles, history: History, explained: F64, since: int) -> None:
    """Count the newest pulse. If a period is clear, start its template, no earlier than `since`."""
    counts, now = periods.counts, history.now[0]
    if not _count(periods, history, explained):
        return
    period = best_index(counts, np.int64(2), counts.size)
    chance = periods.by_chance[0]
    excess = counts[period] - chance
    found = excess > SIGMAS * math.sqrt(chance + 1.0) + 1.0
    if found:
        for divisor in range(2, period // 2 + 1):  # a multiple of the period can lead by luck
            if period % divisor == 0 and counts[divisor] - chance > 0.65 * excess:
                period = divisor
                break
        if not _is_known(cycles, period, now):
            adopt(cycles, period, max(now - 2 * period - 16, since))
        for multiple in range(period, counts.size, period):
            counts[multiple] = 0
    if found or periods.onsets[0] > MEMORY_ONSETS:
        for lag in range(counts.size):
            counts[lag] >>= 1
        periods.by_chance[0] /= 2
        periods.onsets[0] = 0


@kernel
def _count(periods: Periods, history: History, explained: F64) -> bool:
    """Returns whether the newest pulse has an unexplained onset."""
    counts, rates, bits, now = periods.counts, periods.onset_rates, history.bits, history.now[0]
    newest, before = np.uint64(-now % DEPTH), periods.onsets[0]
    for word in range(bits.shape[0]):
        unexplained = 0
        for channel in range(32 * word, min(32 * word + 32, rates.size)):
            onset = history.runs[now % DEPTH, channel] == 1
            rates[channel] += (onset + TINY - rates[channel]) / min(now + 1, 256)
            if onset and explained[channel] < 0.5:
                unexplained |= 1 << channel % 32
                periods.by_chance[0] += rates[channel]
                periods.onsets[0] += 1
        if unexplained:
            for lag in range(np.uint64(counts.size)):
                past = bits[word, newest + lag] & ~bits[word, newest + lag + np.uint64(1)]
                counts[lag] += common_bits(past, unexplained)
    return periods.onsets[0] > before


@kernel
def _is_known(cycles: Cycles, period: int, now: int) -> bool:
    """Whether a template has this period, or a divisor of it and too few cycles to be sure."""
    for slot in range(SLOTS):
        known = cycles.periods[slot]
        young = now - cycles.started_at[slot] < 4 * known + 16
        if known == period or (known and young and period % known == 0):
            return True
    return False
