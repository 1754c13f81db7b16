"""The energy detector: busy when mean power, less leakage, passes threshold · noise level."""

import math
from typing import NamedTuple

import numpy as np

from notchcast_kernels.arrays import F32, F64, I8, I64
from notchcast_kernels.jit import kernel
from notchcast_kernels.sensing import leakage, noise
from notchcast_kernels.sensing.cells import Cells, measure, new_cells
from notchcast_kernels.sensing.flags import (
    LEAKAGE,
    MISSING_BINS,
    NOISE_UNCONFIRMED,
    NOISE_UNTRUSTED,
)
from notchcast_kernels.sensing.thresholds import threshold
from notchcast_kernels.state import Fixed, Scratch

NEGATIVE_POWER = -1
TRACKED = -1.0  # in place of a noise level

_WINDOW_PENALTY = 3.0  # a window multiplies a mean's variance: Hann 1.9, Blackman–Harris 2.8
_PRIOR_PAIRS, _MEMORY_PAIRS = 12.0, 4096.0  # the start yields quickly; a receiver seldom changes
_PAIR_LAG = 16  # pulses, at most: consecutive spectra may share samples
_DYNAMIC_RANGE = 1e-12  # further below the strongest sub-channel is rounding error
_FAR_BELOW = 4.0  # a floor this far under a stated noise level contradicts it


class Detector(NamedTuple):
    noise: noise.Noise
    bin_variance: F64  # bins × the relative variance of their mean: 1 for one unwindowed FFT
    pairs: F64  # the weight behind it
    earlier: F64  # each sub-channel's power on a recent pulse; 0 if it was not quiet
    pulses: I64
    stated: Scratch[I64]  # 1 if the latest noise level was given, not tracked
    contradicted: I64  # 1 if the floor then lay far below it
    busy: Scratch[I8]
    cells: Scratch[Cells]
    quiet: Scratch[I8]  # 1 where a sub-channel is under the threshold as measured
    leakage: leakage.Leakage
    blocks: Scratch[F64]
    thresholds: Fixed[F64]
    margin: Fixed[float]
    least_variance: Fixed[float]
    most_variance: Fixed[float]


def new_detector(channels: int, thresholds: F64, margin: float, averages: float | None) -> Detector:
    """`thresholds` is a table from that module. No threshold is below the ratio `margin`."""
    most_variance = _WINDOW_PENALTY / (averages or 1)
    cells = new_cells(channels)
    return Detector(
        noise=noise.new_noise(),
        bin_variance=np.full(1, most_variance),
        pairs=np.full(1, _PRIOR_PAIRS),
        earlier=np.zeros(channels),
        pulses=np.zeros(1, np.int64),
        stated=np.zeros(1, np.int64),
        contradicted=np.zeros(1, np.int64),
        busy=np.full(channels, -1, np.int8),
        cells=cells,
        quiet=np.zeros(channels, np.int8),
        leakage=leakage.new_leakage(cells),
        blocks=noise.new_blocks(),
        thresholds=thresholds,
        margin=margin,
        least_variance=min(1 / (averages or 1e6), most_variance),  # unknown: next to no limit
        most_variance=most_variance,
    )


@kernel
def sense(detector: Detector, spectrum: F32, noise_power: float) -> int:
    """Write `busy` and return flags, or change nothing learned and return NEGATIVE_POWER."""
    cells = detector.cells
    if not measure(cells, spectrum):
        return NEGATIVE_POWER
    strongest, bins = _survey(cells)
    peak, tracked = cells.channel_power[strongest], detector.noise
    flags = MISSING_BINS if bins < spectrum.size else 0
    detector.stated[0] = noise_power != TRACKED
    if detector.stated[0]:
        noise.state(tracked, noise_power, spectrum.size)
        flags |= NOISE_UNTRUSTED * detector.contradicted[0]
    else:
        if tracked.bins[0] != spectrum.size and peak > 0:
            floor, _ = noise.band_floor(cells, detector.bin_variance[0], detector.blocks)
            noise.change_bins(tracked, spectrum.size, floor)
        flags |= NOISE_UNTRUSTED * tracked.hidden[0]
        flags |= 0 if noise.confirm(tracked, peak) else NOISE_UNCONFIRMED
    level = max(tracked.level[0], peak * _DYNAMIC_RANGE)
    if _compare(detector, level) * leakage.CONTRAST < peak:
        explained = detector.leakage
        for cell in range(explained.energy.size):
            explained.energy[cell] = 0.0
        for channel in range(detector.busy.size):
            if detector.busy[channel] == 1:
                leakage.add_lobes(explained, cells, spectrum, channel)
        for traced in (False, True):  # the lobes are quick to find, and often enough
            if traced:
                leakage.add_skirts(explained, cells, strongest, level)
            flag, in_doubt = _clear_leakage(detector, peak, level, traced)
            flags |= flag
            if not in_doubt:
                break
    return flags


