"""The energy detector: busy when power over the floor, less leakage, passes a threshold."""

import math
from typing import NamedTuple

import numpy as np

from notchcast_kernels.arrays import F32, F64, I8, I64
from notchcast_kernels.jit import kernel
from notchcast_kernels.sensing import flags, leakage, noise, scatter
from notchcast_kernels.sensing.cells import Cells, measure, new_cells, run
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
    quiet: Scratch[F64]  # each sub-channel's power over its floor, or 0 if it is busy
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
    peak, missing = cells.peak[0], cells.missing[0]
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
    found = _doubts(detector) | flags.MISSING_BINS * (missing > 0)
    found |= flags.NO_POWER * (peak == 0 and missing < spectrum.size)
    _set_limits(detector, level)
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
def _set_limits(detector: Detector, level: float) -> None:
    form, variances, limits = detector.shape, detector.variances, detector.limits
    scatter.fill_variances(detector.scatter, detector.cells, form.channel_least, variances)
    alike, limit = (-1.0, -1.0), 0.0
    for channel in range(limits.size):
        variance, pulses = variances[channel], form.pulses[channel]
        if variance != alike[0] or pulses != alike[1]:  # most are as their neighbour
            youth = 3 * variance / (pulses + 2)  # the shape's and level's own scatter
            ratio = threshold(detector.thresholds, variance + youth) * (1 + 4 * variance * youth)
            alike, limit = (variance, pulses), level * max(ratio, detector.margin)
        limits[channel] = limit


@kernel
def _compare(detector: Detector, level: float, rounding: float) -> tuple[int, float]:
    """Set every sub-channel. Returns the strongest busy one, and the weakest busy power."""
    cells, form, per_channel = detector.cells, detector.shape, detector.cells.per_channel[0]
    strongest, most, weakest = 0, 0.0, math.inf
    for channel in range(detector.busy.size):
        seen = expected = 0.0
        for cell in run(channel, per_channel):
            seen += form.weight[cell] * cells.energy[cell]
            expected += form.weight[cell] * form.floor[cell] * cells.finite[cell]
        power = cells.channel_power[channel]
        if seen > detector.limits[channel] * expected and power > rounding:
            detector.busy[channel], detector.quiet[channel] = 1, 0.0
            weakest = min(weakest, power)
            if power > most:
                strongest, most = channel, power
        else:
            detector.busy[channel] = 0 if cells.channel_count[channel] else -1
            detector.quiet[channel] = seen / max(level * expected, 1e-300)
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
    cells, form, explained = detector.cells, detector.shape, detector.leakage
    for cell in range(explained.energy.size):
        explained.energy[cell], explained.noise[cell] = 0.0, level * form.floor[cell]
    for channel in range(detector.busy.size):
        explained.channel_noise[channel] = level * form.channel_floor[channel]
        explained.doubted[channel] = _may_be_leakage(detector, channel, strongest)
        if explained.doubted[channel]:
            leakage.add_lobes(explained, cells, spectrum, channel)
    cleared, left = _clear_explained(detector, level)
    if left:  # the lobes are quick to find, and often enough
        leakage.add_skirts(explained, cells, strongest, left)
        cleared += _clear_explained(detector, level)[0]
    return flags.LEAKAGE if cleared else 0


@kernel
def _may_be_leakage(detector: Detector, channel: int, strongest: int) -> bool:
    power, floor = detector.cells.channel_power, detector.shape.channel_floor
    return (
        detector.busy[channel] == 1
        and power[channel] * leakage.CONTRAST < power[strongest]
        and leakage.block_power(detector.cells, channel)
        <= detector.limits[channel] * floor[channel]
    )


@kernel
def _clear_explained(detector: Detector, level: float) -> tuple[int, int]:
    """Returns how many doubted sub-channels it cleared, and how many are left."""
    explained, cleared, left = detector.leakage, 0, 0
    for channel in range(detector.busy.size):
        if explained.doubted[channel]:
            reading = leakage.reading(explained, detector.cells, channel, detector.shape.weight)
            if reading * level <= detector.limits[channel]:
                detector.busy[channel] = explained.doubted[channel] = 0
                cleared += 1
            else:
                left += 1
    return cleared, left
