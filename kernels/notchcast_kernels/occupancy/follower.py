"""An interferer that jams the sub-channels which the radar itself used a few pulses before."""

from typing import NamedTuple

import numpy as np

from notchcast_kernels.arrays import F64, I8, I64
from notchcast_kernels.jit import kernel
from notchcast_kernels.occupancy import TINY, tables

DELAYS = 16  # from `lead` on: a quicker follower answers a pulse that has not been sent yet
KEPT_PULSES = 128
MEMORY_PULSES = 128


class Follower(NamedTuple):
    sent: I8  # (KEPT_PULSES, M) 1 where the radar is known to have transmitted
    hits: F64  # (DELAYS,) how much of what was sent was busy after each delay
    tries: F64  # out of how much
    best: I64  # the delay, less `lead`, with the highest share of hits
    table: tables.Table
    lead: int


def new_follower(channels: int, lead: int) -> Follower:
    return Follower(
        sent=np.zeros((KEPT_PULSES, channels), np.int8),
        hits=np.zeros(DELAYS),
        tries=np.ones(DELAYS),
        best=np.zeros(1, np.int64),
        table=tables.new_table(4, channels, lead, memory=MEMORY_PULSES),
        lead=lead,
    )


@kernel
def record(follower: Follower, now: int, skipped: int, transmitted: I8) -> None:
    sent = follower.sent
    for pulse in range(now - skipped, now + 1):
        for channel in range(transmitted.size):
            sent[pulse % KEPT_PULSES, channel] = pulse == now and transmitted[channel] > 0


@kernel
def set_contexts(follower: Follower, now: int, scheduled: F64) -> None:
    """Whether the radar was there, and whether a periodic emitter is due anyway."""
    sent, contexts = follower.sent, follower.table.contexts
    row = (now - follower.best[0]) % KEPT_PULSES
    for channel in range(contexts.size):
        contexts[channel] = sent[row, channel] + 2 * (scheduled[channel] > 0.5)


@kernel
def learn(follower: Follower, now: int, runs: I8) -> None:
    sent, hits, tries, best = follower.sent, follower.hits, follower.tries, 0
    for delay in range(DELAYS):
        row = (now - follower.lead - delay) % KEPT_PULSES
        hit = tried = 0
        for channel in range(runs.size):
            hit += sent[row, channel] & (runs[channel] > 0)
            tried += sent[row, channel] & (runs[channel] != 0)
        hits[delay] += hit + TINY - hits[delay] / MEMORY_PULSES
        tries[delay] += tried + (1.0 - tries[delay]) / MEMORY_PULSES
        if hits[delay] * tries[best] > hits[best] * tries[delay]:
            best = delay
    follower.best[0] = best
