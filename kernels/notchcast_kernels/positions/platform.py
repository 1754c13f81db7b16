"""Follows one platform through raw fixes: stale repeats, glitches, gaps and an uneven clock."""

import math
from typing import NamedTuple

import numpy as np

from notchcast_kernels.arrays import C128, F64, I64
from notchcast_kernels.jit import kernel
from notchcast_kernels.positions import imm
from notchcast_kernels.positions.imm import BLEND, Imm, Index, new_imm, power
from notchcast_kernels.state import Fixed

USED, RESTART, REPEAT, STOP, GLITCH = range(5)  # the status of a fix
MEMORY = 16  # fixes kept; a power of two
SETTLED = 5  # fixes after a restart, before which errors say little
TREND_FIXES = (10, 40)  # about one manoeuvre, and a pattern of them
NO_MOVE_M = 1e12  # `finest_m` until the platform has moved
GAP_STEPS = 30.0  # after a longer silence the motion is found afresh
STALE_STEPS = 5.5  # a position repeated for longer is taken as a stop
_GLITCH_RUN = 2  # one more wild fix in a row is a real jump
_JUMP_TRAVELS, _JUMP_MISSES = 8.0, 12.0  # a glitch: far beyond both a step's travel and the noise
_TILT = 0.05  # 300 km from the origin, a climb alone moves x and y by this share of it
_STEP_RATE, _MISS_RATE = 0.125, 0.05  # of the running means: one odd fix moves them little
_FINEST_GROWTH = 1.002  # a fix, so that one tiny move is forgotten in the end
_CLEARLY = 1.5  # a speed this far above what could mimic it is real


class Platform(NamedTuple):
    level: Imm
    height: Imm
    own_step: Fixed[bool]  # measure the step, where no training track has set it
    step: F64  # (1,) the usual time between fixes
    fixes: I64  # (1,) used since the restart
    glitches: I64  # (1,) in a row
    stopped: I64  # (1,) 1 while forecasts stay at the last fix
    miss_m: F64  # (1,) the mean distance of a fix from where it was expected
    finest_m: F64  # (1,) the shortest horizontal move of late, other than none
    trends: C128  # for each of TREND_FIXES: the mean speed + j × the mean turn
    recent: F64  # (MEMORY, 4) a ring of time, x, y, z


def new_platform(step: float | None) -> Platform:
    return Platform(
        level=new_imm(axes=2),
        height=new_imm(axes=1),
        own_step=step is None,
        step=np.full(1, step or 1.0),
        fixes=np.zeros(1, np.int64),
        glitches=np.zeros(1, np.int64),
        stopped=np.zeros(1, np.int64),
        miss_m=np.zeros(1),
        finest_m=np.full(1, NO_MOVE_M),
        trends=np.zeros(len(TREND_FIXES), complex),
        recent=np.zeros((MEMORY, 4)),
    )


@kernel
def row(platform: Platform, age: Index) -> int:
    """Where `recent` has the fix `age` before the newest, or the oldest if there are fewer."""
    return int(max(platform.fixes[0] - 1 - age, 0)) & (MEMORY - 1)


@kernel
def steps_since_fix(platform: Platform, time: float) -> float:
    return (time - platform.recent[(platform.fixes[0] - 1) & (MEMORY - 1), 0]) / platform.step[0]


@kernel
def follow(
    platform: Platform, level: F64, height: F64, time: float, point: complex, z: float
) -> int:
    """Take one fix, with the tunings of both planes. Returns its status."""
    fixes, steps = platform.fixes[0], steps_since_fix(platform, time)
    status = _classify(platform, steps, point, z) if fixes else RESTART
    if status == USED:
        if platform.own_step and steps != 1.0:
            steps = _measure_step(platform, steps)
        heading = platform.level.heading[0]
        imm.update(platform.level, level, point, steps, fixes)
        imm.update(platform.height, height, complex(z), steps, fixes)
        _follow_trends(platform, heading, steps)
    elif status == RESTART:
        kept = 0.0 if _had_stopped(platform, steps, point) else 1.0
        imm.restart(platform.level, point, kept * platform.level.mean[BLEND, 1])
        imm.restart(platform.height, complex(z), kept * platform.height.mean[BLEND, 1])
        fixes = 0
    else:
        platform.stopped[0] |= status == STOP
        return status
    if imm.recover(platform.level, point) | imm.recover(platform.height, complex(z)):
        status, fixes, platform.miss_m[0] = RESTART, 0, 0.0
        for trend in range(len(TREND_FIXES)):
            platform.trends[trend] = 0j
    recent, newest = platform.recent, fixes & (MEMORY - 1)
    recent[newest, 0], recent[newest, 3] = time, z
    recent[newest, 1], recent[newest, 2] = point.real, point.imag
    platform.fixes[0], platform.glitches[0], platform.stopped[0] = fixes + 1, 0, 0
    return status


