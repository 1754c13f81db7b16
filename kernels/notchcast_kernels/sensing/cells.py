"""One pulse's spectrum, reduced to the mean power of each sub-channel and of a few cells in each.

Bin i of n lies at −B/2 + i·B/n, as after `fftshift`, so sub-channel m starts at bin ⌈m·n/M⌉.
"""

from typing import NamedTuple

import numpy as np

from notchcast_kernels.arrays import F32, F64, I64, U64
from notchcast_kernels.jit import is_finite, kernel

_USUAL_BINS = 8  # in a cell, as from 64 a sub-channel


class Cells(NamedTuple):
    """Rewritten from each spectrum."""

    bins: I64  # the spectrum length that `edges` was laid out for, or −1
    per_channel: I64  # cells in use in each sub-channel
    edges: U64  # the first bin of each cell; unsigned, which spares each index a sign check
    energy: F64  # summed over each cell's finite bins
    finite: F64  # and how many those are
    channel_power: F64  # mean over each sub-channel's finite bins; 0 if there are none
    channel_count: F64
    missing: I64  # bins that are not finite
    peak: F64  # the greatest `channel_power`


def new_cells(channels: int) -> Cells:
    cells = channels * max(8, 64 // channels)  # enough to show a skirt's shape, and the floor
    return Cells(
        bins=np.full(1, -1, np.int64),
        per_channel=np.zeros(1, np.int64),
        edges=np.zeros(cells + 1, np.uint64),
        energy=np.zeros(cells),
        finite=np.zeros(cells),
        channel_power=np.zeros(channels),
        channel_count=np.zeros(channels),
        missing=np.zeros(1, np.int64),
        peak=np.zeros(1),
    )


@kernel
def run(index: int, length: int) -> range:
    """One of many runs of equal length. Unsigned indices spare a sign check, and so vectorise."""
    return range(np.uint64(index * length), np.uint64((index + 1) * length))


@kernel
def part(index: int, parts: int, size: int) -> range:
    """One of so many nearly equal `parts` of `size`, and never empty."""
    first = int((index * size + 0.5) / parts)  # far quicker than a whole number's division
    stop = max(int(((index + 1) * size + 0.5) / parts), first + 1)
    return range(np.uint64(first), np.uint64(stop))


@kernel
def measure(cells: Cells, spectrum: F32, spike: F64) -> bool:
    """Fill `cells`, less the share `spike` of the bins around DC. False if a bin is negative."""
    energy, power, per_channel = cells.energy, cells.channel_power, cells.per_channel[0]
    if not is_finite(_sum_cells(cells, spectrum)) or cells.missing[0]:
        _count_finite(cells, spectrum)
    if spike[spike.size // 2]:
        _take_off_spike(cells, spectrum, spike)
    peak = 0.0
    for channel in range(power.size):
        total = 0.0
        for cell in run(channel, per_channel):
            total += energy[cell]
        power[channel] = total / max(cells.channel_count[channel], 1.0)
        peak = max(peak, power[channel])
    cells.peak[0] = peak
    return not has_negative(spectrum)


@kernel
def _sum_cells(cells: Cells, spectrum: F32) -> float:
    """Fill `energy`, and return its sum."""
    edges, energy, band = cells.edges, cells.energy, 0.0
    if spectrum.size == _USUAL_BINS * energy.size:  # a known length lets cells share instructions
        for cell in range(energy.size):
            energy[cell] = total = _sum(spectrum, _USUAL_BINS * cell, _USUAL_BINS)
            band += total
    else:
        for cell in range(cells.per_channel[0] * cells.channel_power.size):
            energy[cell] = total = _sum(spectrum, edges[cell], edges[cell + 1] - edges[cell])
            band += total
    return band


@kernel
def _sum(spectrum: F32, first: int, bins: int) -> float:
    total = 0.0
    for i in range(bins):
        total += np.float64(spectrum[first + i])
    return total


@kernel
def has_negative(spectrum: F32) -> bool:
    """No power is. Minus infinity is only a missing bin."""
    negative = False
    for i in range(spectrum.size):
        negative |= (spectrum[i] < 0) & (spectrum[i] > -np.inf)
    return negative


@kernel
def _take_off_spike(cells: Cells, spectrum: F32, spike: F64) -> None:
    cell = cells.per_channel[0] * cells.channel_power.size // 2
    for i in range(spike.size):
        place = spectrum.size // 2 - spike.size // 2 + i
        while place < np.int64(cells.edges[cell]):
            cell -= 1
        while place >= np.int64(cells.edges[cell + 1]):
            cell += 1
        excess = min(spike[i] * spectrum[place], cells.energy[cell])
        if excess > 0 and is_finite(spectrum[place]):
            cells.energy[cell] -= excess


@kernel
def _count_finite(cells: Cells, spectrum: F32) -> None:
    """Leave out the bins that are not. While none is missing, the counts stay as they are."""
    edges, energy, missing = cells.edges, cells.energy, spectrum.size
    for channel in range(cells.channel_count.size):
        count = 0.0
        for cell in run(channel, cells.per_channel[0]):
            first, stop = edges[cell], edges[cell + np.uint64(1)]
            cells.finite[cell] = stop - first
            if not is_finite(energy[cell]):
                energy[cell], cells.finite[cell] = _sum_finite(spectrum, first, stop)
            count += cells.finite[cell]
        cells.channel_count[channel] = count
        missing -= int(count)
    cells.missing[0] = missing


@kernel
def _sum_finite(spectrum: F32, start: int, stop: int) -> tuple[float, float]:
    total = bins = 0.0
    for i in range(start, stop):
        if is_finite(spectrum[i]):
            total += np.float64(spectrum[i])
            bins += 1
    return total, bins


def lay_out(cells: Cells, bins: int) -> None:
    channels = cells.channel_power.size
    per_channel = min(cells.energy.size, bins) // channels
    used = channels * per_channel
    cells.edges[: used + 1] = (np.arange(used + 1) * bins + used - 1) // used
    cells.bins[0], cells.per_channel[0], cells.missing[0] = bins, per_channel, bins
