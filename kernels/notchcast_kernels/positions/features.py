"""What the network sees: recent increments in the heading's frame, in units of their own size.

A flight looks the same wherever it is, whichever way it points and however rough it is, so every
manoeuvre in a training track teaches something about all the others. The bare factors here only
bring each feature to about ±1; a trained model depends on them, so a change needs a new version.
"""

import math

import numpy as np

from notchcast_kernels.arrays import F64
from notchcast_kernels.jit import kernel
from notchcast_kernels.positions.imm import BLEND, MODES, Index, power
from notchcast_kernels.positions.platform import TREND_FIXES, Platform, row

LAGS = 12  # increments; they must fit in the platform's MEMORY
VECTORS = LAGS + 2  # each is along, across, up; the last two are the filter's
_PAIRS = 5  # each is a change of speed and a turn
_CONTEXT = 3 * VECTORS + 2 * _PAIRS
FEATURES = _CONTEXT + 2 * (MODES - 1) + 10
MIRROR = np.array([1.0, -1.0, 1.0] * VECTORS + [1.0, -1.0] * _PAIRS + [1.0] * (FEATURES - _CONTEXT))
"""Multiplies features into those of the mirror-image flight."""


@kernel
def describe(platform: Platform, out: F64) -> tuple[float, float]:
    """Fill `out`. Returns the horizontal and the vertical unit, in metres."""
    level, height, recent = platform.level, platform.height, platform.recent
    onto_heading, newest = level.heading[0].conjugate(), row(platform, np.int64(0))
    velocity, climb = level.mean[BLEND, 1], height.mean[BLEND, 1].real
    level_power, height_power, weight = 0.0, 0.0, 0.2
    for lag in range(LAGS):
        new, old = row(platform, lag), row(platform, lag + 1)
        change, rise, steps = 0j, 0.0, 1.0
        if new != old:
            steps = (recent[new, 0] - recent[old, 0]) / platform.step[0]
            rate = 1.0 / max(steps, 1.0)
            moved = complex(recent[new, 1] - recent[old, 1], recent[new, 2] - recent[old, 2])
            change = (moved - steps * velocity) * rate
            rise = (recent[new, 3] - recent[old, 3] - steps * climb) * rate
        _put(out, lag, change * onto_heading, rise)
        if lag < 2:
            out[_CONTEXT + lag] = min(steps, 3.0) - 1.0
        level_power += weight * power(change)
        height_power += weight * rise * rise
        weight *= 0.8
    offset = complex(recent[newest, 1], recent[newest, 2]) - level.mean[BLEND, 0]
    lift = recent[newest, 3] - height.mean[BLEND, 0].real
    _put(out, np.int64(LAGS), offset * onto_heading, lift)
    _put(out, np.int64(LAGS + 1), level.mean[BLEND, 2] * onto_heading, height.mean[BLEND, 2].real)

    least = 4e-4 * (platform.miss_m[0] ** 2 + level_power) + 1e-12
    level_m = math.sqrt(level_power + 0.1 * platform.miss_m[0] ** 2 + least)
    height_m = math.sqrt(height_power + least)
    for vector in range(VECTORS):
        for axis in range(3):
            value = out[3 * vector + axis] * (1.0 / (level_m if axis < 2 else height_m))
            out[3 * vector + axis] = min(max(value, -5.0), 5.0)
    _add_turns(platform, out, level_m)
    _add_context(platform, out, level_m, height_m)
    return level_m, height_m


@kernel
def _add_turns(platform: Platform, out: F64, level_m: float) -> None:
    """The latest speeds and turns, and their trends, which show a circle or a holding pattern."""
    speed, at = math.sqrt(power(platform.level.mean[BLEND, 1])), 3 * VECTORS
    usual = platform.trends[0].real
    for lag in range(_PAIRS - len(TREND_FIXES)):
        new = speed + level_m * complex(out[3 * lag], out[3 * lag + 1])
        old = speed + level_m * complex(out[3 * lag + 3], out[3 * lag + 4])
        size = math.sqrt(power(new))
        faster = 6 * (size - usual) / (size + usual + 1e-9)
        turn = 5 * (new * old.conjugate()).imag / (size * math.sqrt(power(old)) + 1e-18)
        out[at], out[at + 1] = faster / math.sqrt(1 + faster**2), turn / math.sqrt(1 + turn**2)
        at += 2
    for trend in platform.trends:
        change = complex(trend.real - speed, 3 * speed * trend.imag)
        change *= 2 / (math.sqrt(power(change)) + 2 * level_m)
        out[at], out[at + 1] = change.real, change.imag
        at += 2


@kernel
def _add_context(platform: Platform, out: F64, level_m: float, height_m: float) -> None:
    """Sizes, as shares between 0 and 1, and what the filters believe."""
    speed = math.sqrt(power(platform.level.mean[BLEND, 1]))
    climb, miss_m = platform.height.mean[BLEND, 1].real, platform.miss_m[0]
    out[_CONTEXT + 2] = level_m / (level_m + 0.2 * speed)
    out[_CONTEXT + 3] = level_m / (level_m + miss_m)
    out[_CONTEXT + 4] = height_m / (height_m + level_m)
    out[_CONTEXT + 5] = climb / (abs(climb) + 2 * height_m)
    for lag in range(4):  # near 0 where a recorder has drawn a straight line between its fixes
        bend = abs(out[3 * lag] - out[3 * lag + 3]) + abs(out[3 * lag + 1] - out[3 * lag + 4])
        out[_CONTEXT + 6 + lag] = bend / (bend + 0.05)
    for mode in range(1, MODES):
        out[_CONTEXT + 8 + 2 * mode] = platform.level.chance[mode]
        out[_CONTEXT + 9 + 2 * mode] = platform.height.chance[mode]


@kernel
def _put(out: F64, vector: Index, level: complex, up: float) -> None:
    out[3 * vector], out[3 * vector + 1], out[3 * vector + 2] = level.real, level.imag, up
