"""An interferer that jams the sub-channels which the radar itself used a few pulses before.

The radar is taken to use whatever its decision left free, until an observation says what it really
sent. So a jammer that is quicker than `lead` can be foreseen too.
"""

from typing import NamedTuple

import numpy as np

from notchcast_kernels.arrays import F64, I8, I64, U8
from notchcast_kernels.jit import kernel
from notchcast_kernels.occupancy import TINY, tables
from notchcast_kernels.occupancy.expert import Expert, Scene
from notchcast_kernels.occupancy.history import DEPTH

LONGEST_DELAY = 32  # each delay costs a pass over the band on every pulse
KEPT_PULSES = 128  # of `Scene.sent`: room for that delay and the longest lead
MEMORY_PULSES = 128  # short, since such a jammer may change its delay


class ReactiveJammer(NamedTuple):
    hits: F64  # (LONGEST_DELAY,) how much of what was sent was busy after each delay
    tries: F64  # out of how much
    best: I64  # the delay, less 1, with the highest share of hits
    table: tables.Table


def _new(channels: int, lead: int, seed: int) -> ReactiveJammer:
    table = tables.new_table(2**3, channels, lead, MEMORY_PULSES)
    return ReactiveJammer(np.zeros(LONGEST_DELAY), np.ones(LONGEST_DELAY), np.array([0]), table)


@kernel
def record_sent(sent: I8, now: int, lead: int, skipped: int, held: int, transmitted: I8) -> None:
    """The last decision also covered the first `held` of the skipped pulses."""
    for channel in range(transmitted.size):
        last = sent[(now - skipped - 1 + lead) % KEPT_PULSES, channel]
        for gap in range(skipped):
            sent[(now - skipped + gap + lead) % KEPT_PULSES, channel] = last if gap < held else 0
        if transmitted[channel] >= 0:
            sent[now % KEPT_PULSES, channel] = transmitted[channel]


@kernel
def plan_sent(sent: I8, pulse: int, notched: U8) -> None:
    for channel in range(notched.size):
        sent[pulse % KEPT_PULSES, channel] = notched[channel] == 0


@kernel
def _predict(jammer: ReactiveJammer, scene: Scene, ahead: int, prior: F64, out: F64) -> None:
    """By whether the radar was there, whether it is busy now, and whether a cycle is due anyway."""
    sent, latest, contexts = scene.sent, scene.history.latest, jammer.table.contexts
    now = scene.history.now[0]
    row = (now + ahead - 1 - jammer.best[0]) % KEPT_PULSES
    for channel in range(contexts.size):
        due = scene.scheduled[channel] > 0.5
        contexts[channel] = sent[row, channel] + 2 * (latest[channel] > 0) + 4 * due
    tables.look_up(jammer.table, now, prior, out)


@kernel
def _learn(jammer: ReactiveJammer, scene: Scene, judged: bool) -> None:
    tables.learn(jammer.table, scene, judged)
    sent, hits, tries, now = scene.sent, jammer.hits, jammer.tries, scene.history.now[0]
    runs, best = scene.history.runs[now % DEPTH], 0
    for delay in range(LONGEST_DELAY):
        row = (now - 1 - delay) % KEPT_PULSES
        hit = tried = np.int64(0)
        for channel in range(runs.size):
            hit += sent[row, channel] & (runs[channel] > 0)
            tried += sent[row, channel] & (runs[channel] != 0)
        hits[delay] += hit + TINY - hits[delay] / MEMORY_PULSES
        tries[delay] += tried + (1.0 - tries[delay]) / MEMORY_PULSES
        if hits[delay] * tries[best] > hits[best] * tries[delay]:
            best = delay
    jammer.best[0] = best


EXPERT = Expert("reactive_jammer", _predict, _learn, _new, prior="cycles")
