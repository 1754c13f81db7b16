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
from notchcast_kernels.occupancy.expert import Expert, Scene, inlined
from notchcast_kernels.occupancy.history import DEPTH, I32, best_index, common_bits
from notchcast_kernels.state import Fixed

HIT = 256  # scores are in fixed point, which vectorises
DENSITY_PULSES, WIDTH_HOPS = 256, 16  # memories: θ and the margin must not swing with one hop
# Narrow where lags are short, so that a short period and its first multiples each get a vote.
BLOCK_EDGES = np.array([1, 8, 16, 32, 64, 96, 128, 192, 256, 384, *range(512, DEPTH + 1, 512)])


class Voters(NamedTuple):
    scores: I32  # (DEPTH,)
    best: I64  # the lag with the highest
    lags: I64  # (blocks,)
    weights: F64
    margin_hops: Fixed[float]
    fade_shift: Fixed[int]  # a lag's deficit fades by 2^−shift a pulse
    sharpness: Fixed[int]  # a voter's weight is its closeness to this power


def _new(margin_hops: float, fade_shift: int, sharpness: int) -> Voters:
    blocks = BLOCK_EDGES.size - 1
    scores, best, lags = np.zeros(DEPTH, np.int32), np.ones(1, np.int64), np.ones(blocks, np.int64)
    return Voters(scores, best, lags, np.zeros(blocks), margin_hops, fade_shift, sharpness)


@kernel
def measure_gains(scene: Scene) -> None:
    history, by_lag, bits = scene.history, scene.lag_gains, scene.history.bits
    newest = np.uint64(-history.now[0] % DEPTH)
    theta = np.int32(HIT * min(max(scene.density[0], 0.25), 0.75))  # hits and misses both count
    busy = sensed = onsets = 0
    for word in range(bits.shape[0]):
        mask = history.sensed[word]
        present = np.uint32(bits[word, newest] & mask)
        for lag in range(np.uint64(DEPTH)):
            past = bits[word, newest + lag]
            gain = HIT * common_bits(past, present) - theta * common_bits(past, mask)
            by_lag[lag] = gain + (by_lag[lag] if word else 0)
        busy += common_bits(present, mask)
        sensed += common_bits(mask, mask)
        onsets += common_bits(present, ~bits[word, newest + np.uint64(1)])
    scene.density[0] += ((busy + 1e-3) / sensed - scene.density[0]) / DENSITY_PULSES
    if onsets:
        scene.hop_width[0] += (min(onsets, 32) - scene.hop_width[0]) / WIDTH_HOPS


@kernel
def _learn(voters: Voters, scene: Scene, judged: bool) -> None:
    """After a restart, every lag starts level."""
    scores, by_lag, lags, weights = voters.scores, scene.lag_gains, voters.lags, voters.weights
    restarted = scene.history.now[0] == scene.restarted_at[0]
    margin = HIT * voters.margin_hops * scene.hop_width[0]
    floor, ceiling = np.int32(0 if restarted else -margin), np.int32(0)
    top, shift = scores[voters.best[0]], np.int32(voters.fade_shift & 31)
    for lag in range(DEPTH):
        behind = min(max(np.int32(scores[lag] - top), floor), ceiling)
        scores[lag] = behind - (behind >> shift) + by_lag[lag]
    best = 1
    for block in range(lags.size):
        lags[block] = best_index(scores, BLOCK_EDGES[block], BLOCK_EDGES[block + 1])
        if scores[lags[block]] > scores[best]:
            best = lags[block]
    voters.best[0] = best
    for block in range(lags.size):
        # A lag at the floor has just gained, so the vote ends short of the margin.
        closeness = 1.0 + (scores[lags[block]] - scores[best]) / (0.8 * margin)
        is_peak = scores[lags[block]] > scores[lags[block] - 1]  # or else it is mere persistence
        weights[block] = closeness**voters.sharpness if is_peak and closeness > 0.0 else 0.0


@inlined
def _learn_slow(voters: Voters, scene: Scene, judged: bool) -> None:
    _learn(voters, scene, judged)
    scene.best_lag[0] = voters.best[0]


@kernel
def _predict(voters: Voters, scene: Scene, ahead: int, prior: F64, out: F64) -> None:
    """The weighted vote. A voter that points at a cell that was not sensed votes `prior`."""
    runs, lags, weights = scene.history.runs, voters.lags, voters.weights
    target, total = scene.history.now[0] + ahead, 1e-3  # with no voter, the prior stands
    for channel in range(out.size):
        out[channel] = 0.0
    for block in range(lags.size):
        lag, weight = lags[block], weights[block]
        if weight > 0.0:
            row = (target - (lag if lag >= ahead else -(-ahead // lag) * lag)) % DEPTH
            total += weight
            for channel in range(out.size):
                run = runs[row, channel]
                out[channel] += weight * ((run > 0) - (run != 0) * prior[channel])
    for channel in range(out.size):
        out[channel] = prior[channel] + out[channel] / total


QUICK = Expert("quick_repeat", _predict, _learn, lambda *_: _new(3.0, 5, 8), prior="cycles")
SLOW = Expert("slow_repeat", _predict, _learn_slow, lambda *_: _new(24.0, 8, 2), prior="cycles")
