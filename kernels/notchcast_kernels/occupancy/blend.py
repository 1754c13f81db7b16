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

from notchcast_kernels.arrays import F32, F64, I8, I64
from notchcast_kernels.jit import kernel
from notchcast_kernels.lanes import lanes, total, where
from notchcast_kernels.occupancy import SETTLING_PULSES, TINY, series
from notchcast_kernels.state import Fixed, Scratch, aligned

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
    errors: Scratch[F64]  # (experts + 1,) squared, on one pulse
    slopes: Scratch[F64]  # (experts,)
    deviations: Scratch[F32]
    ahead: Fixed[int]


def new_blend(experts: int, channels: int, ahead: int) -> Blend:
    shares = np.full(experts + 1, 0.5 / experts)
    shares[-1] = 0.5  # the stack's
    return Blend(
        opinions=aligned(np.zeros((ahead + 1, experts + 2, channels))),
        targets=np.full(ahead + 1, -1),
        gram=np.zeros((experts, experts)),
        weights=np.zeros(experts),
        shares=shares,
        losses=np.zeros((2, experts + 1)),
        pull=np.zeros(2),
        errors=np.zeros(experts + 1),
        slopes=np.zeros(experts),
        deviations=aligned(np.zeros((experts, channels), np.float32)),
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
    back = min(max(pull[0] / (pull[1] + PULL_RIDGE), 0.0), 1.0)
    for channel in lanes(out.size):
        default = stacked = opinions[0, channel]
        averaged = shares[0] * default
        for expert in range(1, stack):
            stacked += weights[expert] * (opinions[expert, channel] - default)
            averaged += shares[expert] * opinions[expert, channel]
        stacked = opinions[stack, channel] = min(max(stacked, 0.0), 1.0)
        averaged = opinions[average, channel] = averaged + shares[stack] * stacked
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
    _measure(blend.opinions[slot], runs, blend.errors)
    _reshare(blend.shares, blend.losses, floor, blend.errors)
    kept = 1.0 - 1.0 / max(MEMORY_PULSES, min(MEMORY_CELLS / runs.size, MEMORY_SHARE * now))
    _restack(blend, kept, blend.opinions[slot], runs)
    _descend(blend.gram, blend.weights, blend.slopes)
    _repull(blend.pull, kept, blend.opinions[slot], runs)
    return True


@kernel
def _measure(opinions: F64, runs: I8, errors: F64) -> None:
    for expert in range(errors.size):
        squares = 0.0
        for channel in lanes(runs.size):
            error = _error(runs[channel], opinions[expert, channel])
            squares += error * error
        errors[expert] = total(squares)


@kernel
def _error(run: int, opinion: float) -> float:
    return where(run != 0, where(run > 0, 1.0, 0.0) - opinion, 0.0)


@kernel
def _reshare(shares: F64, losses: F64, floor: float, errors: F64) -> None:
    least, kept, typical, whole = math.inf, 0.0, 0.0, 0.0
    for index in range(shares.size):
        least = min(least, losses[0, index])
    eta = LEARNING_RATE / (1.0 + least * least)
    for expert in lanes(shares.size):
        loss, slow, quick = errors[expert], losses[0, expert], losses[1, expert]
        losses[0, expert] = slow + (loss + TINY - slow) / SLOW_PULSES
        quick = losses[1, expert] = quick + (loss + TINY - quick) / QUICK_PULSES
        share = shares[expert] = shares[expert] * series.exp(max(-eta * loss, -LARGEST_EXPONENT))
        kept, typical = kept + share, typical + share * quick
    scale = 1.0 / total(kept)
    usual = total(typical) * scale
    for expert in lanes(shares.size):
        extra = FLAWLESS_GAIN * max(usual - FLAWLESS_RATIO * losses[1, expert], 0.0)
        shares[expert] = shares[expert] * scale + floor + min(extra, FLAWLESS_LIMIT)
        whole += shares[expert]
    for expert in lanes(shares.size):
        shares[expert] /= total(whole)


@kernel
def _restack(blend: Blend, kept: float, opinions: F64, runs: I8) -> None:
    """Add the pulse to the normal equations."""
    gram, weights, deviations = blend.gram, blend.weights, blend.deviations
    for channel in lanes(runs.size):
        run, default = runs[channel], opinions[0, channel]
        deviations[0, channel] = _error(run, default)
        for row in range(1, weights.size):
            deviation = opinions[row, channel] - default
            counts = (run != 0) & (abs(deviation) > TINY)  # whose square float32 can hold
            deviations[row, channel] = where(counts, deviation, 0.0)
    for row in range(weights.size):
        for column in range(row + 1):
            products = 0.0
            for channel in lanes(runs.size):
                products += deviations[row, channel] * deviations[column, channel]
            product = kept * gram[row, column] + total(products) + TINY
            gram[row, column] = gram[column, row] = product


@kernel
def _descend(gram: F64, weights: F64, slopes: F64) -> None:
    """One sweep of coordinate descent."""
    for expert in lanes(weights.size):
        slope = gram[0, expert] - RIDGE * weights[expert]
        for other in range(1, weights.size):
            slope -= weights[other] * gram[other, expert]
        slopes[expert] = slope
    for row in range(1, weights.size):
        step = max(slopes[row] / (gram[row, row] + RIDGE), -weights[row])
        if step:
            weights[row] += step
            for expert in lanes(weights.size):
                slopes[expert] -= step * gram[row, expert]


@kernel
def _repull(pull: F64, kept: float, opinions: F64, runs: I8) -> None:
    products, squares, average = 0.0, 0.0, len(opinions) - 1
    for channel in lanes(runs.size):
        run, averaged = runs[channel], opinions[average, channel]
        gap = where(run != 0, opinions[average - 1, channel] - averaged, 0.0)
        products, squares = products + gap * _error(run, averaged), squares + gap * gap
    pull[0] = kept * pull[0] + total(products) + TINY
    pull[1] = kept * pull[1] + total(squares) + TINY
