"""An interferer that jams the sub-channels which the radar itself used a few pulses before.

The radar is taken to use whatever its decision left free, until an observation says what it really
sent. So a follower that is quicker than `lead` can be foreseen too.
"""

from typing import NamedTuple

import numpy as np

from notchcast_kernels.arrays import F64, I8, I64
from notchcast_kernels.jit import kernel
from notchcast_kernels.occupancy import TINY, tables

LONGEST_DELAY = 32
KEPT_PULSES = 128
MEMORY_PULSES = 128


class Follower(NamedTuple):
    sent: I8  # (KEPT_PULSES, M) 1 where the radar transmitted, or is going to
    hits: F64  # (LONGEST_DELAY,) how much of what was sent was busy after each delay
    tries: F64  # out of how much
    best: I64  # the delay, less 1, with the highest share of hits
    table: tables.Table
    lead: int
    notch_above: float  # the p_busy above which a sub-channel is avoided


def new_follower(channels: int, lead: int, notch_above: float) -> Follower:
    return Follower(
        sent=np.zeros((KEPT_PULSES, channels), np.int8),
        hits=np.zeros(LONGEST_DELAY),
        tries=np.ones(LONGEST_DELAY),
        best=np.zeros(1, np.int64),
        table=tables.new_table(8, channels, lead, memory=MEMORY_PULSES),
        lead=lead,
        notch_above=notch_above,
    )


@kernel
def record(follower: Follower, now: int, skipped: int, transmitted: I8) -> None:
    sent = follower.sent
    for channel in range(transmitted.size):
        for pulse in range(now - skipped, now):  # no decision was made on these
            sent[(pulse + follower.lead) % KEPT_PULSES, channel] = 0
        if transmitted[channel] >= 0:
            sent[now % KEPT_PULSES, channel] = transmitted[channel]


@kernel
def plan(follower: Follower, now: int, p_busy: F64) -> None:
    sent, row = follower.sent, (now + follower.lead) % KEPT_PULSES
    for channel in range(p_busy.size):
        sent[row, channel] = p_busy[channel] <= follower.notch_above


@kernel
def set_contexts(follower: Follower, now: int, latest: I8, scheduled: F64) -> None:
    """Whether the radar was there, whether it is busy now, and whether a cycle is due anyway."""
    sent, contexts = follower.sent, follower.table.contexts
    row = (now + follower.lead - 1 - follower.best[0]) % KEPT_PULSES
    for channel in range(contexts.size):
        due = scheduled[channel] > 0.5
        contexts[channel] = sent[row, channel] + 2 * (latest[channel] > 0) + 4 * due


@kernel
def learn(follower: Follower, now: int, runs: I8) -> None:
    sent, hits, tries, best = follower.sent, follower.hits, follower.tries, 0
    for delay in range(LONGEST_DELAY):
        row = (now - 1 - delay) % KEPT_PULSES
        hit = tried = 0
        for channel in range(runs.size):
            hit += sent[row, channel] & (runs[channel] > 0)
            tried += sent[row, channel] & (runs[channel] != 0)
        hits[delay] += hit + TINY - hits[delay] / MEMORY_PULSES
        tries[delay] += tried + (1.0 - tries[delay]) / MEMORY_PULSES
        if hits[delay] * tries[best] > hits[best] * tries[delay]:
            best = delay
    follower.best[0] = best
