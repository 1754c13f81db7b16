"""A bank of Kalman filters on one track, weighted by how well each has predicted it.

A filter that falls far behind starts again from the leader's bearing and rate. So there is always
one that has just begun, ready for a change of course, and one that diverges does no harm.
"""

import math

from notchcast_kernels.bearings.dynamics import move, process_covariance
from notchcast_kernels.bearings.records import (
    FILTERS,
    PASSING,
    STATES,
    STILL,
    TINY,
    WEAVING,
    Filter,
    Model,
    Outlook,
    Track,
    Tracks,
)
from notchcast_kernels.jit import kernel

FIRST_RATE_VARIANCE = 2.0**2  # (degrees a round)², of an emitter that has just appeared
# Weights, relative to the leader's:
_ENTRY_WEIGHT = 2e-3  # of a new filter, which cannot fall lower while it settles
_EXIT_WEIGHT = 1e-7  # below this a filter is of more use started afresh
_FIRST_WEIGHTS = 1.0, 0.1, 0.005  # simplest first: no process noise, some, more than two states
_LEAST_WEIGHT = 2e-2  # below this a filter is left out of the answer, which saves its forecast
_SETTLING_ROUNDS = 12  # time for a new filter to find its own states
_FREQUENCY_SPREAD = 0.3  # of a weave's own, so that each reaches toward its neighbours in MODELS
_SMOOTHNESS_ROUNDS = 32  # long enough that one turn does not look like a smoothing sensor
_BEARING = 0


@kernel
def start(tracks: Tracks, track: Track, bearing: float, noise: float, rate: float) -> None:
    """Forget all but one measurement. The pass, being nonlinear, needs a rough `rate` too."""
    for index in range(FILTERS):
        model, kalman = tracks.models[index], track.filters[index]
        _clear(model, kalman)
        kalman.state[0], kalman.covariance[0, 0] = bearing, noise
        kalman.state[1] = rate if model.family == PASSING else 0.0
        kalman.covariance[1, 1] = 0.0 if model.family == STILL else FIRST_RATE_VARIANCE
        kalman.weight = _FIRST_WEIGHTS[2 if model.states > 2 else int(model.process_noise > 0.0)]


@kernel
def _clear(model: Model, kalman: Filter) -> None:
    for i in range(STATES):
        kalman.state[i] = 0.0
        for j in range(STATES):
            kalman.covariance[i, j] = model.spread**2 if i == j >= 2 else 0.0
    kalman.state[4] = model.frequency
    kalman.covariance[4, 4] = (_FREQUENCY_SPREAD * model.frequency) ** 2
    kalman.weight, kalman.age = _ENTRY_WEIGHT, 0.0


@kernel
def _restart(model: Model, kalman: Filter, leader: Filter, noise: float) -> None:
    """With twice the leader's covariance, since the leader may be the wrong model too."""
    _clear(model, kalman)
    for i in range(min(int(model.states), 2)):
        kalman.state[i] = leader.state[i]
        for j in range(min(int(model.states), 2)):
            kalman.covariance[i, j] = 2.0 * leader.covariance[i, j]
        kalman.covariance[i, i] += 1e-3 * noise  # a still leader has no variance in its rate


@kernel
def advance(tracks: Tracks, track: Track, rounds: float) -> None:
    """x = f(x),   P = F·P·Fᵀ + Q"""
    work = tracks.work[0]
    jacobian, product = work.jacobian, work.product
    for index in range(FILTERS):
        model, kalman = tracks.models[index], track.filters[index]
        size, covariance = int(model.states), kalman.covariance
        move(model, kalman, rounds, work)
        for i in range(size):
            kalman.state[i] = work.moved[i]
            for j in range(size):
                total = 0.0
                for k in range(STATES):
                    total += jacobian[i, k] * covariance[j, k]
                product[i, j] = total
        for i in range(size):
            for j in range(i + 1):
                total = track.noise * process_covariance(model, rounds, i, j)
                for k in range(size):
                    total += product[i, k] * jacobian[j, k]
                covariance[i, j] = covariance[j, i] = total
        if model.family == WEAVING:
            # A doubtful phasor turning at a doubtful frequency slips in a way that F leaves out.
            # Without this, the filter grows sure of a wrong frequency.
            swing = (
                kalman.state[2] ** 2 + kalman.state[3] ** 2 + covariance[2, 2] + covariance[3, 3]
            )
            slip = 2.0 * min(rounds, 1.0) * covariance[4, 4] * min(swing, 180.0**2)
            covariance[2, 2] += slip
            covariance[3, 3] += slip


