"""Tells a strong interferer's skirt from a weaker interferer.

Whatever the window, leakage only falls with the distance d from its source, and at least as fast as
1/d (a wide source through an unwindowed FFT). So a skirt is traced outward from each source,

    skirt(d + 1) = min(skirt(d), measured(d)) · d / (d + 1),

and whatever stays under it is leakage. Following the measurement down means that no window has to
be assumed: a clean spectrum has no skirt, and hides nothing.
"""

import math

from notchcast_kernels.arrays import F32, F64
from notchcast_kernels.jit import kernel
from notchcast_kernels.sensing.cells import Cells

CONTRAST = 6.0  # only a sub-channel this much weaker than a source can be its leakage
_ENOUGH_CELLS = 8  # with fewer, a source's neighbour shows too little shape to be cleared
_HEADROOM = 3.0  # the skirts of several tones add in amplitude
_LOOK_AHEAD = 6  # sub-channels
_NULL_BINS, _NULL_DEPTH = 6, 1e-4  # Hamming's skirt comes back up after a null this near
_LOBE_BINS = 4  # half of the widest window's main lobe
_UNWINDOWED = 0.1  # beyond that lobe, no window leaks over this / (bins away) of a source's level
_OVERLAP = 0.25  # of a neighbour's power, on a sub-channel's third and fourth bins
_BLOCK_CELLS = 4  # the fewest in which a flat top can be seen
_FLAT, _CLIFF = 3.0, 5.0  # ratios of power


@kernel
def trace_skirts(cells: Cells, strongest: int, weak_too: bool, noise: float, skirt: F64) -> None:
    """Raise `skirt` to the most power that leakage explains in each cell."""
    for step in (1, -1):
        _trace(cells, strongest, step, weak_too, noise, skirt)


@kernel
def _trace(cells: Cells, channel: int, step: int, weak_too: bool, noise: float, skirt: F64) -> None:
    """Go once round the band, as an FFT's leakage does, from the strongest sub-channel.

    With `weak_too`, whatever stands clear of the skirt takes over as its source.
    """
    energy, count, channel_power = cells.energy, cells.finite, cells.channel_power
    per_channel, channels = cells.per_channel[0], channel_power.size
    source, summit, reach, distance = channel_power[channel], 0.0, 0.0, 0.5
    bins_away = 0.0  # from the last cell that could be a source
    nearest = 0.0 if per_channel >= _ENOUGH_CELLS else _HEADROOM
    for _ in range(channels):
        outshone = source > CONTRAST * channel_power[channel]
        onward = _least_onward(channel_power, channel, step, per_channel, distance)
        first = channel * per_channel + (0 if step > 0 else per_channel - 1)
        for offset in range(per_channel):
            cell = first + step * offset
            bins = max(count[cell], 1.0)
            power, level = energy[cell] / bins, reach / distance
            if outshone and distance > nearest:
                likely = min(level, onward / distance**3) if distance > _HEADROOM else level
                if bins_away >= _LOBE_BINS:
                    likely = min(likely, max(summit, source) * _UNWINDOWED / bins_away)
                skirt[cell] = max(skirt[cell], _HEADROOM * likely)
            if outshone and weak_too and power > 2 * _HEADROOM * (level + noise):
                outshone = False
            bins_away = bins_away + bins if outshone else 0.0
            if not outshone and power > level:
                source = channel_power[channel] if weak_too else source
                summit, reach, distance = power, power / 2, 0.5
                continue
            if count[cell]:
                # What the skirt may be here, had the noise happened to cancel part of it.
                most = max(power - noise, 0) + noise / bins + 2 * math.sqrt(power * noise / bins)
                if (distance + 0.5) * bins <= _NULL_BINS:
                    most = max(most, _NULL_DEPTH * summit)
                reach = min(reach, most * distance)
            distance += 1
        channel = channel + step if 0 <= channel + step < channels else channels - 1 - channel


@kernel
def _least_onward(power: F64, channel: int, step: int, per_channel: int, distance: float) -> float:
    """The least power·d³ further out. A far skirt has no cliff: it falls no faster than 1/d³."""
    least = math.inf
    for ahead in range(1, min(_LOOK_AHEAD + 1, power.size)):
        index = channel + step * ahead
        further = power[index - power.size if index >= power.size else index]
        least = min(least, further * (distance + (ahead + 0.5) * per_channel) ** 3)
    return least


@kernel
def power_less_leakage(cells: Cells, channel: int, noise: float, skirt: F64) -> float:
    """A sub-channel's mean power with the skirts taken off, down to the noise level at most."""
    energy, count, per_channel = cells.energy, cells.finite, cells.per_channel[0]
    total = 0.0
    for cell in range(channel * per_channel, (channel + 1) * per_channel):
        rest = energy[cell] - skirt[cell] * count[cell]
        total += max(rest, min(energy[cell], noise * count[cell]))
    return total / cells.channel_count[channel]


@kernel
def block_power(cells: Cells, channel: int) -> float:
    """The inner mean of a sub-channel that is flat right up to a cliff at its border, else 0.

    No skirt has that shape: one that is steep across a border is still steep inside it.
    """
    energy, count, per_channel = cells.energy, cells.finite, cells.per_channel[0]
    if per_channel < _BLOCK_CELLS:
        return 0.0
    first, used = channel * per_channel, per_channel * cells.channel_power.size
    last = first + per_channel - 1
    total = cells.channel_power[channel] * cells.channel_count[channel]
    bins = cells.channel_count[channel] - count[first] - count[last]
    inner = (total - energy[first] - energy[last]) / max(bins, 1.0)
    for edge, beyond in ((first, (first or used) - 1), (last, last + 1 if last + 1 < used else 0)):
        inside, outside = energy[edge] / count[edge], energy[beyond] / count[beyond]
        rises = inside < _FLAT * inner and outside > _CLIFF * max(inside, inner)
        falls = inner < _FLAT * inside and outside * _CLIFF < min(inside, inner)
        if rises or falls:
            return inner
    return 0.0


@kernel
def is_overlapped(cells: Cells, spectrum: F32, channel: int) -> bool:
    """Does a strong neighbour go on past the border, further than a main lobe would carry it?"""
    power, per_channel = cells.channel_power, cells.per_channel[0]
    start = int(cells.edges[channel * per_channel])
    stop = int(cells.edges[(channel + 1) * per_channel])
    for neighbour, inside in ((channel - 1, start + 2), (channel + 1, stop - 4)):
        if 0 <= neighbour < power.size and stop - start >= 2 * _LOBE_BINS:
            border, source = (spectrum[inside] + spectrum[inside + 1]) / 2, power[neighbour]
            stands_out = min(source, 2 * border) > CONTRAST * power[channel]
            if stands_out and border > _OVERLAP * source:
                return True
    return False
