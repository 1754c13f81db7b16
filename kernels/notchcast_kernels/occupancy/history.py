"""The last 4096 pulses, as run lengths for look-ups and as packed bits for scanning."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from notchcast_kernels.arrays import I8, I64
from notchcast_kernels.jit import kernel
from notchcast_kernels.lanes import WORD_BITS, lanes, pack, where
from notchcast_kernels.state import Scratch, aligned

U32 = NDArray[np.uint32]
I32 = NDArray[np.int32]

DEPTH = 4096  # every lag is scored on each pulse, so this sets the cost of learning
LONGEST_RUN = 127  # the most that int8 holds


class History(NamedTuple):
    now: I64  # the newest pulse; pulse t is row t mod DEPTH
    runs: I8  # (DEPTH, M): n if busy for n pulses, −n if idle for n, 0 if not sensed
    latest: I8  # (M,) the same, as last sensed
    sensed_at: I64  # (M,) and when that was
    bits: U32  # (words, 2·DEPTH) `latest` > 0, newest first and stored twice, so lags never wrap
    sensed: Scratch[U32]  # (words,) the sub-channels that were sensed on the newest pulse


def new_history(channels: int) -> History:
    words = -(-channels // WORD_BITS)
    return History(
        now=np.zeros(1, np.int64),
        runs=aligned(np.zeros((DEPTH, channels), np.int8)),
        latest=np.zeros(channels, np.int8),
        sensed_at=np.zeros(channels, np.int64),
        bits=np.zeros((words, 2 * DEPTH), np.uint32),
        sensed=np.zeros(words, np.uint32),
    )


@kernel
def row_of(pulse: int) -> int:
    """Of `runs`. That of −pulse is its column of `bits`."""
    return pulse & DEPTH - 1


@kernel
def word_span(word: int, channels: int) -> tuple[int, int]:
    return WORD_BITS * word, min(WORD_BITS * (word + 1), channels)


@kernel
def skip(history: History, pulses: int) -> None:
    """Append pulses on which nothing was sensed."""
    runs, bits, before = history.runs, history.bits, history.now[0]
    for pulse in range(before + 1, before + pulses + 1):
        for channel in lanes(runs.shape[1]):
            runs[row_of(pulse), channel] = 0
        for word in range(bits.shape[0]):
            column = row_of(-pulse)
            bits[word, column] = bits[word, column + DEPTH] = bits[word, row_of(-before)]
    history.now[0] += pulses


@kernel
def record(history: History, busy: I8) -> bool:
    """Append a pulse. Was any of it sensed?"""
    latest, sensed_at, bits = history.latest, history.sensed_at, history.bits
    now = history.now[0] = history.now[0] + 1
    column, anything = row_of(-now), False
    for word in range(bits.shape[0]):
        packed = sensed = 0
        for channel in lanes(*word_span(word, busy.size)):
            seen, before = busy[channel], latest[channel]
            busy_for = min(max(before, 0), LONGEST_RUN - 1) + 1
            idle_for = max(min(before, 0), 1 - LONGEST_RUN) - 1
            run = where(seen > 0, busy_for, idle_for)
            history.runs[row_of(now), channel] = where(seen >= 0, run, 0)
            last = latest[channel] = where(seen >= 0, run, before)
            sensed_at[channel] = where(seen >= 0, now, sensed_at[channel])
            packed, sensed = packed | pack(last > 0, channel), sensed | pack(seen >= 0, channel)
        bits[word, column] = bits[word, column + DEPTH] = packed
        history.sensed[word] = sensed
        anything |= sensed != 0
    return anything
