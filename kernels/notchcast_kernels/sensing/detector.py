"""The energy detector: busy when power over the floor, less leakage, passes a threshold."""

import math
from typing import NamedTuple

import numpy as np

from notchcast_kernels.arrays import F32, F64, I8, I64
from notchcast_kernels.jit import kernel
from notchcast_kernels.sensing import flags, leakage, noise, scatter
from notchcast_kernels.sensing.cells import Cells, measure, new_cells
from notchcast_kernels.sensing.decibels import Decibels, new_decibels
from notchcast_kernels.sensing.shape import RANGE, ROLLED_OFF, Shape, new_shape
from notchcast_kernels.sensing.spike import Spike, new_spike
from notchcast_kernels.sensing.thresholds import threshold
from notchcast_kernels.state import Fixed, Scratch

UNREAD = -1  # in place of flags: the spectrum is no power, or it needs a `start`
TRACKED = -1.0  # in place of a noise level

_GAIN_STEP = 2.0  # beyond the scatter of a level that the controller measures
_BLOCKS = 32  # the band is searched for its floor in this many, or half for few bins


class Detector(NamedTuple):
    noise: noise.Noise
    shape: Shape
    shape_pulses: I64
    checksum: F64  # of the latest spectrum, to tell when it is sent again
    spike: Spike
    scatter: scatter.Scatter
    decibels: Decibels
    in_decibels: I64
    stated: Scratch[I64]  # 1 if the latest noise level was given, not tracked
    contradicted: I64  # 1 if the floor then lay far below it
    busy: Scratch[I8]
    cells: Scratch[Cells]
    quiet: Scratch[
        F64
    ]  # each sub-channel's power over its floor, or 0 if that passes the threshold
    variances: Scratch[F64]  # of those readings
    limits: Scratch[F64]  # and their thresholds
    leakage: leakage.Leakage
    blocks: Scratch[F64]
    thresholds: Fixed[F64]
    margin: Fixed[float]
    shape_given: Fixed[bool]


def new_detector(
    channels: int, thresholds: F64, margin: float, averages: float | None, shape_given: bool
) -> Detector:
    """`thresholds` is a table from that module. No threshold is below the ratio `margin`."""
    cells = new_cells(channels)
    return Detector(
        noise=noise.new_noise(),
        shape=new_shape(cells),
        shape_pulses=np.zeros(1, np.int64),
        checksum=np.zeros(1),
        spike=new_spike(),
        scatter=scatter.new_scatter(channels, averages),
        decibels=new_decibels(),
        in_decibels=np.zeros(1, np.int64),
        stated=np.zeros(1, np.int64),
        contradicted=np.zeros(1, np.int64),
        busy=np.full(channels, -1, np.int8),
        cells=cells,
        quiet=np.zeros(channels),
        variances=np.ones(channels),
        limits=np.zeros(channels),
        leakage=leakage.new_leakage(cells),
        blocks=np.zeros(_BLOCKS),
        thresholds=thresholds,
        margin=margin,
        shape_given=shape_given,
    )


@kernel
def sense(detector: Detector, spectrum: F32, noise_power: float) -> int:
    """Write `busy` and return flags, or change nothing learned and return `UNREAD`."""
    cells, tracked = detector.cells, detector.noise
    if cells.bins[0] != spectrum.size or not measure(cells, spectrum, detector.spike.excess):
        return UNREAD
    peak = bins = 0.0
    for channel in range(detector.busy.size):
        peak, bins = max(peak, cells.channel_power[channel]), bins + cells.channel_count[channel]
    is_ready = tracked.bins[0] == spectrum.size and detector.shape.cells[0] > 0
    if peak > 0 and not is_ready:
        return UNREAD
    detector.stated[0] = noise_power != TRACKED
    if detector.stated[0]:
        if noise_power * _GAIN_STEP < tracked.level[0]:  # an offset may not fall with it
            detector.spike.pulses[0] = min(detector.spike.pulses[0], 1)
        noise.state(tracked, noise_power)
    elif peak > noise.CLEAR_CONTRAST * tracked.level[0]:
        tracked.confirmed[0] = 1
    level = max(tracked.level[0], peak / RANGE)
    found = _doubts(detector) | flags.MISSING_BINS * (bins < spectrum.size)
    found |= flags.NO_POWER * (peak == 0 and bins > 0)
    strongest, weakest = _compare(detector, level, peak / RANGE)
    may_leak = weakest * leakage.CONTRAST < cells.channel_power[strongest]
    if may_leak and not _is_barrage(detector, strongest):
        found |= _clear_leakage(detector, spectrum, strongest, level)
    return found


