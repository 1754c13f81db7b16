"""Faint or jittery periods, as real traffic has them: many lags, each of little use alone, summed.

Every block of 64 lags has one tooth, at the peak of its long-run score, weighted by the square of
its height. The teeth's votes on a pulse and on the one before, with the length of the current
burst, are the context of a table.
"""

import math
from typing import NamedTuple

import numpy as np

from notchcast_kernels.arrays import F32, I64
from notchcast_kernels.jit import kernel
from notchcast_kernels.occupancy import TINY, tables
from notchcast_kernels.occupancy.history import DEPTH, I32, History

BLOCK = 64
KEPT = 1 - 1 / 256  # of a block's scores, each time that its tooth is moved
LEVELS = 9
LONGEST_BURST = 3


class Comb(NamedTuple):
    scores: F32  # (DEPTH,) above the mean of their block
    lags: I64  # (teeth,)
    weights: F32
    moves: I64
    votes: F32  # scratch
    table: tables.Table
    lead: int


def new_comb(channels: int, lead: int) -> Comb:
    return Comb(
        scores=np.zeros(DEPTH, np.float32),
        lags=np.full(DEPTH // BLOCK, lead),
        weights=np.zeros(DEPTH // BLOCK, np.float32),
        moves=np.zeros(1, np.int64),
        votes=np.zeros(channels, np.float32),
        table=tables.new_table((LONGEST_BURST + 1) * LEVELS**2, channels, lead, memory=1024),
        lead=lead,
    )


@kernel
def set_contexts(comb: Comb, history: History) -> None:
    runs, latest, contexts = history.runs, history.latest, comb.table.contexts
    votes, lags, weights = comb.votes, comb.lags, comb.weights
    target, total = history.now[0] + comb.lead, TINY
    for tooth in range(lags.size):
        row, weight = (target - lags[tooth]) % DEPTH, weights[tooth]
        total += weight
        for channel in range(votes.size):
            votes[channel] += weight if runs[row, channel] > 0 else np.float32(0.0)
    for channel in range(votes.size):
        level = int((LEVELS - 0.01) * math.sqrt(votes[channel] / total))
        burst = min(max(latest[channel], 0), LONGEST_BURST)
        contexts[channel] = (burst * LEVELS + contexts[channel] % LEVELS) * LEVELS + level
        votes[channel] = 0.0


@kernel
def learn(comb: Comb, gains: I32) -> None:
    """Add each lag's gain on the newest pulse, and move one tooth."""
    scores = comb.scores
    for lag in range(DEPTH):
        scores[lag] += np.float32(gains[lag])
    tooth = comb.moves[0] % comb.lags.size
    comb.moves[0] += 1
    # The shortest lags only say that a burst goes on, which the context says too.
    first, stop = max(tooth * BLOCK, comb.lead + LONGEST_BURST), (tooth + 1) * BLOCK
    peak, mean = first, 0.0
    for lag in range(first, stop):
        mean += scores[lag] / (stop - first)
        if scores[lag] > scores[peak]:
            peak = lag
    for lag in range(first, stop):
        scores[lag] = KEPT * (scores[lag] - mean) + TINY
    comb.lags[tooth], comb.weights[tooth] = peak, scores[peak] ** 2 if first < stop else 0.0
