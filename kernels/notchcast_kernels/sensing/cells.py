"""One pulse's spectrum, reduced to the mean power of each sub-channel and of a few cells in each.

Bin i of n lies at −B/2 + i·B/n, as after `fftshift`, so sub-channel m starts at bin ⌈m·n/M⌉.
"""

from typing import NamedTuple

import numpy as np

from notchcast_kernels.arrays import F32, F64, I64, U64
from notchcast_kernels.jit import is_finite, kernel


class Cells(NamedTuple):
    """Rewritten from each spectrum."""

    bins: I64  # the spectrum length that `edges` was laid out for
    per_channel: I64  # cells in use in each sub-channel
    edges: U64  # the first bin of each cell; unsigned, which spares each index a sign check
    energy: F64  # summed over each cell's finite bins
    finite: F64  # and how many those are
    channel_power: F64  # mean over each sub-channel's finite bins; 0 if there are none
    channel_count: F64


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
    )


@kernel
def measure(cells: Cells, spectrum: F32, spike: F64) -> bool:
    """Fill `cells`, less the share `spike` of the bins around DC. False if a bin is negative."""
    edges, energy, count = cells.edges, cells.energy, cells.finite
    power, channel_count = cells.channel_power, cells.channel_count
    per_channel = cells.per_channel[0]
    for channel in range(power.size):
        channel_energy = channel_bins = 0.0
        for cell in range(channel * per_channel, (channel + 1) * per_channel):
            total, bins = 0.0, float(edges[cell + 1] - edges[cell])
            for i in range(edges[cell], edges[cell + 1]):
                total += np.float64(spectrum[i])
            if not is_finite(total):
                total, bins = _sum_finite(spectrum, edges[cell], edges[cell + 1])
            energy[cell], count[cell] = total, bins
            channel_energy += total
            channel_bins += bins
        power[channel] = channel_energy / max(channel_bins, 1.0)
        channel_count[channel] = channel_bins
    if spike[spike.size // 2]:
        _take_off_spike(cells, spectrum, spike)
    return not has_negative(spectrum)


@kernel
def has_negative(spectrum: F32) -> bool:
    """No power is. Minus infinity is only a missing bin."""
    negative = False
    for i in range(spectrum.size):
        negative |= (spectrum[i] < 0) & (spectrum[i] > -np.inf)
    return negative


@kernel
def _take_off_spike(cells: Cells, spectrum: F32, spike: F64) -> None:
    per_channel, channels = cells.per_channel[0], cells.channel_power.size
    cell = per_channel * channels // 2
    for i in range(spike.size):
        place = spectrum.size // 2 - spike.size // 2 + i
        while place < np.int64(cells.edges[cell]):
            cell -= 1
        while place >= np.int64(cells.edges[cell + 1]):
            cell += 1
        excess = min(spike[i] * spectrum[place], cells.energy[cell])
        if excess > 0 and is_finite(spectrum[place]):
            cells.energy[cell] -= excess
            channel = cell // per_channel
            rest = cells.channel_power[channel] - excess / cells.channel_count[channel]
            cells.channel_power[channel] = max(rest, 0.0)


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
    cells.bins[0], cells.per_channel[0] = bins, per_channel