@kernel
def _doubts(detector: Detector) -> int:
    tracked = detector.noise
    untrusted = detector.contradicted[0] if detector.stated[0] else tracked.hidden[0]
    return (
        flags.NOISE_UNTRUSTED * (untrusted > 0)
        | flags.NOISE_UNCONFIRMED * (1 - tracked.confirmed[0])
        | flags.NOISE_RAISED * tracked.lifted[0]
        | flags.LOOKS_LIKE_DB * detector.in_decibels[0]
    )


@kernel
def _compare(detector: Detector, level: float, rounding: float) -> tuple[int, float]:
    """Set every sub-channel. Returns the strongest busy one, and the weakest busy power."""
    cells, form, per_channel = detector.cells, detector.shape, detector.cells.per_channel[0]
    strongest, most, weakest = 0, 0.0, math.inf
    for channel in range(detector.busy.size):
        power, bins = cells.channel_power[channel], cells.channel_count[channel]
        seen = expected = 0.0
        for offset in range(per_channel):
            cell = np.uint64(channel * per_channel + offset)
            seen += form.weight[cell] * cells.energy[cell]
            expected += form.weight[cell] * form.floor[cell] * cells.finite[cell]
        variance = scatter.variance(detector.scatter, channel, bins, form.channel_least[channel])
        youth = 3 * variance / (form.pulses[channel] + 2)  # the shape's and level's own scatter
        ratio = threshold(detector.thresholds, variance + youth) * (1 + 4 * variance * youth)
        limit = level * max(ratio, detector.margin)
        is_busy = seen > limit * expected and power > rounding
        detector.busy[channel] = is_busy if bins else -1
        detector.quiet[channel] = (
            0.0 if is_busy or not bins else seen / max(level * expected, 1e-300)
        )
        detector.variances[channel], detector.limits[channel] = variance, limit
        if is_busy:
            weakest = min(weakest, power)
            if power > most:
                strongest, most = channel, power
    return strongest, weakest


@kernel
def _is_barrage(detector: Detector, strongest: int) -> bool:
    """Is the whole passband busy, and evenly? Then a stop band that rose with it is no refuge."""
    power, floor = detector.cells.channel_power, detector.shape.channel_floor
    least = power[strongest] / (floor[strongest] * leakage.CONTRAST)
    for channel in range(floor.size):
        is_clear = detector.busy[channel] == 0 or 0 < power[channel] < least * floor[channel]
        if is_clear and floor[channel] > ROLLED_OFF:
            return False
    return True


@kernel
def _clear_leakage(detector: Detector, spectrum: F32, strongest: int, level: float) -> int:
    """Clear the sub-channels that leakage explains, and return its flag if there are any."""
    cells, form, busy, explained = detector.cells, detector.shape, detector.busy, detector.leakage
    for cell in range(explained.energy.size):
        explained.energy[cell], explained.noise[cell] = 0.0, level * form.floor[cell]
    for channel in range(busy.size):
        explained.channel_noise[channel] = level * form.channel_floor[channel]
        if busy[channel] == 1:
            leakage.add_lobes(explained, cells, spectrum, channel)
    flag, traced, channel = 0, False, 0
    while channel < busy.size:
        power, limit = cells.channel_power[channel], detector.limits[channel]
        if (
            busy[channel] == 1
            and power * leakage.CONTRAST < cells.channel_power[strongest]
            and leakage.block_power(cells, channel) <= limit * form.channel_floor[channel]
        ):
            if leakage.reading(explained, cells, channel, form.weight) * level <= limit:
                busy[channel], flag = 0, flags.LEAKAGE
            elif not traced:  # the lobes are quick to find, and often enough
                leakage.add_skirts(explained, cells, strongest)
                traced = True
                continue
        channel += 1
    return flag
