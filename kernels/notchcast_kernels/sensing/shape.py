"""The floor's shape over the band, as a ratio to the noise level.

The background is what each cell holds at its quietest, steady emitters included. The shape is the
background, with the receiver's outline in place of those emitters.
"""

import math
from typing import NamedTuple

import numpy as np

from notchcast_kernels.arrays import F64, I64
from notchcast_kernels.jit import kernel
from notchcast_kernels.sensing import envelope
from notchcast_kernels.sensing.cells import Cells, part, run
from notchcast_kernels.sensing.cluster import LOWEST_SHARE, reach
from notchcast_kernels.sensing.noise import LARGEST_RISE, LASTING_PULSES
from notchcast_kernels.state import Scratch

MEMORY_PULSES = 256  # the shape's own scatter then costs under 0.01 dB
ROLLED_OFF = 0.1  # below this, a floor may be the window's leakage or the converter's noise
RANGE = 1e12  # of the background, either way: further is rounding error
_FALL_PULSES, _RISE_PULSES = 4, 12  # the fewest that overrule a background with any history
_PART_VARIANCE = 0.03  # parts are widened until they scatter less, 0.75 dB
_STATED_SLACK = 1.15  # between one way to average a floor and another
_DB = 10 / math.log(10)
_DOUBT_DB = 3.5 * _DB  # per unit of relative deviation


class Shape(NamedTuple):
    cells: I64  # how many it is laid out for; 0 before the first spectrum
    background: F64  # in each cell
    pulses: F64  # behind it, in each sub-channel
    rival: F64  # each cell's mean over the pulses that have lately disagreed with it
    dissent: F64  # how many those are, in each sub-channel; negative if they were lower
    floor: F64  # in each cell
    weight: F64  # of each cell in its sub-channel's reading
    channel_floor: F64
    channel_least: F64  # the floor of its lowest cell
    parts: Scratch[envelope.Parts]


def new_shape(cells: Cells) -> Shape:
    size, channels = cells.energy.size, cells.channel_power.size
    return Shape(
        cells=np.zeros(1, np.int64),
        background=np.ones(size),
        pulses=np.ones(channels),
        rival=np.ones(size),
        dissent=np.zeros(channels),
        floor=np.ones(size),
        weight=np.ones(size),
        channel_floor=np.ones(channels),
        channel_least=np.ones(channels),
        parts=envelope.new_parts(),
    )


@kernel
def follow(shape: Shape, cells: Cells, level: float, variances: F64, fresh: bool) -> bool:
    """Learn the background from a pulse whose floor is at `level`. Returns whether it jumped.

    A spectrum that is not `fresh` repeats the last, so it makes nothing more certain.
    """
    background, per_channel, jumped = shape.background, cells.per_channel[0], False
    for channel in range(shape.pulses.size):
        pulses, dissent, variance = (
            shape.pulses[channel],
            shape.dissent[channel],
            variances[channel],
        )
        seen = expected = allowed = 0.0
        for cell in run(channel, per_channel):
            seen += cells.energy[cell] * shape.weight[cell]
            weight = cells.finite[cell] * shape.weight[cell] * level
            expected += weight * background[cell]
            allowed += weight * max(background[cell], shape.floor[cell])
        if not expected > 0:
            continue
        ratio = reach(variance * (1.5 + 1 / pulses))  # wide, or the mean would be low
        if seen * ratio * (1 + 4 * variance) < expected:
            dissent = min(dissent, 0.0) - 1
        elif seen <= allowed * ratio:
            pulses = shape.pulses[channel] = min(pulses + fresh, MEMORY_PULSES)
            shape.dissent[channel] = min(dissent + LOWEST_SHARE, 0.0)
            _average(background, cells, channel, level, fresh / pulses)
            continue
        elif cells.channel_power[channel] < LARGEST_RISE * level and dissent >= 0:
            dissent += 1
        else:
            shape.dissent[channel] = min(dissent + LOWEST_SHARE, 0.0)
            continue
        jumped |= _dissent(shape, cells, channel, level, variance, dissent)
    return jumped


@kernel
def _average(mean: F64, cells: Cells, channel: int, level: float, share: float) -> None:
    """Move a sub-channel's `mean` toward this pulse, wherever that has bins."""
    for cell in run(channel, cells.per_channel[0]):
        power = min(max(cells.energy[cell] / (cells.finite[cell] * level), 1 / RANGE), RANGE)
        step = share * (power - mean[cell]) if cells.finite[cell] else 0.0
        mean[cell] = max(mean[cell] + step, 1 / RANGE)


