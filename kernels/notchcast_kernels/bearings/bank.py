"""A bank of Kalman filters on one track, weighted by how well each has predicted it.

A filter that falls far behind starts again from the leader's bearing and rate. So there is always
one that has just begun, ready for a change of course, and one that diverges does no harm.
"""

import math
from typing import cast

import numpy as np

from notchcast_kernels.bearings.motion import move, wander
from notchcast_kernels.bearings.records import (
    FILTERS,
    PASSING,
    STATES,
    STILL,
    TINY,
    WEAVING,
    Filter,
    Outlook,
    Scratch,
    Track,
)
from notchcast_kernels.jit import kernel

FIRST_RATE_VARIANCE = 2.0**2  # (degrees a round)², of an emitter that has just appeared
# Weights, relative to the leader's:
_ENTRY_WEIGHT = 2e-3  # of a new filter, which cannot fall lower while it settles
_EXIT_WEIGHT = 1e-7
_HEARD_WEIGHT = 2e-2  # below this a filter has no say
_SETTLING_ROUNDS = 12
_BEARING = cast(int, np.int64(0))  # Numba would compile a callee again for a literal 0


@kernel
def start(track: Track, bearing: float, noise: float, rate: float) -> None:
    """Forget all but one measurement. The pass, being nonlinear, needs a rough `rate` too."""
    for index in range(FILTERS):
        model = track.filters[index]
        _clear(model)
        model.mean[0], model.covariance[0, 0] = bearing, noise
        model.mean[1] = rate if model.family == PASSING else 0.0
        model.covariance[1, 1] = 0.0 if model.family == STILL else FIRST_RATE_VARIANCE
        model.weight = 0.005 if model.size > 2 else 0.1 if model.agility > 0.0 else 1.0


@kernel
def _clear(model: Filter) -> None:
    for i in range(STATES):
        model.mean[i] = 0.0
        for j in range(STATES):
            model.covariance[i, j] = model.spread**2 if i == j >= 2 else 0.0
    model.mean[4], model.covariance[4, 4] = model.frequency, (0.3 * model.frequency) ** 2
    model.weight, model.age = _ENTRY_WEIGHT, 0.0


@kernel
def _restart(model: Filter, leader: Filter, noise: float) -> None:
    _clear(model)
    for i in range(min(int(model.size), 2)):
        model.mean[i] = leader.mean[i]
        for j in range(min(int(model.size), 2)):
            model.covariance[i, j] = 2.0 * leader.covariance[i, j]
        model.covariance[i, i] += 1e-3 * noise  # a still leader has no doubt of its rate


@kernel
def advance(track: Track, rounds: float, scratch: Scratch) -> None:
    """x = f(x),   P = F·P·Fᵀ + Q"""
    jacobian, product = scratch.jacobian, scratch.product
    for index in range(FILTERS):
        model = track.filters[index]
        size, covariance = int(model.size), model.covariance
        move(model, rounds, scratch)
        for i in range(size):
            model.mean[i] = scratch.moved[i]
            for j in range(size):
                total = 0.0
                for k in range(STATES):
                    total += jacobian[i, k] * covariance[j, k]
                product[i, j] = total
        for i in range(size):
            for j in range(i + 1):
                total = track.noise * wander(model, rounds, i, j)
                for k in range(size):
                    total += product[i, k] * jacobian[j, k]
                covariance[i, j] = covariance[j, i] = total
        if model.family == WEAVING:
            # A doubtful phasor turning at a doubtful frequency slips in a way that F leaves out.
            # Without this, the filter grows sure of a wrong frequency.
            swing = model.mean[2] ** 2 + model.mean[3] ** 2 + covariance[2, 2] + covariance[3, 3]
            slip = 2.0 * min(rounds, 1.0) * covariance[4, 4] * min(swing, 180.0**2)
            covariance[2, 2] += slip
            covariance[3, 3] += slip


