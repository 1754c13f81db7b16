"""The default model, one fix at a time: the filter's forecast plus a network's correction.

    u = clip(W·f, ±1),    correction = V·[f, (3u − u³) / 2]

Forecasts are checked when they fall due. That sets how far the network is trusted, so that it fades
out on a flight unlike its training, and how wide the bounds are, so that they keep their coverage.
Where a straight line has lately done better than both, the forecast leans on that.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from notchcast_kernels.arrays import C128, F32, F64, I64
from notchcast_kernels.jit import kernel
from notchcast_kernels.positions.features import FEATURES, describe
from notchcast_kernels.positions.imm import Index, default_tuning, extrapolate, power, variance
from notchcast_kernels.positions.line import fit_line, line_share, straight_on
from notchcast_kernels.positions.platform import (
    SETTLED,
    USED,
    Platform,
    follow,
    new_platform,
    row,
    steps_since_fix,
)
from notchcast_kernels.state import Scratch

COVERAGE = 0.9
GAUSSIAN_WIDTH = 1.44  # the radius with that coverage, over the RMS error, in three dimensions
INPUTS = FEATURES + 1  # the last is 1
HIDDEN = 96  # of all the committee's members together
BRIDGE_STEPS = 1.75  # between fixes closer than this, the truth is taken as a straight line
NEAR_STEPS = 0.01  # times this close are the same but for rounding
_WIDTH_RATE, _TRUST_RATE = 0.08, 0.02  # a check: they adapt over tens of fixes, not to one
_MOST_TRUST = 1.2  # above 1, since the weight penalty shrinks corrections


class Model(NamedTuple):
    """What training finds. Pairs are horizontal, then vertical."""

    horizons: F64  # (K,) steps, rising
    level: F64  # the filters' tunings
    height: F64
    hidden: F32  # (HIDDEN, INPUTS)
    output: F32  # (3K, INPUTS + HIDDEN)
    largest_unit_m: F64  # (2,) the network's answers grow no further than in training
    trust: F64  # (K, 2)
    width: F64  # (K,) a bound, over the filter's RMS error


class Forecaster(NamedTuple):
    platform: Platform
    activity: Scratch[F32]  # (INPUTS + HIDDEN,)
    features: Scratch[F64]
    correction: C128  # (K, 2) metres
    extra_trust: F64  # (K, 2) what checking has added to the model's
    extra_width: F64  # (K,) and multiplied it by
    miss_power: F64  # (K, 2) the filter's mean square error
    line_fit: F64  # (2, 2) see line.py
    filed: I64  # (1,) forecasts that await checking, ever
    checked: I64  # (K,)
    due: F64  # (ring, K, 2) when each falls due, and its bound
    pending: C128  # (ring, K, 2, 2) for each plane, the uncorrected forecast and the correction


def untrained_model(horizons: Sequence[float]) -> Model:
    count = len(horizons)
    return Model(
        horizons=np.array(horizons, float),
        level=default_tuning(),
        height=default_tuning(),
        hidden=np.zeros((HIDDEN, INPUTS), np.float32),
        output=np.zeros((3 * count, INPUTS + HIDDEN), np.float32),
        largest_unit_m=np.zeros(2),
        trust=np.zeros((count, 2)),
        width=np.full(count, GAUSSIAN_WIDTH),
    )


def new_forecaster(horizons: Sequence[float], step: float | None) -> Forecaster:
    count, ring = len(horizons), 2 * math.ceil(max(horizons)) + 8  # fixes may come twice a step
    return Forecaster(
        platform=new_platform(step),
        activity=np.ones(INPUTS + HIDDEN, np.float32),
        features=np.zeros(FEATURES),
        correction=np.zeros((count, 2), complex),
        extra_trust=np.zeros((count, 2)),
        extra_width=np.ones(count),
        miss_power=np.zeros((count, 2)),
        line_fit=np.zeros((2, 2)),
        filed=np.zeros(1, np.int64),
        checked=np.zeros(count, np.int64),
        due=np.zeros((ring, count, 2)),
        pending=np.zeros((ring, count, 2, 2), complex),
    )


@kernel
def take(state: Forecaster, model: Model, time: float, point: complex, z: float) -> int:
    """Take one fix and bring the corrections up to date. Returns the fix's status."""
    platform = state.platform
    steps, judged = steps_since_fix(platform, time), _is_steady(platform)
    own = line = (0j, 0j)
    if judged:
        own, line = _corrected(state, model, steps), straight_on(platform, steps)
    status = follow(platform, model.level, model.height, time, point, z)
    if judged and status == USED:
        weight = 1.0 / max(steps, 1.0)  # so that one gap does not outweigh the fixes around it
        for plane in range(2):
            miss, offset = (complex(z) if plane else point) - own[plane], line[plane] - own[plane]
            fit_line(state.line_fit, plane, weight * miss, weight * offset, state.filed[0])
    if platform.fixes[0] < SETTLED or model.largest_unit_m[0] == 0:
        for k in range(len(model.horizons)):
            state.correction[k, 0] = state.correction[k, 1] = 0j
    elif status == USED:
        _run_network(state, model)
    return status


