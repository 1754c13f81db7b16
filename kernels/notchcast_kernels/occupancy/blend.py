"""Turns the experts' opinions into one calibrated probability.

Stacking fits weights w ≥ 0 by least squares, to p = p₀ + Σ wₑ·(pₑ − p₀), where expert 0 is the
default. It adds up experts that each know a part. It is slow to change its mind, so the answer is
an average over the stack and the experts alone, with shares ∝ exp(−η·squared error). A floor under
each share lets an expert take over within a few pulses. One that has just been far better than the
rest is given more, or it would wait for a leader that is nearly right to make a real mistake.
η = η₀ / (1 + e²), with e the recent error of the best expert: when nobody is right, being less
wrong on one pulse says little.
At a long lead the average can chase luck, so it is pulled back toward the stack as far as least
squares says that this would have helped.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from notchcast_kernels.arrays import F64, I8, I64
from notchcast_kernels.jit import kernel
from notchcast_kernels.occupancy import SETTLING_PULSES, TINY
from notchcast_kernels.state import Fixed, Scratch

MEMORY_PULSES = 1024  # of the stack and the pull: long, since the shares do the quick changes
MEMORY_CELLS = 16384  # and longer in a band of few sub-channels, where a pulse says little
MEMORY_SHARE = 1 / 4  # of all pulses so far, at most: the experts were worse on the earlier ones
RIDGE = 1.0  # one wrong cell's worth, so that an expert that never differs gets no weight
PULL_RIDGE = 8.0  # a few lucky cells must not start the pull
LEARNING_RATE = 3.0  # η₀: one wrong cell divides a share by e³ = 20
SLOW_PULSES, QUICK_PULSES = 16, 4  # the memories of the error: for η, and to spot a flawless expert
SHARE_FLOOR = 1e-5  # any higher, and one burst in sparse traffic hands over to a lucky expert
FLAWLESS_RATIO = 16.0  # an expert with this much less error than is typical is not just lucky
FLAWLESS_GAIN, FLAWLESS_LIMIT = 5.0, 0.1  # its extra share, limited so that it must keep it up
LARGEST_EXPONENT = 600.0  # exp(−600) is still a normal float, so the shares never sum to 0
UNSETTLED_FLOOR = 0.02  # just after a restart, an expert that was wrong may have found its phase


class Blend(NamedTuple):
    opinions: F64  # (ahead + 1, experts + 2, M) by target pulse; then the stack, then the average
    targets: I64  # (ahead + 1,) those pulses
    gram: F64  # (experts, experts) of pₑ − p₀; row 0 stands for what was sensed
    weights: F64  # (experts,) w
    shares: F64  # (experts + 1,)
    losses: F64  # (2, experts + 1) squared error a pulse, over SLOW_PULSES and QUICK_PULSES
    pull: F64  # Σ gap·error and Σ gap², where the gap is from the average to the stack
    deviations: Scratch[F64]
    ahead: Fixed[int]


def new_blend(experts: int, channels: int, ahead: int) -> Blend:
    shares = np.full(experts + 1, 0.5 / experts)
    shares[-1] = 0.5  # the stack's
    return Blend(
        opinions=np.zeros((ahead + 1, experts + 2, channels)),
        targets=np.full(ahead + 1, -1),
        gram=np.zeros((experts, experts)),
        weights=np.zeros(experts),
        shares=shares,
        losses=np.zeros((2, experts + 1)),
        pull=np.zeros(2),
        deviations=np.zeros((experts, channels)),
        ahead=ahead,
    )


def by_expert(arrays: dict[str, F64], prefix: str, experts: Sequence[str]) -> dict[str, np.ndarray]:
    """The same memory as records, with a field for each expert in place of an index."""

    def named(array: np.ndarray, axis: int, names: Sequence[str]) -> np.ndarray:
        fields = [(name, array.dtype, array.shape[axis + 1 :]) for name in names]
        return array.reshape(*array.shape[:axis], -1).view(fields)

    opinions, gram, weights, shares, losses = (
        prefix + name for name in ("opinions", "gram", "weights", "shares", "losses")
    )
    rows = ["sensed", *experts[1:]]
    return {
        opinions: named(arrays[opinions], 1, [*experts, "stack", "average"]),
        gram: named(named(arrays[gram], 1, rows), 0, rows),
        weights: named(arrays[weights], 0, experts),
        shares: named(arrays[shares], 0, [*experts, "stack"]),
        losses: named(arrays[losses], 1, [*experts, "stack"]),
    }


@kernel
def reserve(blend: Blend, now: int) -> F64:
    """Where to write opinions on the pulse `ahead` of now, to be judged when it comes."""
    slot = (now + blend.ahead) % blend.targets.size
    blend.targets[slot] = now + blend.ahead
    return blend.opinions[slot]


@kernel
def combine(blend: Blend, opinions: F64, out: F64) -> None:
    weights, shares, pull = blend.weights, blend.shares, blend.pull
    stack, average = weights.size, weights.size + 1
    for channel in range(out.size):
        opinions[stack, channel], opinions[average, channel] = opinions[0, channel], 0.0
    for expert in range(stack):
        weight, share = weights[expert], shares[expert]
        for channel in range(out.size):
            opinion = opinions[expert, channel]
            opinions[stack, channel] += weight * (opinion - opinions[0, channel])
            opinions[average, channel] += share * opinion
    back = min(max(pull[0] / (pull[1] + PULL_RIDGE), 0.0), 1.0)
    for channel in range(out.size):
        stacked = opinions[stack, channel] = min(max(opinions[stack, channel], 0.0), 1.0)
        averaged = opinions[average, channel] = opinions[average, channel] + shares[stack] * stacked
        out[channel] = min(max(averaged + back * (stacked - averaged), 0.0), 1.0)


@kernel
def learn(blend: Blend, now: int, restarted_at: int, runs: I8) -> bool:
    """Judge the opinions on this pulse. False if there were none since the last restart."""
    slot = now % blend.targets.size
    if blend.targets[slot] != now or now - blend.ahead < restarted_at:
        return False
    # The first pulse of all is no restart: there is no phase to find.
    settled = restarted_at == 1 or now - blend.ahead - restarted_at >= SETTLING_PULSES
    floor = SHARE_FLOOR if settled else UNSETTLED_FLOOR
    _reshare(blend.shares, blend.losses, floor, blend.opinions[slot], runs)
    kept = 1.0 - 1.0 / max(MEMORY_PULSES, min(MEMORY_CELLS / runs.size, MEMORY_SHARE * now))
    _restack(blend, kept, blend.opinions[slot], runs)
    _repull(blend.pull, kept, blend.opinions[slot], runs)
    return True


@kernel
def _reshare(shares: F64, losses: F64, floor: float, opinions: F64, runs: I8) -> None:
    total = typical = 0.0
    least = math.inf
    for expert in range(shares.size):
        least = min(least, losses[0, expert])
    eta = LEARNING_RATE / (1.0 + least**2)
    for expert in range(shares.size):
        loss = 0.0
        for channel in range(runs.size):
            loss += (runs[channel] != 0) * (opinions[expert, channel] - (runs[channel] > 0)) ** 2
        losses[0, expert] += (loss + TINY - losses[0, expert]) / SLOW_PULSES
        losses[1, expert] += (loss + TINY - losses[1, expert]) / QUICK_PULSES
        shares[expert] *= math.exp(-min(eta * loss, LARGEST_EXPONENT))
        total += shares[expert]
        typical += shares[expert] * losses[1, expert]
    typical, before, total = typical / total, total, 0.0
    for expert in range(shares.size):
        extra = FLAWLESS_GAIN * max(typical - FLAWLESS_RATIO * losses[1, expert], 0.0)
        shares[expert] = shares[expert] / before + floor + min(extra, FLAWLESS_LIMIT)
        total += shares[expert]
    for expert in range(shares.size):
        shares[expert] /= total


@kernel
def _restack(blend: Blend, kept: float, opinions: F64, runs: I8) -> None:
    """Add the pulse to the normal equations, then take one sweep of coordinate descent."""
    gram, weights, deviations = blend.gram, blend.weights, blend.deviations
    for row in range(weights.size):
        for channel in range(runs.size):
            value = opinions[row, channel] if row else runs[channel] > 0
            deviations[row, channel] = (runs[channel] != 0) * (value - opinions[0, channel])
        for column in range(row + 1):
            product = TINY
            for channel in range(runs.size):
                product += deviations[row, channel] * deviations[column, channel]
            product += kept * gram[row, column]
            gram[row, column] = gram[column, row] = product
    for row in range(1, weights.size):
        slope = gram[row, 0] - RIDGE * weights[row]
        for column in range(1, weights.size):
            slope -= gram[row, column] * weights[column]
        weights[row] = max(weights[row] + slope / (gram[row, row] + RIDGE), 0.0)


@kernel
def _repull(pull: F64, kept: float, opinions: F64, runs: I8) -> None:
    product = square = TINY
    for channel in range(runs.size):
        gap = (runs[channel] != 0) * (opinions[-2, channel] - opinions[-1, channel])
        product += gap * ((runs[channel] > 0) - opinions[-1, channel])
        square += gap * gap
    pull[0] = kept * pull[0] + product
    pull[1] = kept * pull[1] + square
