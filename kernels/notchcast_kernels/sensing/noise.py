"""Tracks the noise level, the gain common to the whole floor, as the lowest cluster over time.

It falls at once and follows a slow drift. It takes a step up at once if the interferers rise with
it, as they do with the receiver's gain. Otherwise the rise must last, and be small or undo a level
that was seen only briefly. What is left is a barrage.
"""

import math
from typing import NamedTuple

import numpy as np

from notchcast_kernels.arrays import F64, I64
from notchcast_kernels.jit import kernel
from notchcast_kernels.sensing.cluster import SAME_LEVEL, lowest_cluster, reach

LARGEST_RISE = 12.0  # 10 dB and its scatter: more, over a level that is established, is a barrage
LASTING_PULSES = 200  # longer than most bursts
CLEAR_CONTRAST = 10.0  # of the strongest sub-channel over the floor
_RECENT_PULSES = 32  # enough floors for a low quantile
_ESTABLISHED_PULSES = 32  # a level seen for fewer is given up after as many again
_DRIFT_PULSES = 128  # the level's memory, and the longest dip
_CONTRAST_PULSES = 6  # needed before and after a step, to compare the two
_CONTRAST_TOLERANCE = math.log(1.6)  # 2 dB, for an interferer's own fading
_AT_LEVEL, _RAISED = 0, 1


class Noise(NamedTuple):
    level: F64  # mean noise power per bin, in the passband
    pulses: I64  # seen at that level; 0 before there is one
    bins: I64  # the spectrum length that it holds for
    before_dip: F64  # the established level from which it lately fell, or 0
    floors: F64  # ring of the latest pulses' floors
    floors_seen: I64
    hidden: I64  # pulses for which the recent floor has been above the level
    confirmed: I64  # 1 once something has stood clear of it
    lifted: I64  # 1 if it has since taken a rise that only lasting vouches for
    contrast: F64  # mean ln(strongest / floor) with the floor at the level, and since it rose
    contrast_pulses: I64


def new_noise() -> Noise:
    return Noise(
        level=np.zeros(1),
        pulses=np.zeros(1, np.int64),
        bins=np.zeros(1, np.int64),
        before_dip=np.zeros(1),
        floors=np.zeros(_RECENT_PULSES),
        floors_seen=np.zeros(1, np.int64),
        hidden=np.zeros(1, np.int64),
        confirmed=np.zeros(1, np.int64),
        lifted=np.zeros(1, np.int64),
        contrast=np.zeros(2),
        contrast_pulses=np.zeros(2, np.int64),
    )


@kernel
def rescale(noise: Noise, factor: float) -> None:
    noise.level[0] *= factor
    noise.before_dip[0] *= factor
    for i in range(_RECENT_PULSES):
        noise.floors[i] *= factor


@kernel
def track(noise: Noise, floor: float, variance: float, strongest: float) -> bool:
    """Learn from one pulse's floor, its relative variance and the strongest sub-channel's power.

    Returns whether the level fell by a step.
    """
    noise.floors[noise.floors_seen[0] % _RECENT_PULSES] = floor
    noise.floors_seen[0] += 1
    size = min(noise.floors_seen[0], _RECENT_PULSES)
    recent, members = lowest_cluster(noise.floors, size, variance)
    level, ratio = noise.level[0], reach(variance / members)
    hidden = recent > level * ratio and noise.pulses[0] >= _RECENT_PULSES * variance
    raised, fell = floor > level * reach(variance), recent * ratio < level
    glimpsed = not raised and floor * reach(variance) < recent  # so the rise is only a long burst
    noise.hidden[0] = hidden * max(noise.hidden[0] + 1 - glimpsed * _RECENT_PULSES, 1)
    noise.contrast_pulses[_RAISED] *= raised or hidden
    if strongest > CLEAR_CONTRAST * floor > 0:
        _note_contrast(noise, math.log(strongest / floor), raised)
    gain_rose = raised and _gain_rose(noise, floor / level)
    if gain_rose or (hidden and _has_lasted(noise, recent)):
        noise.lifted[0] = not gain_rose and not _is_brief(noise, recent)
        noise.level[0], noise.pulses[0] = recent if hidden else floor, _ESTABLISHED_PULSES
        noise.floors_seen[0] = noise.hidden[0] = noise.contrast_pulses[_RAISED] = 0
    elif not hidden:
        if fell:
            if noise.pulses[0] >= _ESTABLISHED_PULSES:
                noise.before_dip[0] = level
            noise.pulses[0] = noise.lifted[0] = 0
        noise.pulses[0] = max(noise.pulses[0] + (not raised), 1)
        noise.before_dip[0] *= noise.pulses[0] < _DRIFT_PULSES
        noise.level[0] += (recent - level) / min(noise.pulses[0], _DRIFT_PULSES)
        if noise.level[0] < 1e-100:  # on its way to an exact zero, through the denormals
            noise.level[0] = 0.0
    return fell


@kernel
def _is_brief(noise: Noise, recent: float) -> bool:
    """Does the level stand only on the first pulses, or on a dip that has now ended?"""
    return noise.pulses[0] < _ESTABLISHED_PULSES or recent < SAME_LEVEL * noise.before_dip[0]


@kernel
def _has_lasted(noise: Noise, recent: float) -> bool:
    if _is_brief(noise, recent):
        return noise.hidden[0] >= _ESTABLISHED_PULSES
    return noise.hidden[0] >= LASTING_PULSES and recent < LARGEST_RISE * noise.level[0]


@kernel
def _note_contrast(noise: Noise, contrast: float, raised: bool) -> None:
    side = _RAISED if raised else _AT_LEVEL
    noise.contrast_pulses[side] += 1
    memory = noise.contrast_pulses[side]
    noise.contrast[side] += (contrast - noise.contrast[side]) / (
        memory if raised else min(memory, _DRIFT_PULSES)
    )


@kernel
def _gain_rose(noise: Noise, rise: float) -> bool:
    """A barrage takes its whole rise off the contrast; a change of gain takes nothing.

    Interferers differ, so the fewer the pulses, the closer the match must be.
    """
    pulses = min(noise.contrast_pulses[_AT_LEVEL], noise.contrast_pulses[_RAISED])
    change = abs(noise.contrast[_RAISED] - noise.contrast[_AT_LEVEL])
    tolerance = min(_CONTRAST_TOLERANCE, math.log(rise) / 3) * min(pulses / _RECENT_PULSES, 1.0)
    return pulses >= _CONTRAST_PULSES and change < tolerance


@kernel
def state(noise: Noise, level: float) -> None:
    """Take a level on trust. Tracking goes on from it."""
    noise.level[0], noise.pulses[0], noise.confirmed[0] = level, _DRIFT_PULSES, 1
    noise.floors_seen[0] = noise.hidden[0] = noise.lifted[0] = noise.before_dip[0] = 0