@kernel
def locate(state: Forecaster, model: Model, steps: float) -> tuple[complex, float]:
    """The forecast for any time after the last fix."""
    if state.platform.stopped[0]:
        recent, last = state.platform.recent, row(state.platform, np.int64(0))
        return complex(recent[last, 1], recent[last, 2]), recent[last, 3]
    point, height = _corrected(state, model, steps)
    if _is_steady(state.platform):
        line = straight_on(state.platform, steps)
        point += line_share(state.line_fit, np.int64(0)) * (line[0] - point)
        height += line_share(state.line_fit, np.int64(1)) * (line[1] - height)
    return point, height.real


@kernel
def _is_steady(platform: Platform) -> bool:
    return platform.fixes[0] >= SETTLED and platform.stopped[0] == 0


@kernel
def _corrected(state: Forecaster, model: Model, steps: float) -> tuple[complex, complex]:
    """The filter's forecast and the network's corrections, which are joined by straight lines."""
    point = extrapolate(state.platform.level, model.level, steps)
    height = extrapolate(state.platform.height, model.height, steps)
    horizons, before = model.horizons, 0.0
    for k in range(len(horizons)):
        share = min((steps - before) / (horizons[k] - before), 1.0)
        if steps > horizons[k] and k + 1 < len(horizons):
            share = (horizons[k + 1] - steps) / (horizons[k + 1] - horizons[k])
        if share > 0:
            point += share * _trust(state, model, k, np.int64(0)) * state.correction[k, 0]
            height += share * _trust(state, model, k, np.int64(1)) * state.correction[k, 1]
        before = horizons[k]
    return point, height


@kernel
def bound(state: Forecaster, model: Model, k: int, steps: float) -> float:
    """The radius in metres that holds the fix with probability COVERAGE, near horizon k."""
    return model.width[k] * state.extra_width[k] * expected_miss_m(state.platform, model, steps)


@kernel
def expected_miss_m(platform: Platform, model: Model, steps: float) -> float:
    if platform.fixes[0] < 3 and platform.miss_m[0] == 0:  # no error has been seen yet
        return math.inf
    if platform.fixes[0] == 1 or platform.stopped[0]:  # the filter knows nothing of the speed
        return platform.miss_m[0] * (1 + steps)
    total = variance(platform.height, model.height, np.int64(0), steps, 1.0)
    for axis in range(2):
        total += variance(platform.level, model.level, axis, steps, 1.0)
    return math.sqrt(total)


