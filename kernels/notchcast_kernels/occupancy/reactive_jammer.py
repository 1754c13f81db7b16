"""An interferer that jams the sub-channels which the radar itself used a few pulses before.

The radar is taken to use whatever its decision left free, until an observation says what it really
sent. So a jammer that is quicker than `lead` can be foreseen too.
"""

from typing import NamedTuple

import numpy as np

from notchcast_kernels.arrays import F64, I8, I64, U8
from notchcast_kernels.jit import kernel
from notchcast_kernels.lanes import lanes, total, where
from notchcast_kernels.occupancy import TINY, tables
from notchcast_kernels.occupancy.expert import Expert, Scene
from notchcast_kernels.occupancy.history import row_of
from notchcast_kernels.occupancy.ranking import peak_index
from notchcast_kernels.state import Scratch

LONGEST_DELAY = 32  # each delay costs a pass over the band on every pulse
KEPT_PULSES = 128  # of `Scene.sent`: room for that delay and the longest lead
MEMORY_PULSES = 128  # short, since such a jammer may change its delay


class ReactiveJammer(NamedTuple):
    hits: F64  # (LONGEST_DELAY,) how much of what was sent was busy after each delay
    tries: F64  # out of how much
    best: I64  # the delay, less 1, with the highest share of hits
    table: tables.Table
    newest: Scratch[F64]  # (2, LONGEST_DELAY) the hits and tries of one pulse


def _new(channels: int, lead: int, seed: int) -> ReactiveJammer:
    table = tables.new_table(2**3, channels, lead, MEMORY_PULSES)
    hits, tries = np.zeros(LONGEST_DELAY), np.ones(LONGEST_DELAY)
    return ReactiveJammer(hits, tries, np.array([0]), table, np.zeros((2, LONGEST_DELAY)))


@kernel
def skip_sent(sent: I8, decided: int, skipped: int, held: int) -> None:
    """The last decision also covered the first `held` of the pulses that got none."""
    for gap in range(skipped):
        for channel in lanes(sent.shape[1]):
            last = sent[_row_of(decided), channel]
            sent[_row_of(decided + 1 + gap), channel] = where(gap < held, last, 0)


@kernel
def record_sent(sent: I8, pulse: int, transmitted: I8) -> None:
    for channel in lanes(transmitted.size):
        told, planned = transmitted[channel], sent[_row_of(pulse), channel]
        sent[_row_of(pulse), channel] = where(told >= 0, told, planned)


@kernel
def plan_sent(sent: I8, pulse: int, notched: U8) -> None:
    for channel in lanes(notched.size):
        sent[_row_of(pulse), channel] = notched[channel] == 0


@kernel
def _row_of(pulse: int) -> int:
    return pulse & KEPT_PULSES - 1


@kernel
def _predict(jammer: ReactiveJammer, scene: Scene, ahead: int, prior: F64, out: F64) -> None:
    """By whether the radar was there, whether it is busy now, and whether a cycle is due anyway."""
    sent, latest, contexts = scene.sent, scene.history.latest, jammer.table.contexts
    now = scene.history.now[0]
    row = _row_of(now + ahead - 1 - jammer.best[0])
    for channel in lanes(contexts.size):
        due = scene.scheduled[channel] > 0.5
        contexts[channel] = sent[row, channel] + 2 * (latest[channel] > 0) + 4 * due
    tables.look_up(jammer.table, now, prior, out)


@kernel
def _learn(jammer: ReactiveJammer, scene: Scene, judged: bool) -> None:
    tables.learn(jammer.table, scene, judged)
    _count(jammer.newest, scene.sent, scene.history.runs, scene.history.now[0])
    hits, tries, newest = jammer.hits, jammer.tries, jammer.newest
    for delay in lanes(LONGEST_DELAY):
        hits[delay] += newest[0, delay] + TINY - hits[delay] / MEMORY_PULSES
        tries[delay] += newest[1, delay] + (1.0 - tries[delay]) / MEMORY_PULSES
        newest[0, delay] = hits[delay] / tries[delay]
    jammer.best[0] = peak_index(newest[0], 0, LONGEST_DELAY)


@kernel
def _count(newest: F64, sent: I8, runs: I8, now: int) -> None:
    for delay in range(LONGEST_DELAY):
        hit = tried = 0
        for channel in lanes(runs.shape[1]):
            run, was_sent = runs[row_of(now), channel], sent[_row_of(now - 1 - delay), channel] != 0
            hit, tried = hit + total(was_sent & (run > 0)), tried + total(was_sent & (run != 0))
        newest[0, delay], newest[1, delay] = hit, tried


EXPERT = Expert("reactive_jammer", _predict, _learn, _new, prior="cycles")
