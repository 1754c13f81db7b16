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
from notchcast_kernels.lanes import common_bits, convert, lanes, total
from notchcast_kernels.occupancy import TINY, tables
from notchcast_kernels.occupancy.expert import Expert, Scene
from notchcast_kernels.occupancy.history import History, row_of
from notchcast_kernels.state import Fixed, Scratch, aligned

TAPS = 512  # many hops of a short dwell, for one pass over them a pulse
MEMORY_PULSES = 1024  # longer than the taps, so that the last of them averages too
RECENT = 128  # the memory of the table and the power: short, since the best lag changes
LEVELS = 16  # of the swing, over ±2 standard deviations
CONTEXTS = LEVELS * 2**5  # and by whether it is rising, the latest state, and three pulses


class Clock(NamedTuple):
    onsets: Scratch[F32]  # (lead + TAPS,) newest first, less their mean
    correlation: F32  # (TAPS,) from the lag `lead` on
    swing: F64
    power: F64  # its mean square
    table: tables.Table
    lead: Fixed[int]


def _new(channels: int, lead: int, seed: int) -> Clock:
    return Clock(
        onsets=aligned(np.zeros(lead + TAPS, np.float32)),
        correlation=aligned(np.zeros(TAPS, np.float32)),
        swing=np.zeros(1),
        power=np.zeros(1),
        table=tables.new_table(CONTEXTS, channels, lead, RECENT),
        lead=lead,
    )


@kernel
def _predict(clock: Clock, scene: Scene, ahead: int, prior: F64, out: F64) -> None:
    runs, latest, contexts = scene.history.runs, scene.history.latest, clock.table.contexts
    now, lag, phase = scene.history.now[0], scene.best_lag[0], _phase(clock, scene.history)
    echo = now + ahead - -(-(ahead + 1) // lag) * lag
    for channel in lanes(contexts.size):
        context = 2 * phase + convert(latest[channel] > 0, np.int16)
        for offset in range(-1, 2):
            context = 2 * context + (runs[row_of(echo + offset), channel] > 0)
        contexts[channel] = context
    tables.look_up(clock.table, now, prior, out)


@kernel
def _learn(clock: Clock, scene: Scene, judged: bool) -> None:
    tables.learn(clock.table, scene, judged)
    onsets, correlation, lead = clock.onsets, clock.correlation, clock.lead
    newest, kept = onsets[0], np.float32(1.0 - 1.0 / MEMORY_PULSES)
    for tap in lanes(TAPS):
        correlation[tap] = kept * correlation[tap] + newest * onsets[tap + lead] + TINY


@kernel
def _phase(clock: Clock, history: History) -> int:
    """The swing's level on the pulse being predicted, and whether it is rising."""
    swing = _swing(clock.onsets, clock.correlation, history)
    rising = swing > clock.swing[0]
    clock.swing[0] = swing
    clock.power[0] += (clock.swing[0] ** 2 + TINY - clock.power[0]) / RECENT
    level = LEVELS * (0.5 + 0.25 * swing / math.sqrt(clock.power[0]))
    return 2 * min(max(int(level), 0), LEVELS - 1) + rising


@kernel
def _swing(onsets: F32, correlation: F32, history: History) -> float:
    bits, newest, counted = history.bits, row_of(-history.now[0]), 0
    for lag in lanes(onsets.size):
        count = 0
        for word in range(bits.shape[0]):
            present = bits[word, lag + newest]
            count += common_bits(present, present ^ bits[word, lag + (newest + 1)])
        onsets[lag], counted = count, counted + count
    mean, swing = np.float32(total(counted) / onsets.size), 0.0
    for lag in lanes(onsets.size):
        onsets[lag] -= mean
    for tap in lanes(TAPS):
        swing += correlation[tap] * onsets[tap]
    return total(swing)


EXPERT = Expert("clock", _predict, _learn, _new, prior="slow_repeat")
