"""Emitters that move across the band, which can be followed before they have repeated.

Keeps the correlation of the newest pulse with earlier ones, by lag and by shift in sub-channels.
Its long average weights a filter over the last few pulses, whose output is the context of a table.
The peak of its short average is the speed of a sweep. That average counts only cells that have been
busy for equally long, as a wide, slow sweep overlaps itself at any speed.
"""

import math
from typing import NamedTuple

import numpy as np

from notchcast_kernels.arrays import F32, F64, I64
from notchcast_kernels.jit import kernel
from notchcast_kernels.occupancy import TINY, tables
from notchcast_kernels.occupancy.history import DEPTH, History

LAGS = 16  # from `lead` on
LONGEST_DWELL = 32  # a sub-channel that stays busy for longer is not moving
SPEED_LAGS = 10
MEMORY_CELLS = 8192
NOISE = 0.5  # over the root of `cells`: a correlation below this is taken for chance
LEVELS = 32
# By how many of a sweep's last four places were busy. A wide one leaves two going the wrong way.
P_BY_FOOTPRINTS = (0.0, 0.0, 0.1, 0.9, 1.0)


class Motion(NamedTuple):
    slow: F32  # (LAGS, 2M − 1) excess chance of being busy, by lag and by shift + M − 1
    fast: F32
    cells: F64  # moving cells behind `slow`
    speed: I64  # pulses, and the sub-channels that a sweep moves in them
    table: tables.Table
    scratch: F32  # (2, M)
    footprints: I64  # scratch
    lead: int


def new_motion(channels: int, lead: int) -> Motion:
    return Motion(
        slow=np.zeros((LAGS, 2 * channels - 1), np.float32),
        fast=np.zeros((LAGS, 2 * channels - 1), np.float32),
        cells=np.ones(1),
        speed=np.array([lead, 0]),
        table=tables.new_table(LEVELS, channels, lead, memory=1024),
        scratch=np.zeros((2, channels), np.float32),
        footprints=np.zeros(max(2 * channels - 2, 1), np.int64),
        lead=lead,
    )


@kernel
def set_contexts(motion: Motion, history: History) -> None:
    runs, slow, drift, contexts = history.runs, motion.slow, motion.scratch, motion.table.contexts
    channels, noise = contexts.size, np.float32(NOISE / math.sqrt(motion.cells[0]))
    for channel in range(channels):
        drift[0, channel] = 0.0
    for lag in range(LAGS):
        row = (history.now[0] - lag) % DEPTH
        for source in range(channels):
            if 0 < runs[row, source] <= LONGEST_DWELL:
                first = np.uint64(channels - 1 - source)
                for index in range(np.uint64(channels)):
                    drift[0, index] += max(slow[lag, first + index] - noise, np.float32(0.0))
    for channel in range(channels):
        contexts[channel] = min(int(12 * math.sqrt(drift[0, channel])), LEVELS - 1)


@kernel
def predict_sweep(motion: Motion, history: History, ahead: int, steady: F64, out: F64) -> None:
    """Carry the last four pulses forward at the sweep's speed, and see where they meet.

    The band and its mirror image form a ring, on which a sweep that turns at the edges never turns.
    A sub-channel that has been busy for too long to be part of it gets the chance in `steady`.
    """
    runs, latest, footprints = history.runs, history.latest, motion.footprints
    pulses, shift, ring = motion.speed[0], motion.speed[1], footprints.size
    for place in range(ring):
        footprints[place] = 0
    nearest = -(-ahead // pulses)
    for hops in range(nearest, nearest + len(P_BY_FOOTPRINTS) - 1):
        row = (history.now[0] + ahead - hops * pulses) % DEPTH
        for place in range(ring):
            if 0 < runs[row, min(place, ring - place)] <= LONGEST_DWELL:
                footprints[(place + hops * shift) % ring] += 1
    for channel in range(out.size):
        count = max(footprints[channel], footprints[-channel])
        out[channel] = (
            steady[channel] if latest[channel] > LONGEST_DWELL else P_BY_FOOTPRINTS[count]
        )


@kernel
def learn(motion: Motion, history: History, mean: F64) -> None:
    runs, slow, fast, newest = history.runs, motion.slow, motion.fast, motion.scratch
    now, channels, moving = history.now[0], mean.size, 0.0
    for channel in range(channels):
        run = runs[now % DEPTH, channel]
        newest[0, channel] = (run != 0) * ((run > 0) - mean[channel]) / motion.cells[0]
        newest[1, channel] = run
        moving += 0 < run <= LONGEST_DWELL
    motion.cells[0] = min(motion.cells[0] + moving, MEMORY_CELLS)
    kept = np.float32(1.0 - max(moving, 0.01) / motion.cells[0])
    for lag in range(LAGS):
        for shift in range(slow.shape[1]):
            slow[lag, shift] = kept * slow[lag, shift] + np.float32(TINY)
            fast[lag, shift] = np.float32(0.85) * fast[lag, shift] + np.float32(TINY)
        row = (now - motion.lead - lag) % DEPTH
        for source in range(channels):
            if 0 < runs[row, source] <= LONGEST_DWELL:
                first, age = np.uint64(channels - 1 - source), np.float32(runs[row, source])
                for index in range(np.uint64(channels)):
                    slow[lag, first + index] += newest[0, index]
                    fast[lag, first + index] += np.float32(newest[1, index] == age)
    _find_speed(motion, channels)


@kernel
def _find_speed(motion: Motion, channels: int) -> None:
    """Either direction counts. Of a speed's multiples, which score alike, the first is kept."""
    fast, best = motion.fast, 0.0
    for lag in range(SPEED_LAGS):
        for shift in range(1, channels):
            score = fast[lag, channels - 1 + shift] + fast[lag, channels - 1 - shift]
            if score > 1.25 * best:
                best, motion.speed[0], motion.speed[1] = score, motion.lead + lag, shift
