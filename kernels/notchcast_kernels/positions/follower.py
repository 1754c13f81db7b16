"""Follows one platform through raw fixes: stale repeats, glitches, gaps and an uneven clock."""

import math
from typing import NamedTuple

import numpy as np

from notchcast_kernels.arrays import C128, F64, I64
from notchcast_kernels.jit import kernel
from notchcast_kernels.positions.imm import (
    BLEND,
    Imm,
    Index,
    new_imm,
    power,
    restart,
    stretch,
    update,
)

USED, RESTART, REPEAT, STOP, GLITCH = range(5)  # what became of a fix
MEMORY = 16  # fixes kept; a power of two
SETTLED = 5  # fixes after a restart, before which errors say little
TREND_FIXES = (10, 40)
GAP_STEPS = 30.0  # after a longer silence the motion is found afresh
STALE_STEPS = 5.5  # a position repeated for longer is taken as a stop
_GLITCH_RUN = 2  # one more wild fix in a row is a real jump
_JUMP_TRAVELS, _JUMP_MISSES = 8.0, 12.0
_TILT = 0.05  # 300 km from the origin, a climb alone moves x and y by this share of it
_STEP_RATE = 0.125


class Follower(NamedTuple):
    level: Imm
    height: Imm
    own_step: bool  # measure the step, where no training track has set it
    step: F64  # (1,) the usual time between fixes
    fixes: I64  # (1,) used since the restart
    glitches: I64  # (1,) in a row
    stopped: I64  # (1,) 1 while forecasts stay at the last fix
    miss_m: F64  # (1,) the mean distance of a fix from where it was expected
    finest_m: F64  # (1,) the shortest horizontal move of late, other than none
    trends: C128  # for each of TREND_FIXES: the mean speed + j × the mean turn
    recent: F64  # (MEMORY, 4) a ring of time, x, y, z


def new_follower(step: float | None) -> Follower:
    return Follower(
        level=new_imm(axes=2),
        height=new_imm(axes=1),
        own_step=step is None,
        step=np.full(1, step or 1.0),
        fixes=np.zeros(1, np.int64),
        glitches=np.zeros(1, np.int64),
        stopped=np.zeros(1, np.int64),
        miss_m=np.zeros(1),
        finest_m=np.full(1, 1e12),
        trends=np.zeros(len(TREND_FIXES), complex),
        recent=np.zeros((MEMORY, 4)),
    )


@kernel
def row(follower: Follower, age: Index) -> int:
    """Where `recent` has the fix `age` before the newest, or the oldest if there are fewer."""
    return int(max(follower.fixes[0] - 1 - age, 0)) & (MEMORY - 1)


@kernel
def steps_since_fix(follower: Follower, time: float) -> float:
    return (time - follower.recent[(follower.fixes[0] - 1) & (MEMORY - 1), 0]) / follower.step[0]


@kernel
def follow(
    follower: Follower, level: F64, height: F64, time: float, point: complex, z: float
) -> int:
    """Take one fix, with the tunings of both planes. Returns what became of it."""
    fixes, steps = follower.fixes[0], steps_since_fix(follower, time)
    fate = _judge(follower, steps, point, z) if fixes else RESTART
    if fate == USED:
        if follower.own_step and steps != 1.0:
            steps = _measure_step(follower, steps)
        heading = follower.level.heading[0]
        update(follower.level, level, point, steps, fixes)
        update(follower.height, height, complex(z), steps, fixes)
        _follow_trends(follower, heading, steps)
    elif fate == RESTART:
        kept = 0.0 if _had_stopped(follower, steps, point) else 1.0
        restart(follower.level, point, kept * follower.level.mean[BLEND, 1])
        restart(follower.height, complex(z), kept * follower.height.mean[BLEND, 1])
        fixes = 0
    else:
        follower.stopped[0] |= fate == STOP
        return fate
    recent, newest = follower.recent, fixes & (MEMORY - 1)
    recent[newest, 0], recent[newest, 3] = time, z
    recent[newest, 1], recent[newest, 2] = point.real, point.imag
    follower.fixes[0], follower.glitches[0], follower.stopped[0] = fixes + 1, 0, 0
    return fate


