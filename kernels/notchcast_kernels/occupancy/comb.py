"""Faint or jittery periods, as real traffic has them: many lags, each of little use alone, summed.

Every block of 64 lags has one tooth, at the peak of its long-run score, weighted by the square of
its height. The teeth's votes on a pulse and on the one before, with the length of the current
burst, are the context of a table.
"""

import math
from typing import NamedTuple

import numpy as np

from notchcast_kernels.arrays import F32, F64, I64
from notchcast_kernels.jit import kernel
from notchcast_kernels.occupancy import TINY, tables
from notchcast_kernels.occupancy.expert import Expert, Scene
from notchcast_kernels.occupancy.history import DEPTH
from notchcast_kernels.state import Fixed, Scratch

BLOCK = 64  # the root of DEPTH: moving a tooth then costs as much as one vote of them all
TEETH = DEPTH // BLOCK
KEPT = 1 - 1 / 256  # of a block's scores, each time that its tooth is moved
LEVELS = 9  # of a vote; few, since the table has a row for each pair of them
LONGEST_BURST = 3  # longer ones share a context, which keeps the table small


class Comb(NamedTuple):
    scores: F32  # (DEPTH,) above the mean of their block
    moves: I64
    votes: Scratch[F32]
    table: tables.Table
    lead: Fixed[int]


def _new(channels: int, lead: int, seed: int) -> Comb:
    return Comb(
        scores=np.zeros(DEPTH, np.float32),
        moves=np.zeros(1, np.int64),
        votes=np.zeros(channels, np.float32),
        table=tables.new_table((LONGEST_BURST + 1) * LEVELS**2, channels, lead),
        lead=lead,
    )


@kernel
def _predict(comb: Comb, scene: Scene, ahead: int, prior: F64, out: F64) -> None:
    runs, latest, contexts = scene.history.runs, scene.history.latest, comb.table.contexts
    votes, lags, weights = comb.votes, scene.tooth_lags, scene.tooth_weights
    now, total = scene.history.now[0], TINY
    for channel in range(votes.size):
        votes[channel] = 0.0
    for tooth in range(lags.size):
        row, weight = (now + ahead - lags[tooth]) % DEPTH, weights[tooth]
        total += weight
        for channel in range(votes.size):
            votes[channel] += weight if runs[row, channel] > 0 else np.float32(0.0)
    for channel in range(votes.size):
        level = int((LEVELS - 0.01) * math.sqrt(votes[channel] / total))
        burst = min(max(latest[channel], 0), LONGEST_BURST)
        contexts[channel] = (burst * LEVELS + contexts[channel] % LEVELS) * LEVELS + level
    tables.look_up(comb.table, now, prior, out)


@kernel
def _learn(comb: Comb, scene: Scene, judged: bool) -> None:
    """Add each lag's gain on the newest pulse, and move one tooth."""
    tables.learn(comb.table, scene, judged)
    scores, gains = comb.scores, scene.lag_gains
    for lag in range(DEPTH):
        scores[lag] += np.float32(gains[lag])
    tooth = comb.moves[0] % scene.tooth_lags.size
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
    scene.tooth_lags[tooth] = peak
    scene.tooth_weights[tooth] = scores[peak] ** 2 if first < stop else 0.0


EXPERT = Expert("comb", _predict, _learn, _new, prior="run_length")