@kernel
def correct(tracks: Tracks, track: Track, bearing: float, noise: float) -> None:
    """Weigh each filter by its likelihood (Student's t, 7 degrees of freedom), and update it."""
    leader, smooth = track.filters[0], tracks.models[0].noise_share < 1.0
    for index in range(FILTERS):
        model, kalman = tracks.models[index], track.filters[index]
        error, own_noise = bearing - kalman.state[0], noise * model.noise_share
        variance = kalman.covariance[0, 0] + own_noise
        weight = kalman.weight / (math.sqrt(variance) * (1 + error * error / (7 * variance)) ** 4)
        kalman.weight = weight if 0.0 < weight < math.inf else 0.0
        _update(model, kalman, error, own_noise)
        if kalman.weight > leader.weight:
            leader, smooth = kalman, model.noise_share < 1.0
    best = leader.weight
    track.smoothness += (smooth - track.smoothness) / _SMOOTHNESS_ROUNDS + TINY
    for index in range(FILTERS):
        model, kalman = tracks.models[index], track.filters[index]
        kalman.weight /= best
        kalman.age += 1.0
        if kalman.age < _SETTLING_ROUNDS and kalman.weight > 0.0:
            kalman.weight = max(kalman.weight, _ENTRY_WEIGHT)
        elif kalman.weight < _EXIT_WEIGHT:
            _restart(model, kalman, leader, noise)


@kernel
def _update(model: Model, kalman: Filter, error: float, noise: float) -> None:
    size, covariance = int(model.states), kalman.covariance
    precision = 1.0 / (covariance[0, 0] + noise)
    for i in range(1, size):
        for j in range(1, i + 1):
            covariance[i, j] -= covariance[0, i] * covariance[0, j] * precision
            covariance[j, i] = covariance[i, j]
        covariance[i, i] = abs(covariance[i, i])  # rounding, when the bearings are noise-free
    for i in range(size):
        kalman.state[i] += covariance[0, i] * precision * error
        covariance[i, 0] = covariance[0, i] = covariance[0, i] * noise * precision


@kernel
def expect(track: Track) -> tuple[float, float, float]:
    """The bearing now, its variance, and its rate."""
    total = offset = square = rate = 0.0
    origin = track.samples[0].bearing
    for index in range(FILTERS):
        kalman = track.filters[index]
        if kalman.weight > _LEAST_WEIGHT:
            total += kalman.weight
            offset += kalman.weight * (kalman.state[0] - origin)
            square += kalman.weight * ((kalman.state[0] - origin) ** 2 + kalman.covariance[0, 0])
            rate += kalman.weight * kalman.state[1]
    return origin + offset / total, abs(square / total - (offset / total) ** 2), rate / total


@kernel
def look_ahead(tracks: Tracks, track: Track, rounds: float, out: Outlook) -> None:
    """Average the filters' outlooks. With f the first row of F, and S = P₀₀ + R:

    coasted variance = f·P·fᵀ + Q₀₀,   gain = f·P₀ / S,   measured variance = coasted − gain²·S

    A filter counts for weight² / σ, so that a minor one with a wild forecast does not spoil it.
    """
    total = counted = coasted = square = measured = gain = coasted_sigma = measured_sigma = 0.0
    work, rate = tracks.work[0], 0.0
    slope = work.jacobian
    for index in range(FILTERS):
        model, kalman = tracks.models[index], track.filters[index]
        if kalman.weight <= _LEAST_WEIGHT:
            continue
        move(model, kalman, rounds, work)
        variance, shared = track.noise * process_covariance(model, rounds, _BEARING, _BEARING), 0.0
        for i in range(int(model.states)):
            shared += slope[0, i] * kalman.covariance[0, i]
            for j in range(int(model.states)):
                variance += slope[0, i] * kalman.covariance[i, j] * slope[0, j]
        own_gain = shared / (kalman.covariance[0, 0] + track.noise * model.noise_share)
        weight = kalman.weight**2 / math.sqrt(abs(variance) + track.noise)
        offset = work.moved[0] - track.expected
        total += weight
        counted += kalman.weight
        coasted += weight * offset
        square += weight * offset * offset
        measured += weight * (offset + own_gain * (track.expected - kalman.state[0]))
        gain += weight * own_gain
        rate += weight * work.moved[1]
        coasted_sigma += kalman.weight * math.sqrt(abs(variance))
        measured_sigma += kalman.weight * math.sqrt(abs(variance - own_gain * shared))
    disagreement = abs(square / total - (coasted / total) ** 2)
    out.coasted, out.measured = track.expected + coasted / total, track.expected + measured / total
    out.coasted_variance = (coasted_sigma / counted) ** 2 + disagreement
    out.measured_variance = (measured_sigma / counted) ** 2 + disagreement
    out.gain, out.rate = gain / total, rate / total