@kernel
def _classify(platform: Platform, steps: float, point: complex, z: float) -> int:
    fixes, recent, mean = platform.fixes[0], platform.recent, platform.level.mean
    velocity, climb = mean[BLEND, 1], platform.height.mean[BLEND, 1].real
    last, speed = (fixes - 1) & (MEMORY - 1), math.sqrt(power(velocity))
    moved_m = math.sqrt(power(point - complex(recent[last, 1], recent[last, 2])))
    tilted_m = _TILT * abs(z - recent[last, 3])
    if moved_m <= min(tilted_m, _TILT * speed * steps):
        same = tilted_m == 0
        if same and fixes == 1 and speed == 0 and climb == 0:
            return REPEAT
        if _is_under_way(platform, speed) or (same and platform.own_step):
            return REPEAT if steps < STALE_STEPS else STOP
    elif moved_m > tilted_m:
        platform.finest_m[0] = min(_FINEST_GROWTH * platform.finest_m[0] + 1e-9, moved_m)
    if _had_stopped(platform, steps, point):
        return RESTART
    if platform.own_step and fixes <= 2:  # the step is no more than a guess
        return USED if fixes == 1 or 1 / GAP_STEPS < steps < GAP_STEPS else RESTART
    if steps > GAP_STEPS or (3 <= fixes < MEMORY and _began_with_a_glitch(platform, point, z)):
        return RESTART

    drop = z - platform.height.mean[BLEND, 0].real - steps * climb
    miss_m = math.sqrt(power(point - mean[BLEND, 0] - steps * velocity) + drop * drop)
    reach_m = _JUMP_TRAVELS * (speed + abs(climb)) + _JUMP_MISSES * platform.miss_m[0]
    if fixes >= SETTLED and miss_m > reach_m * max(steps, 1.0):
        platform.glitches[0] += 1
        return GLITCH if platform.glitches[0] <= _GLITCH_RUN else RESTART
    if fixes >= 2:
        rate = max(_MISS_RATE, 1.0 / (fixes - (2 if platform.own_step else 1)))
        platform.miss_m[0] += rate * (miss_m - platform.miss_m[0])
    return USED


@kernel
def _is_under_way(platform: Platform, speed: float) -> bool:
    """A slow platform repeats coarse coordinates, and a braking one may have come to rest."""
    if speed <= _CLEARLY * math.sqrt(power(platform.level.mean[BLEND, 2])):
        return False
    steady = platform.fixes[0] >= SETTLED and platform.trends[0].real > 0.7 * speed
    return speed > _CLEARLY * platform.finest_m[0] or (
        steady and speed > _CLEARLY * platform.miss_m[0]
    )


@kernel
def _had_stopped(platform: Platform, steps: float, point: complex) -> bool:
    """Whether a stop was real. After stale reports, it has flown at least a third as far on."""
    moved, flown = point - platform.level.mean[BLEND, 0], steps * platform.level.mean[BLEND, 1]
    return platform.stopped[0] == 1 and power(moved) < 0.1 * power(flown)


@kernel
def _began_with_a_glitch(platform: Platform, point: complex, z: float) -> bool:
    """Nothing can judge the first fixes, but a wild one leaves misses far larger than any move."""
    recent, moved = platform.recent, 0.0
    for index in range(platform.fixes[0] - 2, platform.fixes[0]):
        moved += power(point - complex(recent[index, 1], recent[index, 2]))
        moved += (z - recent[index, 3]) ** 2
    return 0 < _JUMP_MISSES * math.sqrt(moved) < platform.miss_m[0]


@kernel
def _measure_step(platform: Platform, steps: float) -> float:
    """Move the step towards the latest interval, which is returned in the new steps."""
    ratio = 1.0 + max(_STEP_RATE, 1.0 / platform.fixes[0]) * (steps - 1.0)
    platform.step[0] *= ratio
    if platform.fixes[0] > 1:  # until then the velocity is unknown in any unit
        imm.stretch(platform.level, ratio)
        imm.stretch(platform.height, ratio)
    return steps / ratio


@kernel
def _follow_trends(platform: Platform, old_heading: complex, steps: float) -> None:
    speed = math.sqrt(power(platform.level.mean[BLEND, 1]))
    turn = (platform.level.heading[0] * old_heading.conjugate()).imag / max(steps, 1.0)
    for trend in range(len(TREND_FIXES)):
        rate = 1.0 / min(TREND_FIXES[trend], platform.fixes[0])
        platform.trends[trend] += rate * (
            complex(speed + 1e-30, turn + 1e-30) - platform.trends[trend]
        )
