"""Finds the lags at which the past looks like the present, and lets them vote.

On each pulse a lag L gains |x[t] ∧ x[t−L]| − θ·|x[t−L]|, where θ is about the share of the band
that is busy. No lag falls further behind the best than a margin. With a narrow margin, a new lag
takes over within a few pulses. With a wide one, the multiple of a fractional period that is closest
to a whole number wins. The best lag of each block of lags votes, the more the closer it is behind.
"""

from typing import NamedTuple

import numpy as np

from notchcast_kernels.arrays import F64, I64
from notchcast_kernels.jit import kernel
from notchcast_kernels.lanes import common_bits, convert, greatest, lanes, where
from notchcast_kernels.occupancy.expert import Expert, Scene, inlined
from notchcast_kernels.occupancy.history import DEPTH, I32, row_of
from notchcast_kernels.occupancy.ranking import LOWEST_RANK, best_index, index_of, rank
from notchcast_kernels.state import Fixed, aligned

HIT = 256  # scores are in fixed point, which vectorises
DENSITY_PULSES, WIDTH_HOPS = 256, 16  # memories: θ and the margin must not swing with one hop
# Narrow where lags are short, so that a short period and its first multiples each get a vote.
BLOCK_EDGES = np.array([1, 8, 16, 32, 64, 96, 128, 192, 256, 384, *range(512, DEPTH + 1, 512)])
STRETCH = 128


class Voters(NamedTuple):
    scores: I32  # (DEPTH,)
    best: I64  # the lag with the highest
    lags: I64  # (blocks,)
    weights: F64
    margin_hops: Fixed[float]
    fade_shift: Fixed[int]  # a lag's deficit fades by 2^−shift a pulse
    squarings: Fixed[int]  # a voter's weight is its closeness, squared so many times


def _new(margin_hops: float, fade_shift: int, squarings: int) -> Voters:
    blocks = BLOCK_EDGES.size - 1
    scores, best, lags = np.zeros(DEPTH, np.int32), np.ones(1, np.int64), np.ones(blocks, np.int64)
    return Voters(aligned(scores), best, lags, np.zeros(blocks), margin_hops, fade_shift, squarings)


@kernel
def measure_gains(scene: Scene) -> None:
    history, by_lag, bits = scene.history, scene.lag_gains, scene.history.bits
    newest = row_of(-history.now[0])
    theta = np.int32(HIT * min(max(scene.density[0], 0.25), 0.75))  # hits and misses both count
    busy = sensed = onsets = 0
    for word in range(bits.shape[0]):
        mask = history.sensed[word]
        present = np.uint32(bits[word, newest] & mask)
        if word == 0:
            for lag in lanes(DEPTH):
                by_lag[lag] = _gain(bits[word, lag + newest], present, mask, theta)
        elif mask:
            for lag in lanes(DEPTH):
                by_lag[lag] += _gain(bits[word, lag + newest], present, mask, theta)
        busy += common_bits(present, mask)
        sensed += common_bits(mask, mask)
        onsets += common_bits(present, ~bits[word, newest + 1])
    scene.density[0] += ((busy + 1e-3) / sensed - scene.density[0]) / DENSITY_PULSES
    if onsets:
        scene.hop_width[0] += (min(onsets, 32) - scene.hop_width[0]) / WIDTH_HOPS


@kernel
def _gain(past: np.uint32, present: np.uint32, sensed: np.uint32, theta: np.int32) -> int:
    return HIT * common_bits(past, present) - theta * common_bits(past, sensed)


@kernel
def _learn(voters: Voters, scene: Scene, judged: bool) -> None:
    """After a restart, every lag starts level."""
    scores, gains, lags = voters.scores, scene.lag_gains, voters.lags
    restarted = scene.history.now[0] == scene.restarted_at[0]
    margin = HIT * voters.margin_hops * scene.hop_width[0]
    floor, top = np.int32(0 if restarted else -margin), scores[voters.best[0]]
    shift, best = voters.fade_shift, 1
    for lag in lanes(DEPTH):
        behind = min(max(scores[lag] - top, floor), 0)
        scores[lag] = behind - (behind >> shift) + gains[lag]
    for block in range(lags.size):
        lags[block] = _leader(scores, BLOCK_EDGES[block], BLOCK_EDGES[block + 1])
        best = lags[block] if scores[lags[block]] > scores[best] else best
    voters.best[0] = best
    _weigh(voters, margin)


@kernel
def _leader(scores: I32, start: int, stop: int) -> int:
    """`best_index`, but a long block is taken in stretches of a constant length, which unroll."""
    if (stop - start) % STRETCH:
        return best_index(scores, start, stop)
    best = LOWEST_RANK
    for first in range(start, stop, STRETCH):
        ranks = LOWEST_RANK
        for lag in lanes(STRETCH):
            ranks = max(ranks, rank(scores[lag + first], convert(lag, np.int32)))
        best = max(best, ranks - first)
    return index_of(greatest(best))


@kernel
def _weigh(voters: Voters, margin: float) -> None:
    scores, lags, weights = voters.scores, voters.lags, voters.weights
    top = scores[voters.best[0]]
    for block in range(lags.size):
        score = scores[lags[block]]
        # A lag at the floor has just gained, so the vote ends short of the margin.
        closeness = max(1.0 + (score - top) / (0.8 * margin), 0.0)
        weights[block] = closeness * (score > scores[lags[block] - 1])  # or it only persists
    for blocks in lanes(lags.size):
        weight = weights[blocks]
        for _ in range(voters.squarings):
            weight *= weight
        weights[blocks] = weight


@inlined
def _learn_slow(voters: Voters, scene: Scene, judged: bool) -> None:
    _learn(voters, scene, judged)
    scene.best_lag[0] = voters.best[0]


@kernel
def _predict(voters: Voters, scene: Scene, ahead: int, prior: F64, out: F64) -> None:
    """The weighted vote. A voter that points at a cell that was not sensed votes `prior`."""
    runs, lags, weights = scene.history.runs, voters.lags, voters.weights
    target = scene.history.now[0] + ahead
    for channel in lanes(out.size):
        default, votes, whole = prior[channel], 0.0, 1e-3  # with no voter, the prior stands
        for block in range(lags.size):
            lag, weight = lags[block], weights[block]
            if weight > 0.0:
                row = row_of(target - (lag if lag >= ahead else -(-ahead // lag) * lag))
                run = runs[row, channel]
                votes += weight * (where(run > 0, 1.0, 0.0) - where(run != 0, default, 0.0))
                whole += weight
        out[channel] = default + votes / whole


QUICK = Expert("quick_repeat", _predict, _learn, lambda *_: _new(3.0, 5, 3), prior="cycles")
SLOW = Expert("slow_repeat", _predict, _learn_slow, lambda *_: _new(24.0, 8, 1), prior="cycles")