@kernel
def _judge(follower: Follower, steps: float, point: complex, z: float) -> int:
    fixes, recent, mean = follower.fixes[0], follower.recent, follower.level.mean
    velocity, climb = mean[BLEND, 1], follower.height.mean[BLEND, 1].real
    last, speed = (fixes - 1) & (MEMORY - 1), math.sqrt(power(velocity))
    moved_m = math.sqrt(power(point - complex(recent[last, 1], recent[last, 2])))
    tilted_m = _TILT * abs(z - recent[last, 3])
    if moved_m <= min(tilted_m, _TILT * speed * steps):
        same = tilted_m == 0
        if same and fixes == 1 and speed == 0 and climb == 0:
            return REPEAT
        if _is_under_way(follower, speed) or (same and follower.own_step):
            return REPEAT if steps < STALE_STEPS else STOP
    elif moved_m > tilted_m:
        follower.finest_m[0] = min(1.002 * follower.finest_m[0] + 1e-9, moved_m)
    if _had_stopped(follower, steps, point):
        return RESTART
    if follower.own_step and fixes <= 2:  # the step is no more than a guess
        return USED if fixes == 1 or 1 / GAP_STEPS < steps < GAP_STEPS else RESTART
    if steps > GAP_STEPS or (3 <= fixes < MEMORY and _began_with_a_glitch(follower, point, z)):
        return RESTART

    drop = z - follower.height.mean[BLEND, 0].real - steps * climb
    miss_m = math.sqrt(power(point - mean[BLEND, 0] - steps * velocity) + drop * drop)
    reach_m = _JUMP_TRAVELS * (speed + abs(climb)) + _JUMP_MISSES * follower.miss_m[0]
    if fixes >= SETTLED and miss_m > reach_m * max(steps, 1.0):
        follower.glitches[0] += 1
        return GLITCH if follower.glitches[0] <= _GLITCH_RUN else RESTART
    if fixes >= 2:
        rate = max(0.05, 1.0 / (fixes - (2 if follower.own_step else 1)))
        follower.miss_m[0] += rate * (miss_m - follower.miss_m[0])
    return USED


@kernel
def _is_under_way(follower: Follower, speed: float) -> bool:
    """A slow platform repeats coarse coordinates, and a braking one may have come to rest."""
    if speed <= 1.5 * math.sqrt(power(follower.level.mean[BLEND, 2])):
        return False
    steady = follower.fixes[0] >= SETTLED and follower.trends[0].real > 0.7 * speed
    return speed > 1.5 * follower.finest_m[0] or (steady and speed > 1.5 * follower.miss_m[0])


@kernel
def _had_stopped(follower: Follower, steps: float, point: complex) -> bool:
    """Whether a stop was real. If the reports were only stale, the platform has flown on."""
    moved, flown = point - follower.level.mean[BLEND, 0], steps * follower.level.mean[BLEND, 1]
    return follower.stopped[0] == 1 and power(moved) < 0.1 * power(flown)


@kernel
def _began_with_a_glitch(follower: Follower, point: complex, z: float) -> bool:
    """Nothing can judge the first fixes, but a wild one leaves misses far larger than any move."""
    recent, moved = follower.recent, 0.0
    for index in range(follower.fixes[0] - 2, follower.fixes[0]):
        moved += power(point - complex(recent[index, 1], recent[index, 2]))
        moved += (z - recent[index, 3]) ** 2
    return 0 < _JUMP_MISSES * math.sqrt(moved) < follower.miss_m[0]


@kernel
def _measure_step(follower: Follower, steps: float) -> float:
    """Move the step towards the latest interval, which is returned in the new steps."""
    ratio = 1.0 + max(_STEP_RATE, 1.0 / follower.fixes[0]) * (steps - 1.0)
    follower.step[0] *= ratio
    if follower.fixes[0] > 1:  # until then the velocity is unknown in any unit
        stretch(follower.level, ratio)
        stretch(follower.height, ratio)
    return steps / ratio


@kernel
def _follow_trends(follower: Follower, old_heading: complex, steps: float) -> None:
    speed = math.sqrt(power(follower.level.mean[BLEND, 1]))
    turn = (follower.level.heading[0] * old_heading.conjugate()).imag / max(steps, 1.0)
    for trend in range(len(TREND_FIXES)):
        rate = 1.0 / min(TREND_FIXES[trend], follower.fixes[0])
        follower.trends[trend] += rate * (
            complex(speed + 1e-30, turn + 1e-30) - follower.trends[trend]
        )
