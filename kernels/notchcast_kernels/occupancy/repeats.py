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
from notchcast_kernels.occupancy.history import DEPTH, I32, History, best_index, common_bits

HIT = 256  # scores are in fixed point
BLOCK_EDGES = np.array([1, 8, 16, 32, 64, 96, 128, 192, 256, 384, *range(512, DEPTH + 1, 512)])


class Gains(NamedTuple):
    by_lag: I32  # (DEPTH,) on the newest pulse
    density: F64  # the share of the band that is busy
    hop_width: F64  # how many sub-channels turn busy at once


class Voters(NamedTuple):
    scores: I32  # (DEPTH,)
    best: I64  # the lag with the highest
    lags: I64  # (blocks,)
    weights: F64
    margin_hops: float
    fade_shift: int  # a lag's deficit fades by 2^−shift a pulse
    sharpness: int  # a voter's weight is its closeness to this power


def new_gains() -> Gains:
    return Gains(np.zeros(DEPTH, np.int32), density=np.full(1, 0.25), hop_width=np.ones(1))


def new_voters(margin_hops: float, fade_shift: int, sharpness: int) -> Voters:
    blocks = BLOCK_EDGES.size - 1
    scores, best, lags = np.zeros(DEPTH, np.int32), np.ones(1, np.int64), np.ones(blocks, np.int64)
    return Voters(scores, best, lags, np.zeros(blocks), margin_hops, fade_shift, sharpness)


@kernel
def measure(gains: Gains, history: History) -> None:
    by_lag, bits = gains.by_lag, history.bits
    newest = np.uint64(-history.now[0] % DEPTH)
    theta = np.int32(HIT * min(max(gains.density[0], 0.25), 0.75))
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
    gains.density[0] += ((busy + 1e-3) / sensed - gains.density[0]) / 256
    if onsets:
        gains.hop_width[0] += (min(onsets, 32) - gains.hop_width[0]) / 16


@kernel
def learn(voters: Voters, gains: Gains, restarted: bool) -> None:
    """After a restart, every lag starts level."""
    scores, by_lag, lags, weights = voters.scores, gains.by_lag, voters.lags, voters.weights
    margin = HIT * voters.margin_hops * gains.hop_width[0]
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
        closeness = 1.0 + (scores[lags[block]] - scores[best]) / (0.8 * margin)
        is_peak = scores[lags[block]] > scores[lags[block] - 1]  # or else it is mere persistence
        weights[block] = closeness**voters.sharpness if is_peak and closeness > 0.0 else 0.0


@kernel
def predict(voters: Voters, history: History, ahead: int, fallback: F64, out: F64) -> None:
    """The weighted vote. A voter that points at a cell that was not sensed votes `fallback`."""
    runs, lags, weights = history.runs, voters.lags, voters.weights
    target, total = history.now[0] + ahead, 1e-3
    for channel in range(out.size):
        out[channel] = 0.0
    for block in range(lags.size):
        lag, weight = lags[block], weights[block]
        if weight > 0.0:
            row = (target - (lag if lag >= ahead else -(-ahead // lag) * lag)) % DEPTH
            total += weight
            for channel in range(out.size):
                run = runs[row, channel]
                out[channel] += weight * ((run > 0) - (run != 0) * fallback[channel])
    for channel in range(out.size):
        out[channel] = fallback[channel] + out[channel] / total
