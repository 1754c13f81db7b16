"""The clock of an emitter whose dwell is no whole number of pulses.

No lag repeats such an emitter exactly: now and then a hop comes one pulse early or late. But hops
keep their own, much shorter, rhythm. The number of onsets on each pulse, filtered with its own
autocorrelation, swings in step with that rhythm and so gives its phase. The phase, the latest
state, and the three pulses around the best lag are the context of a table.
"""

import math
from typing import NamedTuple

import numpy as np

from notchcast_kernels.arrays import F32, F64
from notchcast_kernels.jit import kernel
from notchcast_kernels.occupancy import TINY, tables
from notchcast_kernels.occupancy.history import DEPTH, History, common_bits

TAPS = 512
MEMORY_PULSES = 1024
LEVELS = 16  # of the swing, over ±2 standard deviations


class Clock(NamedTuple):
    onsets: F32  # (lead + TAPS,) newest first, less their mean
    correlation: F32  # (TAPS,) from the lag `lead` on
    swing: F64
    power: F64  # its mean square
    table: tables.Table
    lead: int


def new_clock(channels: int, lead: int) -> Clock:
    return Clock(
        onsets=np.zeros(lead + TAPS, np.float32),
        correlation=np.zeros(TAPS, np.float32),
        swing=np.zeros(1),
        power=np.zeros(1),
        table=tables.new_table(2 * LEVELS * 16, channels, lead, memory=128),
        lead=lead,
    )


@kernel
def set_contexts(clock: Clock, history: History, best_lag: int) -> None:
    runs, latest, contexts = history.runs, history.latest, clock.table.contexts
    phase = _phase(clock, history)
    ahead = clock.lead + 1
    echo = history.now[0] + clock.lead - -(-ahead // best_lag) * best_lag
    for channel in range(contexts.size):
        context = 2 * phase + (latest[channel] > 0)
        for pulse in range(echo - 1, echo + 2):
            context = 2 * context + (runs[pulse % DEPTH, channel] > 0)
        contexts[channel] = context


@kernel
def learn(clock: Clock) -> None:
    onsets, correlation, lead = clock.onsets, clock.correlation, np.uint64(clock.lead)
    newest, kept = onsets[0], np.float32(1.0 - 1.0 / MEMORY_PULSES)
    for tap in range(np.uint64(TAPS)):
        correlation[tap] = kept * correlation[tap] + newest * onsets[lead + tap] + np.float32(TINY)


@kernel
def _phase(clock: Clock, history: History) -> int:
    """The swing's level on the pulse being predicted, and whether it is rising."""
    onsets, correlation, bits = clock.onsets, clock.correlation, history.bits
    newest, total = np.uint64(-history.now[0] % DEPTH), 0
    for word in range(bits.shape[0]):
        for lag in range(np.uint64(onsets.size)):
            count = common_bits(bits[word, newest + lag], ~bits[word, newest + lag + np.uint64(1)])
            onsets[lag] = np.float32(count) + (onsets[lag] if word else np.float32(0.0))
            total += count
    mean = np.float32(total / onsets.size)
    for index in range(onsets.size):
        onsets[index] -= mean
    swing = np.float32(0.0)
    for tap in range(TAPS):
        swing += correlation[tap] * onsets[tap]
    rising = swing > clock.swing[0]
    clock.swing[0] = swing
    clock.power[0] += (clock.swing[0] ** 2 + TINY - clock.power[0]) / 128
    level = LEVELS * (0.5 + 0.25 * swing / math.sqrt(clock.power[0]))
    return 2 * min(max(int(level), 0), LEVELS - 1) + rising