@kernel
def correct(track: Track, bearing: float, noise: float) -> None:
    """Weigh each filter by its likelihood (Student's t, 7 degrees of freedom), and update it."""
    leader = track.filters[0]
    for index in range(FILTERS):
        model = track.filters[index]
        error, own_noise = bearing - model.mean[0], noise * model.noise_share
        variance = model.covariance[0, 0] + own_noise
        weight = model.weight / (math.sqrt(variance) * (1 + error * error / (7 * variance)) ** 4)
        model.weight = weight if 0.0 < weight < math.inf else 0.0
        _update(model, error, own_noise)
        if model.weight > leader.weight:
            leader = model
    best = leader.weight
    track.smoothness += ((leader.noise_share < 1.0) - track.smoothness) / 32 + TINY
    for index in range(FILTERS):
        model = track.filters[index]
        model.weight /= best
        model.age += 1.0
        if model.age < _SETTLING_ROUNDS and model.weight > 0.0:
            model.weight = max(model.weight, _ENTRY_WEIGHT)
        elif model.weight < _EXIT_WEIGHT:
            _restart(model, leader, noise)


@kernel
def _update(model: Filter, error: float, noise: float) -> None:
    size, covariance = int(model.size), model.covariance
    precision = 1.0 / (covariance[0, 0] + noise)
    for i in range(1, size):
        for j in range(1, i + 1):
            covariance[i, j] -= covariance[0, i] * covariance[0, j] * precision
            covariance[j, i] = covariance[i, j]
        covariance[i, i] = abs(covariance[i, i])  # rounding, when the bearings are noise-free
    for i in range(size):
        model.mean[i] += covariance[0, i] * precision * error
        covariance[i, 0] = covariance[0, i] = covariance[0, i] * noise * precision


@kernel
def expect(track: Track) -> tuple[float, float, float]:
    """The bearing now, its variance, and its rate."""
    total = offset = square = rate = 0.0
    origin = track.samples[0].bearing
    for index in range(FILTERS):
        model = track.filters[index]
        if model.weight > _HEARD_WEIGHT:
            total += model.weight
            offset += model.weight * (model.mean[0] - origin)
            square += model.weight * ((model.mean[0] - origin) ** 2 + model.covariance[0, 0])
            rate += model.weight * model.mean[1]
    return origin + offset / total, abs(square / total - (offset / total) ** 2), rate / total


@kernel
def look_ahead(track: Track, rounds: float, scratch: Scratch, out: Outlook) -> None:
    """Average the filters' outlooks. With f the first row of F, and S = P₀₀ + R:

    coasted variance = f·P·fᵀ + Q₀₀,   gain = f·P₀ / S,   measured variance = coasted − gain²·S

    A filter counts for weight² / σ, so that a minor one with a wild forecast does not spoil it.
    """
    total = heard = coasted = square = measured = gain = coasted_sigma = measured_sigma = 0.0
    slope = scratch.jacobian
    for index in range(FILTERS):
        model = track.filters[index]
        if model.weight <= _HEARD_WEIGHT:
            continue
        move(model, rounds, scratch)
        variance, shared = track.noise * wander(model, rounds, _BEARING, _BEARING), 0.0
        for i in range(int(model.size)):
            shared += slope[0, i] * model.covariance[0, i]
            for j in range(int(model.size)):
                variance += slope[0, i] * model.covariance[i, j] * slope[0, j]
        own_gain = shared / (model.covariance[0, 0] + track.noise * model.noise_share)
        weight = model.weight**2 / math.sqrt(abs(variance) + track.noise)
        offset = scratch.moved[0] - track.expected
        total += weight
        heard += model.weight
        coasted += weight * offset
        square += weight * offset * offset
        measured += weight * (offset + own_gain * (track.expected - model.mean[0]))
        gain += weight * own_gain
        coasted_sigma += model.weight * math.sqrt(abs(variance))
        measured_sigma += model.weight * math.sqrt(abs(variance - own_gain * shared))
    disagreement = abs(square / total - (coasted / total) ** 2)
    out.coasted, out.measured = track.expected + coasted / total, track.expected + measured / total
    out.coasted_variance = (coasted_sigma / heard) ** 2 + disagreement
    out.measured_variance = (measured_sigma / heard) ** 2 + disagreement
    out.gain = gain / total
