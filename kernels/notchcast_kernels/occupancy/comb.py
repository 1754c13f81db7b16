"""Faint or jittery periods, as real traffic has them: many lags, each of little use alone, summed.

Every block of 64 lags has one tooth, at the peak of its long-run score, weighted by the square of
its height. The teeth's votes on a pulse and on the one before, with the length of the current
burst, are the context of a table.
"""

import math
from typing import NamedTuple

import numpy as np

from notchcast_kernels.arrays import F32, F64, I16, I64
from notchcast_kernels.jit import kernel
from notchcast_kernels.lanes import convert, lanes, total, where
from notchcast_kernels.occupancy import TINY, tables
from notchcast_kernels.occupancy.expert import Expert, Scene
from notchcast_kernels.occupancy.history import DEPTH, row_of
from notchcast_kernels.occupancy.ranking import peak_index
from notchcast_kernels.state import Fixed, aligned

BLOCK = 64  # the root of DEPTH: moving a tooth then costs as much as one vote of them all
TEETH = DEPTH // BLOCK
KEPT = 1 - 1 / 256  # of a block's scores, each time that its tooth is moved
LEVELS = 9  # of a vote; few, since the table has a row for each pair of them
LONGEST_BURST = 3  # longer ones share a context, which keeps the table small


class Comb(NamedTuple):
    scores: F32  # (DEPTH,) above the mean of their block
    moves: I64
    levels: I16  # (M,) of the votes, as prepared
    table: tables.Table
    lead: Fixed[int]


def _new(channels: int, lead: int, seed: int) -> Comb:
    return Comb(
        scores=aligned(np.zeros(DEPTH, np.float32)),
        moves=np.zeros(1, np.int64),
        levels=np.zeros(channels, np.int16),
        table=tables.new_table((LONGEST_BURST + 1) * LEVELS**2, channels, lead),
        lead=lead,
    )


@kernel
def _prepare(comb: Comb, scene: Scene, now: int) -> None:
    """No tooth is short enough to point at the newest pulse."""
    runs, lags, weights = scene.history.runs, scene.tooth_lags, scene.tooth_weights
    whole = 0.0
    for tooth in lanes(TEETH):
        whole += weights[tooth]
    target, scale = now + comb.lead, 1.0 / (total(whole) + TINY)
    for channel in lanes(comb.levels.size):
        votes = convert(0.0, np.float32)
        for index in range(TEETH):
            is_busy = runs[row_of(target - lags[index]), channel] > 0
            votes = where(is_busy, votes + weights[index], votes)
        comb.levels[channel] = (LEVELS - 0.01) * math.sqrt(votes * scale)


@kernel
def _predict(comb: Comb, scene: Scene, ahead: int, prior: F64, out: F64) -> None:
    now, latest, contexts = scene.history.now[0], scene.history.latest, comb.table.contexts
    for channel in lanes(contexts.size):
        burst = convert(min(max(latest[channel], 0), LONGEST_BURST), np.int16)
        level_before = contexts[channel] % LEVELS
        contexts[channel] = (burst * LEVELS + level_before) * LEVELS + comb.levels[channel]
    tables.look_up(comb.table, now, prior, out)


@kernel
def _learn(comb: Comb, scene: Scene, judged: bool) -> None:
    """Add each lag's gain on the newest pulse, and move one tooth."""
    tables.learn(comb.table, scene, judged)
    scores, gains = comb.scores, scene.lag_gains
    for lag in lanes(DEPTH):
        scores[lag] += convert(gains[lag], np.float32)
    tooth = comb.moves[0] % TEETH
    comb.moves[0] += 1
    # The shortest lags only say that a burst goes on, which the context says too.
    first, stop = max(tooth * BLOCK, comb.lead + LONGEST_BURST), (tooth + 1) * BLOCK
    peak = scene.tooth_lags[tooth] = peak_index(scores, first, stop)
    _fade(scores, first, stop)
    scene.tooth_weights[tooth] = scores[peak] ** 2 if first < stop else 0.0


@kernel
def _fade(scores: F32, first: int, stop: int) -> None:
    """A block's scores also lose their mean."""
    sums = 0.0
    for lag in lanes(first, stop):
        sums += convert(scores[lag], np.float64)
    mean = total(sums) / max(stop - first, 1)
    for lag in lanes(first, stop):
        scores[lag] = KEPT * (convert(scores[lag], np.float64) - mean) + TINY


EXPERT = Expert("comb", _predict, _learn, _new, prior="run_length", prepare=_prepare)