@kernel
def _survey(cells: Cells) -> tuple[int, float]:
    """The strongest sub-channel, and the number of finite bins."""
    power, count = cells.channel_power, cells.channel_count
    strongest, bins = 0, 0.0
    for channel in range(power.size):
        bins += count[channel]
        if power[channel] > power[strongest]:
            strongest = channel
    return strongest, bins


@kernel
def _busy_ratio(detector: Detector, bins: float) -> float:
    """The threshold for a mean over `bins`. A young noise estimate adds a variance of its own."""
    variance = min(detector.bin_variance[0] / bins, detector.most_variance / _WINDOW_PENALTY)
    if not detector.stated[0]:
        variance *= 1 + 1 / (1 + detector.noise.pulses[0] + detector.busy.size / 4)
    return max(threshold(detector.thresholds, variance), detector.margin)


@kernel
def _compare(detector: Detector, level: float) -> float:
    """Set every sub-channel by its threshold. Returns the weakest busy power."""
    power, count = detector.cells.channel_power, detector.cells.channel_count
    busy, quiet = detector.busy, detector.quiet
    weakest, bins, limit = math.inf, 0.0, 0.0
    for channel in range(busy.size):
        if count[channel] == 0:
            busy[channel], quiet[channel] = -1, 0
            continue
        if count[channel] != bins:
            bins = count[channel]
            limit = level * _busy_ratio(detector, bins)
        busy[channel], quiet[channel] = power[channel] > limit, power[channel] <= limit
        if busy[channel]:
            weakest = min(weakest, power[channel])
    return weakest


@kernel
def _clear_leakage(detector: Detector, peak: float, level: float, traced: bool) -> tuple[int, bool]:
    """Clear what the leakage found so far explains. Returns a flag, and if skirts could do more."""
    cells, busy = detector.cells, detector.busy
    flag, bins, limit = 0, 0.0, 0.0
    for channel in range(busy.size):
        if busy[channel] != 1 or cells.channel_power[channel] * leakage.CONTRAST >= peak:
            continue
        if cells.channel_count[channel] != bins:
            bins = cells.channel_count[channel]
            limit = level * _busy_ratio(detector, bins)
        if leakage.block_power(cells, channel) > limit:
            continue
        if leakage.power_less_leakage(detector.leakage, cells, channel, level) <= limit:
            busy[channel], flag = 0, LEAKAGE
        elif not traced:
            return flag, True
    return flag, False


@kernel
def learn(detector: Detector) -> None:
    """Update the noise level and its variance from the spectrum that `sense` last took."""
    cells = detector.cells
    peak = cells.channel_power[_survey(cells)[0]]
    if peak == 0:  # a blanked receiver says nothing about its noise
        return
    _learn_variance(detector)
    floor, variance = noise.band_floor(cells, detector.bin_variance[0], detector.blocks)
    if detector.stated[0]:
        reach = max(_FAR_BELOW, 1 + 100 * variance)  # a floor from few bins scatters widely
        detector.contradicted[0] = 0 < floor * reach < detector.noise.level[0]
    else:
        noise.track(detector.noise, floor, variance, peak)


@kernel
def _learn_variance(detector: Detector) -> None:
    """Two means a, b of k samples each have E[((a − b)/(a + b))²] = 1/(2k + 1), at any level.

    That measures averaging and windowing together. A quiet sub-channel is paired with its earlier
    self or, if the same spectrum came again, with one that is clear of its window's main lobe.
    """
    power, count = detector.cells.channel_power, detector.cells.channel_count
    quiet, earlier = detector.quiet, detector.earlier
    variance, total, pairs = detector.bin_variance[0], 0.0, 0
    for channel in range(power.size):
        a, b = power[channel] * quiet[channel], earlier[channel]
        if a == b:
            b = power[channel - 2] * quiet[channel - 2] if channel >= 2 else 0.0
        if a > 0 and b > 0:
            total += ((a - b) / (a + b)) ** 2 * (2 * count[channel] + variance)
            pairs += 1
        if earlier[channel] == 0 or (detector.pulses[0] + channel) % _PAIR_LAG == 0:
            earlier[channel] = a
    detector.pulses[0] += 1
    variance += (total - pairs * variance) / (detector.pairs[0] + pairs)
    # The weight grows slowly, so that the cautious start, and what it let pass, are soon forgotten.
    detector.pairs[0] = min(detector.pairs[0] + pairs / 3, _MEMORY_PAIRS)
    detector.bin_variance[0] = min(max(variance, detector.least_variance), detector.most_variance)
