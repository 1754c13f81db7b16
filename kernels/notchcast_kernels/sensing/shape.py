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
from notchcast_kernels.sensing.cells import Cells
from notchcast_kernels.sensing.cluster import LOWEST_SHARE, reach
from notchcast_kernels.sensing.noise import LARGEST_RISE, LASTING_PULSES
from notchcast_kernels.state import Scratch

MEMORY_PULSES = 256  # the shape's own scatter then costs under 0.01 dB
ROLLED_OFF = 0.1  # below this, a floor may be the window's leakage or the converter's noise
RANGE = 1e12  # of the background, either way: further is rounding error
_FALL_PULSES, _RISE_PULSES = 4, 12  # the fewest that overrule a background with any history
_PART_VARIANCE = 0.03  # parts are widened until they scatter less, 0.75 dB
_STATED_SLACK = 1.15  # between one way to average a floor and another
_DOUBT_DB = 3.5 * 10 / math.log(10)  # per unit of relative deviation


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
    background, rival, per_channel = shape.background, shape.rival, cells.per_channel[0]
    jumped = False
    for channel in range(shape.pulses.size):
        first, pulses, dissent = (
            channel * per_channel,
            shape.pulses[channel],
            shape.dissent[channel],
        )
        seen = expected = allowed = 0.0
        for cell in range(first, first + per_channel):
            seen += cells.energy[cell] * shape.weight[cell]
            weight = cells.finite[cell] * shape.weight[cell] * level
            expected += weight * background[cell]
            allowed += weight * max(background[cell], shape.floor[cell])
        if not expected > 0:
            continue
        ratio = reach(variances[channel] * (1.5 + 1 / pulses))  # wide, or the mean would be low
        if seen * ratio * (1 + 4 * variances[channel]) < expected:
            dissent, mean = min(dissent, 0.0) - 1, rival
            share = -1 / dissent
        elif seen <= allowed * ratio:
            dissent, mean = min(dissent + LOWEST_SHARE, 0.0), background
            pulses = min(pulses + fresh, MEMORY_PULSES)
            share = fresh / pulses
        elif cells.channel_power[channel] < LARGEST_RISE * level and dissent >= 0:
            dissent, mean = dissent + 1, rival
            share = 1 / dissent
        else:
            dissent, mean, share = min(dissent + LOWEST_SHARE, 0.0), rival, 0.0
        falls = min(pulses + math.floor(_FALL_PULSES * variances[channel]), _FALL_PULSES)
        overruled = not -falls < dissent < min(_RISE_PULSES + pulses, LASTING_PULSES)
        for cell in range(first, first + per_channel):
            power = background[cell]
            if cells.finite[cell]:
                power = min(
                    max(cells.energy[cell] / (cells.finite[cell] * level), 1 / RANGE), RANGE
                )
            mean[cell] = max(mean[cell] + share * (power - mean[cell]), 1 / RANGE)
            if overruled:
                background[cell] = rival[cell]
        shape.pulses[channel] = abs(dissent) if overruled else pulses
        shape.dissent[channel] = 0.0 if overruled else dissent
        jumped |= overruled
    return jumped


@kernel
def fit(shape: Shape, cells: Cells, bin_variance: float, stated: bool) -> float:
    """Remake the floor from the background. Returns the factor that a tracked level must take."""
    used = shape.cells[0]
    cell_variance = bin_variance * used / cells.bins[0]
    passband = _take_off_emitters(shape, cell_variance)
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
def _take_off_emitters(shape: Shape, cell_variance: float) -> float:
    """Fill `floor`, and return its geometric mean over the inner band."""
    parts, used, channels = shape.parts, shape.cells[0], shape.pulses.size
    youth = 0.0
    for channel in range(channels):
        youth += 1 / (shape.pulses[channel] * channels)
    count = envelope.MOST_PARTS
    while count > 16 and cell_variance * youth * count > _PART_VARIANCE * used:
        count //= 2
    half = max(min(count, used) // 2, 1)
    for part in range(2 * half):
        first = part * used // (2 * half)
        size = max((part + 1) * used // (2 * half) - first, 1)
        total = 0.0
        for cell in range(first, first + size):
            total += shape.background[cell]
        pulses = shape.pulses[first * channels // used]
        parts.height[part] = 10 * math.log10(total / size)
        parts.doubt[part] = _DOUBT_DB * math.sqrt(cell_variance / (size * pulses))
    envelope.find_emitters(parts, half)
    inner, passband = math.ceil(envelope.INNER * half), 0.0
    for part in range(2 * half):
        outline = parts.outline[part] + parts.doubt[part] / 3  # it runs under the scatter
        outline = 10 ** (outline / 10) if parts.emitter[part] else 0.0
        first, stop, total = part * used // (2 * half), (part + 1) * used // (2 * half), 0.0
        for cell in range(first, max(stop, first + 1)):
            shape.floor[cell] = outline if outline else shape.background[cell]
            total += shape.floor[cell]
        if half - inner <= part < half + inner:
            passband += math.log(total / max(stop - first, 1))
    return math.exp(passband / (2 * inner))


@kernel
def _hold_to_stated(shape: Shape, passband: float) -> None:
    """A stated level may be the floor's mean, its middle or its top. It overrules the rest."""
    floor, used, channels = shape.floor, shape.cells[0], shape.pulses.size
    mean = top = 0.0
    for channel in range(channels):
        total = 0.0
        for cell in range(channel * used // channels, (channel + 1) * used // channels):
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
        first, mean, least = channel * per_channel, 0.0, math.inf
        variance = cell_variance / shape.pulses[channel]
        unproven = min(8 * (variance / per_channel) ** 3, 1.0)  # a few samples can fall very low
        for cell in range(first, first + per_channel):
            floor[cell] = max(floor[cell], unproven)
            mean, least = mean + floor[cell] / per_channel, min(least, floor[cell])
        for cell in range(first, first + per_channel):
            shape.weight[cell] = 1 / (floor[cell] + 8 * variance * variance * mean)
        shape.channel_floor[channel] = mean
        shape.channel_least[channel] = least + variance * mean
