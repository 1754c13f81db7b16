"""A bank of Kalman filters on one track, weighted by how well each has predicted it.

A filter that falls far behind starts again from the leader's bearing and rate. So there is always
one that has just begun, ready for a change of course, and one that diverges does no harm.
"""

import math

from notchcast_kernels.bearings.dynamics import move, transform
from notchcast_kernels.bearings.records import (
    FILTERS,
    LANES,
    PASSING,
    STATES,
    STILL,
    TINY,
    Bank,
    Models,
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


@kernel
def start(tracks: Tracks, track: Track, bearing: float, noise: float, rate: float) -> None:
    """Forget all but one measurement. The pass, being nonlinear, needs a rough `rate` too."""
    models, bank = tracks.models[0], track.filters
    for lane in range(FILTERS):
        _clear(models, bank, lane)
        bank.state[0, lane], bank.covariance[0, 0, lane] = bearing, noise
        bank.state[1, lane] = rate if models.family[lane] == PASSING else 0.0
        bank.covariance[1, 1, lane] = 0.0 if models.family[lane] == STILL else FIRST_RATE_VARIANCE
        kind = 2 if models.states[lane] > 2 else int(models.process_noise[lane] > 0.0)
        bank.weight[lane] = _FIRST_WEIGHTS[kind]


@kernel
def _clear(models: Models, bank: Bank, lane: int) -> None:
    for i in range(STATES):
        bank.state[i, lane] = 0.0
        for j in range(STATES):
            bank.covariance[i, j, lane] = models.spread[lane] ** 2 if i == j >= 2 else 0.0
    bank.state[4, lane] = models.frequency[lane]
    bank.covariance[4, 4, lane] = (_FREQUENCY_SPREAD * models.frequency[lane]) ** 2
    bank.weight[lane], bank.age[lane] = _ENTRY_WEIGHT, 0.0


@kernel
def _restart(models: Models, bank: Bank, lane: int, leader: int, noise: float) -> None:
    """With twice the leader's covariance, since the leader may be the wrong model too."""
    _clear(models, bank, lane)
    size, covariance = 2 if models.states[lane] > 1 else 1, bank.covariance
    for i in range(size):
        bank.state[i, lane] = bank.state[i, leader]
        for j in range(size):
            covariance[i, j, lane] = 2.0 * covariance[i, j, leader]
        covariance[i, i, lane] += 1e-3 * noise  # a still leader has no variance in its rate


@kernel
def advance(tracks: Tracks, track: Track, rounds: float) -> None:
    """x = f(x),   P = F·P·Fᵀ + Q"""
    models, bank, work = tracks.models[0], track.filters, tracks.work[0]
    for lane in range(FILTERS):
        move(models.family[lane], bank, lane, rounds, work)
    transform(work, bank, work.moved)
    transform(work, work.moved, bank)
    x, p, noise = bank.state, bank.covariance, track.noise
    for lane in range(LANES):
        for i in range(STATES):
            x[i, lane] = work.moved.state[i, lane]
        process_noise = noise * models.process_noise[lane]
        for i in range(3):
            for j in range(3):
                p[i, j, lane] += process_noise * work.wander[min(i, j), max(i, j), lane]
        # A doubtful phasor turning at a doubtful frequency slips in a way that F leaves out.
        # Without this, a weave grows sure of a wrong frequency.
        swing = x[2, lane] ** 2 + x[3, lane] ** 2 + p[2, 2, lane] + p[3, 3, lane]
        slip = 2.0 * min(rounds, 1.0) * p[4, 4, lane] * min(swing, 180.0**2)
        p[2, 2, lane] += slip
        p[3, 3, lane] += slip


@kernel
def correct(tracks: Tracks, track: Track, bearing: float, noise: float) -> None:
    """Update each filter, and start again those that have fallen too far behind."""
    models, bank = tracks.models[0], track.filters
    _update(models, bank, bearing, noise)
    leader, best = 0, 0.0
    for lane in range(FILTERS):
        if bank.weight[lane] > best:
            leader, best = lane, bank.weight[lane]
    smooth = models.noise_share[leader] < 1.0
    track.smoothness += (smooth - track.smoothness) / _SMOOTHNESS_ROUNDS + TINY
    for lane in range(FILTERS):
        bank.weight[lane] /= best
        bank.age[lane] += 1.0
        if bank.age[lane] < _SETTLING_ROUNDS and bank.weight[lane] > 0.0:
            bank.weight[lane] = max(bank.weight[lane], _ENTRY_WEIGHT)
        elif bank.weight[lane] < _EXIT_WEIGHT:
            _restart(models, bank, lane, leader, noise)


@kernel
def _update(models: Models, bank: Bank, bearing: float, noise: float) -> None:
    """Each is weighed by its likelihood: Student's t, with 7 degrees of freedom."""
    x, p = bank.state, bank.covariance
    for lane in range(LANES):
        error, own_noise = bearing - x[0, lane], noise * models.noise_share[lane]
        precision = 1.0 / (p[0, 0, lane] + own_noise)
        weight = bank.weight[lane] * math.sqrt(precision) / (1 + error * error * precision / 7) ** 4
        bank.weight[lane] = weight if 0.0 < weight < math.inf else 0.0
        for i in range(1, STATES):
            for j in range(1, STATES):
                if j <= i:
                    rest = p[i, j, lane] - p[0, i, lane] * p[0, j, lane] * precision
                    # Rounding could make a variance negative, when the bearings are noise-free.
                    p[i, j, lane] = p[j, i, lane] = abs(rest) if i == j else rest
        for i in range(STATES):
            x[i, lane] += p[0, i, lane] * precision * error
            p[i, 0, lane] = p[0, i, lane] = p[0, i, lane] * own_noise * precision


@kernel
def expect(track: Track) -> tuple[float, float, float]:
    """The bearing now, its variance, and its rate."""
    total = offset = square = rate = 0.0
    bank, origin = track.filters, track.samples[0].bearing
    for lane in range(FILTERS):
        weight, own_offset = bank.weight[lane], bank.state[0, lane] - origin
        if weight > _LEAST_WEIGHT:
            total += weight
            offset += weight * own_offset
            square += weight * (own_offset**2 + bank.covariance[0, 0, lane])
            rate += weight * bank.state[1, lane]
    return origin + offset / total, abs(square / total - (offset / total) ** 2), rate / total


@kernel
def look_ahead(tracks: Tracks, track: Track, rounds: float, out: Outlook) -> None:
    """Average the filters' outlooks. With f the first row of F, and S = P₀₀ + R:

    coasted variance = f·P·fᵀ + Q₀₀,   gain = f·P₀ / S,   measured variance = coasted − gain²·S

    A filter counts for weight² / σ, so that a minor one with a wild forecast does not spoil it.
    """
    total = counted = coasted = square = measured = gain = coasted_sigma = measured_sigma = 0.0
    models, bank, work, rate = tracks.models[0], track.filters, tracks.work[0], 0.0
    f, p = work.jacobian, bank.covariance
    for lane in range(FILTERS):
        share = bank.weight[lane]
        if share <= _LEAST_WEIGHT:
            continue
        move(models.family[lane], bank, lane, rounds, work)
        variance, shared = track.noise * models.process_noise[lane] * work.wander[0, 0, lane], 0.0
        for i in range(STATES):
            shared += f[0, i, lane] * p[0, i, lane]
            for j in range(STATES):
                variance += f[0, i, lane] * p[i, j, lane] * f[0, j, lane]
        own_gain = shared / (p[0, 0, lane] + track.noise * models.noise_share[lane])
        weight = share**2 / math.sqrt(abs(variance) + track.noise)
        offset = work.moved.state[0, lane] - track.expected
        total += weight
        counted += share
        coasted += weight * offset
        square += weight * offset * offset
        measured += weight * (offset + own_gain * (track.expected - bank.state[0, lane]))
        gain += weight * own_gain
        rate += weight * work.moved.state[1, lane]
        coasted_sigma += share * math.sqrt(abs(variance))
        measured_sigma += share * math.sqrt(abs(variance - own_gain * shared))
    disagreement = abs(square / total - (coasted / total) ** 2)
    out.coasted, out.measured = track.expected + coasted / total, track.expected + measured / total
    out.coasted_variance = (coasted_sigma / counted) ** 2 + disagreement
    out.measured_variance = (measured_sigma / counted) ** 2 + disagreement
    out.gain, out.rate = gain / total, rate / total
