"""Tracks the noise level as the lowest cluster of power, first over the band and then over time.

The estimate falls at once and follows a slow drift. It takes a step up only when the interferers
rise with the floor, as they do when the receiver's gain changes and do not under a barrage.
"""

import math
from typing import NamedTuple

import numpy as np

from notchcast_kernels.arrays import F64, I64
from notchcast_kernels.jit import kernel
from notchcast_kernels.sensing.cells import Cells

_BLOCKS = 32  # the band is searched for its floor in this many, or half for few bins
_RECENT_PULSES = 32  # enough floors for a low quantile; the search costs its square
_LOWEST_SHARE = 0.15  # less of the band, or of the time, is a filter's edge or a dropout
_DRIFT_PULSES = 128  # the level's memory: it averages out scatter, and follows a drift
_SAME_LEVEL = 1.41  # levels within 1.5 dB are never told apart
_CLEAR_CONTRAST = 10.0  # of the strongest sub-channel over the floor
_CONTRAST_PULSES = 16  # needed before and after a step, to compare the two
_CONTRAST_TOLERANCE = math.log(1.6)  # 2 dB, for an interferer's own fading
_AT_LEVEL, _RAISED = 0, 1


class Noise(NamedTuple):
    level: F64  # mean noise power per bin
    pulses: I64  # behind that level; 0 before there is one
    bins: I64  # the spectrum length that it holds for
    floors: F64  # ring of the latest pulses' floors
    floors_seen: I64
    hidden: I64  # 1 while the recent floor is above the level
    confirmed: I64
    contrast: F64  # mean ln(strongest / floor) with the floor at the level, and since it rose
    contrast_pulses: I64


def new_noise() -> Noise:
    return Noise(
        level=np.zeros(1),
        pulses=np.zeros(1, np.int64),
        bins=np.zeros(1, np.int64),
        floors=np.zeros(_RECENT_PULSES),
        floors_seen=np.zeros(1, np.int64),
        hidden=np.zeros(1, np.int64),
        confirmed=np.zeros(1, np.int64),
        contrast=np.zeros(2),
        contrast_pulses=np.zeros(2, np.int64),
    )


def new_blocks() -> F64:
    """Scratch for `band_floor`."""
    return np.zeros(_BLOCKS)


@kernel
def _reach(variance: float) -> float:
    """The ratio to its mean that a power of this relative variance passes once in 200 times."""
    return max(1 + 2.5 * math.sqrt(variance) + 2 * variance, _SAME_LEVEL)


@kernel
def _quantile(values: F64, size: int, rank: int) -> float:
    """The value with `rank` others below it."""
    found = 0.0
    for i in range(size):
        below = 0
        for j in range(size):
            below += values[j] < values[i]
        if below <= rank:
            found = max(found, values[i])
    return found


@kernel
def _lowest_cluster(values: F64, size: int, variance: float) -> tuple[float, int]:
    """Its mean and size: from a low quantile, move to the mean of what is in reach until still."""
    reach = _reach(variance)
    unluckiest = _quantile(values, size, int(max(_LOWEST_SHARE * size - 0.5, 0)))
    mean, members = unluckiest * (1 + 4 * variance), 0
    for _ in range(size):
        total, count = 0.0, 0
        for i in range(size):
            if mean <= values[i] * reach**2 and values[i] <= mean * reach:
                total += values[i]
                count += 1
        if count in (0, members):
            break
        mean, members = total / count, count
    return mean, members


@kernel
def band_floor(cells: Cells, bin_variance: float, blocks: F64) -> tuple[float, float]:
    """This pulse's floor, and its relative variance. Some bin must be finite."""
    energy, count = cells.energy, cells.finite
    used = cells.per_channel[0] * cells.channel_power.size
    wanted = min(used, _BLOCKS if cells.bins[0] >= 8 * _BLOCKS else _BLOCKS // 2)
    size = 0 * wanted  # a literal would compile the search twice
    for block in range(wanted):
        total = bins = 0.0
        for cell in range(block * used // wanted, (block + 1) * used // wanted):
            total += energy[cell]
            bins += count[cell]
        if bins:
            blocks[size] = total / bins
            size += 1
    variance = min(bin_variance * wanted / cells.bins[0], 1.0)
    floor, _ = _lowest_cluster(blocks, size, variance)
    return floor, variance / max(1, _LOWEST_SHARE * size)


@kernel
def change_bins(noise: Noise, bins: int, floor: float) -> None:
    """An FFT of another length scales its noise by 1, by the ratio of lengths or by the inverse."""
    if noise.pulses[0] == 0:
        noise.level[0] = floor
    else:
        ratio, rise = bins / noise.bins[0], floor / noise.level[0]
        for scale in (ratio, 1 / ratio):
            if abs(np.log(rise / scale)) < min(math.log(_SAME_LEVEL), abs(np.log(rise))):
                noise.level[0] *= scale
                for i in range(_RECENT_PULSES):
                    noise.floors[i] *= scale
    noise.bins[0] = bins


@kernel
def track(noise: Noise, floor: float, variance: float, strongest: float) -> None:
    """Learn from one pulse's floor, that floor's relative variance, and its strongest power."""
    noise.floors[noise.floors_seen[0] % _RECENT_PULSES] = floor
    noise.floors_seen[0] += 1
    size = min(noise.floors_seen[0], _RECENT_PULSES)
    recent, members = _lowest_cluster(noise.floors, size, variance)
    level, reach = noise.level[0], _reach(variance / members)
    noise.hidden[0] = recent > level * reach and noise.pulses[0] >= _RECENT_PULSES * variance
    raised = floor > level * _reach(variance)
    if strongest > _CLEAR_CONTRAST * floor > 0:
        _note_contrast(noise, math.log(strongest / floor), raised)
    if not noise.hidden[0]:
        noise.contrast_pulses[_RAISED] *= raised
        noise.pulses[0] = 1 if recent * reach < level else noise.pulses[0] + 1
        noise.level[0] += (recent - level) / min(noise.pulses[0], _DRIFT_PULSES)
        if noise.level[0] < 1e-100:  # on its way to an exact zero, through the denormals
            noise.level[0] = 0.0
    elif _gain_rose(noise, recent / level):
        noise.level[0], noise.pulses[0], noise.hidden[0] = recent, _RECENT_PULSES, 0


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
    """A barrage takes its whole rise off the contrast; a change of gain takes nothing."""
    if min(noise.contrast_pulses[_AT_LEVEL], noise.contrast_pulses[_RAISED]) < _CONTRAST_PULSES:
        return False
    change = abs(noise.contrast[_RAISED] - noise.contrast[_AT_LEVEL])
    return change < min(_CONTRAST_TOLERANCE, math.log(rise) / 3)


@kernel
def state(noise: Noise, level: float, bins: int) -> None:
    """Take a level on trust. Tracking goes on from it."""
    noise.level[0], noise.bins[0], noise.pulses[0] = level, bins, _DRIFT_PULSES
    noise.floors_seen[0] = noise.hidden[0] = 0
    noise.confirmed[0] = 1


@kernel
def confirm(noise: Noise, strongest: float) -> bool:
    """Has anything yet stood clear of the level? Until then it could be that of a barrage."""
    noise.confirmed[0] |= strongest > _CLEAR_CONTRAST * noise.level[0]
    return noise.confirmed[0] == 1