@kernel
def check_forecasts(state: Forecaster, model: Model) -> None:
    """After a fix that was used: check the forecasts now due, and file the new ones."""
    platform, recent, ring = state.platform, state.platform.recent, len(state.due)
    new, old = row(platform, np.int64(0)), row(platform, np.int64(1))
    now, step, filed = recent[new, 0], platform.step[0], state.filed[0]
    interval = now - recent[old, 0]
    for k in range(len(model.horizons)):
        state.checked[k] = max(state.checked[k], filed - ring)
        while state.checked[k] < filed:
            slot = state.checked[k] % ring
            ago = now - state.due[slot, k, 0]
            if ago < -NEAR_STEPS * step:
                break
            if ago < NEAR_STEPS * step or ago < interval < BRIDGE_STEPS * step:
                back = max(ago, 0.0) / interval
                x = recent[new, 1] + back * (recent[old, 1] - recent[new, 1])
                y = recent[new, 2] + back * (recent[old, 2] - recent[new, 2])
                z = recent[new, 3] + back * (recent[old, 3] - recent[new, 3])
                _check(state, model, slot, k, complex(x, y), complex(z))
            state.checked[k] += 1
    if platform.fixes[0] >= SETTLED:
        slot = filed % ring
        for k in range(len(model.horizons)):
            steps = model.horizons[k]
            state.due[slot, k, 0] = now + steps * step
            state.due[slot, k, 1] = bound(state, model, k, steps)
            line = straight_on(platform, steps)
            level = extrapolate(platform.level, model.level, steps)
            height = extrapolate(platform.height, model.height, steps)
            for plane in range(2):
                own, share = height if plane else level, line_share(state.line_fit, plane)
                state.pending[slot, k, plane, 0] = own + share * (line[plane] - own)
                state.pending[slot, k, plane, 1] = (1 - share) * state.correction[k, plane]
        state.filed[0] += 1


@kernel
def _check(state: Forecaster, model: Model, slot: int, k: int, point: complex, z: complex) -> None:
    """A gradient step on the trust, and a quantile-tracking step on the width."""
    total = 0.0
    for plane in range(2):
        miss = (z if plane else point) - state.pending[slot, k, plane, 0]
        correction, trust = state.pending[slot, k, plane, 1], _trust(state, model, k, plane)
        left = miss - trust * correction
        total += power(left)
        mean_power = state.miss_power[k, plane]
        state.miss_power[k, plane] += _TRUST_RATE * (power(miss) + 1e-24 - mean_power)
        slope = (left * correction.conjugate()).real / state.miss_power[k, plane]
        trust += _TRUST_RATE * min(max(slope, -4.0), 4.0)  # one wild fix counts little
        state.extra_trust[k, plane] = min(max(trust, 0.0), _MOST_TRUST) - model.trust[k, plane]
    outside = 1.0 if total > state.due[slot, k, 1] ** 2 else 0.0
    width = state.extra_width[k] * math.exp(_WIDTH_RATE * (outside - (1 - COVERAGE)))
    state.extra_width[k] = min(max(width, 0.05), 100.0)  # so that it can soon come back


@kernel
def _trust(state: Forecaster, model: Model, k: int, plane: Index) -> float:
    return max(model.trust[k, plane] + state.extra_trust[k, plane], 0.0)


@kernel
def _run_network(state: Forecaster, model: Model) -> None:
    activity, features = state.activity, state.features
    level_m, height_m = describe(state.platform, features)
    for i in range(FEATURES):
        activity[i] = features[i] if abs(features[i]) > 1e-12 else 0.0
    for unit in range(HIDDEN):
        u = min(max(_dot(model.hidden, unit, activity), -1.0), 1.0)
        activity[INPUTS + unit] = u * (1.5 - 0.5 * u * u)
    frame = state.platform.level.heading[0] * min(level_m, model.largest_unit_m[0])
    height_m, output = min(height_m, model.largest_unit_m[1]), model.output
    for k in range(len(model.horizons)):
        along, across = _dot(output, 3 * k, activity), _dot(output, 3 * k + 1, activity)
        state.correction[k, 0] = frame * complex(along, across)
        state.correction[k, 1] = height_m * _dot(output, 3 * k + 2, activity)


@kernel
def _dot(weights: F32, unit: int, activity: F32) -> float:
    total = np.float32(0.0)
    for i in range(weights.shape[1]):
        total += weights[unit, i] * activity[i]
    return float(total)