@kernel
def _dissent(
    shape: Shape, cells: Cells, channel: int, level: float, variance: float, dissent: float
) -> bool:
    """Add a pulse to the rival. Returns whether that now overrules the background."""
    if abs(dissent) == 1:  # a new rival, whose missing cells must not keep an old one's values
        _copy(shape.background, shape.rival, channel, cells.per_channel[0])
    _average(shape.rival, cells, channel, level, 1 / abs(dissent))
    pulses = shape.pulses[channel]
    falls = min(pulses + math.floor(_FALL_PULSES * variance), _FALL_PULSES)
    if -falls < dissent < min(_RISE_PULSES + pulses, LASTING_PULSES):
        shape.dissent[channel] = dissent
        return False
    _copy(shape.rival, shape.background, channel, cells.per_channel[0])
    shape.pulses[channel], shape.dissent[channel] = abs(dissent), 0.0
    return True


@kernel
def _copy(source: F64, out: F64, channel: int, per_channel: int) -> None:
    for cell in run(channel, per_channel):
        out[cell] = source[cell]


@kernel
def fit(shape: Shape, cells: Cells, bin_variance: float, stated: bool) -> float:
    """Remake the floor from the background. Returns the factor that a tracked level must take."""
    used = shape.cells[0]
    cell_variance = bin_variance * used / cells.bins[0]
    passband = _take_off_emitters(shape, cell_variance, cells.bins[0])
    floor, factor = shape.floor, 1.0
    if stated:
        _hold_to_stated(shape, passband)
    else:
        factor = passband
        for cell in range(used):
            floor[cell] /= factor
            shape.background[cell] /= factor
            shape.rival[cell] /= factor
    _weigh(shape, cell_variance)
    return factor


@kernel
def _take_off_emitters(shape: Shape, cell_variance: float, bins: int) -> float:
    """Fill `floor`, and return its geometric mean over the inner band."""
    parts, used, half = shape.parts, shape.cells[0], _half_the_parts(shape, cell_variance)
    for index in range(2 * half):
        total = size = 0.0
        for cell in part(index, 2 * half, used):
            total, size = total + shape.background[cell], size + 1
        pulses = shape.pulses[int((index + 1e-6) * shape.pulses.size / (2 * half))]
        parts.height[index] = _DB * math.log(total / size)
        parts.doubt[index] = _DOUBT_DB * math.sqrt(cell_variance / (size * pulses))
    envelope.find_emitters(parts, half, bins)
    for cell in range(used):
        shape.floor[cell] = shape.background[cell]
    inner, passband = math.ceil(envelope.INNER * half), 0.0
    for index in range(2 * half):
        height = parts.height[index]
        if parts.emitter[index]:
            height = parts.outline[index] + parts.doubt[index] / 3  # it runs under the scatter
            power = math.exp(height / _DB)
            for cell in part(index, 2 * half, used):
                shape.floor[cell] = power
        passband += height if half - inner <= index < half + inner else 0.0
    return math.exp(passband / (2 * inner * _DB))


@kernel
def _half_the_parts(shape: Shape, cell_variance: float) -> int:
    youth, count, used = 0.0, envelope.MOST_PARTS, shape.cells[0]
    for channel in range(shape.pulses.size):
        youth += 1 / (shape.pulses[channel] * shape.pulses.size)
    while count > 16 and cell_variance * youth * count > _PART_VARIANCE * used:
        count //= 2
    return max(min(count, used) // 2, 1)


@kernel
def _hold_to_stated(shape: Shape, passband: float) -> None:
    """A stated level may be the floor's mean, its middle or its top. It overrules the rest."""
    floor, used, channels = shape.floor, shape.cells[0], shape.pulses.size
    mean = top = 0.0
    for channel in range(channels):
        total = 0.0
        for cell in part(channel, channels, used):
            total += floor[cell]
        mean, top = mean + total / used, max(top, total * channels / used)
    excused = _STATED_SLACK / min(mean, passband)
    for cell in range(used):
        floor[cell] = min(floor[cell] / min(top, 1.0), max(floor[cell] * excused, 1.0))


@kernel
def _weigh(shape: Shape, cell_variance: float) -> None:
    """Cells count by their ratio to the floor, but by plain power while that is poorly known."""
    floor, per_channel = shape.floor, shape.cells[0] // shape.pulses.size
    for channel in range(shape.pulses.size):
        mean, least, variance = 0.0, math.inf, cell_variance / shape.pulses[channel]
        unproven = min(8 * (variance / per_channel) ** 3, 1.0)  # a few samples can fall very low
        for cell in run(channel, per_channel):
            floor[cell] = max(floor[cell], unproven)
            mean, least = mean + floor[cell] / per_channel, min(least, floor[cell])
        for cell in run(channel, per_channel):
            shape.weight[cell] = 1 / (floor[cell] + 8 * variance * variance * mean)
        shape.channel_floor[channel] = mean
        shape.channel_least[channel] = least + variance * mean
