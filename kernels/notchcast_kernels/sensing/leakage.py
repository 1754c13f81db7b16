"""Tells a strong interferer's leakage from a weaker interferer.

A window spreads power in two ways, and each has a bound that the flank of a real signal breaks.
The main lobe and the first sidelobes reach a few bins over a border, and fall as 1/d⁶.
The skirt goes all the way round the band. At d bins from a source of energy E it is

    share · E / (π·d)²,   share ≤ 1,

where 1 is an unwindowed FFT. The share is the most that the spectrum has room for, on the way out
from the source and some way beyond. So no window is assumed, and a clean spectrum hides nothing.
"""

import math
from typing import NamedTuple

import numpy as np

from notchcast_kernels.arrays import F32, F64, I8
from notchcast_kernels.jit import is_finite, kernel
from notchcast_kernels.sensing.cells import Cells, run
from notchcast_kernels.state import Fixed, Scratch

CONTRAST = 6.0  # only a sub-channel this much weaker than a source can be its leakage
_ENOUGH_CELLS = 8  # with fewer, a sub-channel shows too little shape of its own
_BLOCK_CELLS = 4  # the fewest in which a flat top can be seen
_FLAT, _CLIFF = 3.0, 5.0  # ratios of power: within a flat top's scatter, and beyond it

_LOBE_BINS, _MAIN_LOBE_BINS = 16, 3  # past the first, 1/d⁶ is 70 dB down and the skirt rules
_BORDER_SLACK, _MAIN_LOBE_SLACK = 50.0, 10.0  # the single bins of a noise-like source scatter

_HEADROOM = 3.0  # the skirts of several tones add in amplitude, and cancel too
_DIP = 0.003  # a skirt may come back up after a fall to this share, but not after a cliff
_LOOK_AHEAD = 4  # sub-channels in which a skirt must go on, since a signal's flank ends
_NULL_BINS, _NULL_DEPTH = 4, 1e-4  # Hamming's skirt comes back up after a null this near
_UNSEEN = 0.2  # of the noise level: a skirt or a rise that may hide in it
_TWO_SIDES = 20.0  # a full skirt leaves 1/9 of its peak in the bin behind; twice that, for noise
_FALLING = 0.9  # under 1, so that a flat neighbour does not pass for a skirt

# 1/x² is within 25% of a sum of four exponentials, so four running sums carry the skirts of any
# number of sources.
_TERMS = 4


class Leakage(NamedTuple):
    doubted: Scratch[I8]  # the busy sub-channels that may hold only leakage
    energy: Scratch[F64]  # the most that it explains in each of their cells
    noise: Scratch[F64]  # the floor in each cell
    channel_noise: Scratch[F64]
    sums: Scratch[F64]  # the terms of the skirt that arrives at a border
    weights: Fixed[F64]  # of each term, for a source half a cell behind that border
    decay: Fixed[F64]  # row k: of each term over k cells
    lobe: Fixed[F64]  # from 1 bin away: above the usual windows' main lobe and first sidelobes


def new_leakage(cells: Cells) -> Leakage:
    rates = 2 / 8.0 ** np.arange(_TERMS)
    offsets = np.arange((_LOOK_AHEAD + 1) * cells.energy.size // cells.channel_power.size + 1)
    return Leakage(
        doubted=np.zeros(cells.channel_power.size, np.int8),
        energy=np.zeros_like(cells.energy),
        noise=np.zeros_like(cells.energy),
        channel_noise=np.zeros_like(cells.channel_power),
        sums=np.zeros(_TERMS),
        weights=math.log(8) * rates**2 * np.exp(-rates / 2) / math.pi**2,
        decay=np.exp(-np.outer(offsets, rates).clip(max=100)),
        lobe=np.r_[2.0, 0.5, 0.05, 0.01, 0.3 / np.arange(4, 2 * _LOBE_BINS) ** 6.0],
    )


@kernel
def _wrap(index: int, size: int) -> int:
    return index + size if index < 0 else index - size if index >= size else index


@kernel
def add_lobes(leakage: Leakage, cells: Cells, spectrum: F32, channel: int) -> None:
    """Explain the bins of a sub-channel that lie beside a much stronger one."""
    power, per_channel, edges = cells.channel_power, cells.per_channel[0], cells.edges
    reach = min(_LOBE_BINS, spectrum.size // power.size)
    for step in (1, -1):
        neighbour = power[_wrap(channel - step, power.size)]
        if per_channel < _ENOUGH_CELLS or neighbour <= CONTRAST * power[channel]:
            continue
        cell = channel * per_channel + (0 if step > 0 else per_channel - 1)
        inside = np.int64(edges[cell + (step < 0)]).item() - (step < 0)
        outside, share = _wrap(inside - step, spectrum.size), 1.0
        # A lobe is unbroken across the border.
        room = spectrum[inside] + spectrum[inside + step]
        room = min(room, 2 * min(spectrum[outside], spectrum[outside - step]))
        for i in range(reach):
            lobe, place = 0.0, np.uint64(inside + step * i)
            for j in range(reach):
                lobe += spectrum[np.uint64(outside - step * j)] * leakage.lobe[np.uint64(i + j)]
            if i == 0:
                share = min(1.0, _BORDER_SLACK * room / lobe)
            lobe *= share * (_MAIN_LOBE_SLACK if i < _MAIN_LOBE_BINS else 1.0)
            if not edges[cell] <= place < edges[cell + 1]:
                cell += step
            if is_finite(lobe + spectrum[place]):
                leakage.energy[cell] += min(lobe, spectrum[place])


@kernel
def add_skirts(leakage: Leakage, cells: Cells, strongest: int, doubted: int) -> None:
    """Go round the band each way from the strongest sub-channel, past all that are `doubted`."""
    per_channel, power = cells.per_channel[0], cells.channel_power
    detailed, cell_bins = per_channel >= _ENOUGH_CELLS, cells.bins[0] / (per_channel * power.size)
    for step in (1, -1):
        for term in range(_TERMS):
            leakage.sums[term] = 0.0
        channel, left, away = strongest, doubted, 0  # sub-channels from the latest source
        while left:
            first = channel * per_channel + (0 if step > 0 else per_channel - 1)
            noise = leakage.channel_noise[channel]
            share = _share_within(leakage, cells, channel, first, step, cell_bins)
            left -= leakage.doubted[channel]
            is_wanted = leakage.doubted[channel] > 0 and power[channel] > noise
            if is_wanted and (detailed or _falls(power, channel, step, away, noise)):
                most = min(share, _share_onward(leakage, cells, channel, step, cell_bins))
                for offset in range(per_channel):
                    cell = np.uint64(first + step * offset)
                    leakage.energy[cell] += _HEADROOM * most * _skirt(leakage, offset)
            # In few bins, each step of a skirt could pass for the source of the next.
            is_source = detailed or power[channel] * CONTRAST > power[strongest]
            away, gain = 1 if is_source else away + 1, is_source / cell_bins
            if per_channel == 1 and is_source:  # one bin shows no shape, but a skirt has two sides
                behind = power[_wrap(channel - step, power.size)] + noise
                gain *= min(_TWO_SIDES * behind / power[channel], 1.0)
            kept = min(share * min(per_channel, _HEADROOM), 1.0) if share > _DIP else share
            _carry(leakage, cells, first, step, kept, gain, noise)
            channel = _wrap(channel + step, power.size)


@kernel
def _carry(
    leakage: Leakage, cells: Cells, first: int, step: int, kept: float, gain: float, noise: float
) -> None:
    """Take the share `kept` of the skirt over a sub-channel, and add `gain` times its own."""
    sums, decay, per_channel = leakage.sums, leakage.decay, np.uint64(cells.per_channel[0])
    a = b = c = d = 0.0
    for offset in range(cells.per_channel[0]):
        energy = cells.energy[np.uint64(first + step * offset)]
        a, b = a * decay[1, 0] + energy, b * decay[1, 1] + energy
        c, d = c * decay[1, 2] + energy, d * decay[1, 3] + energy
    for term in range(_TERMS):
        own = gain * leakage.weights[term] * (a, b, c, d)[term] + 1e-9 * noise  # never denormal
        sums[term] = sums[term] * kept * decay[per_channel, term] + own


@kernel
def _skirt(leakage: Leakage, offset: int) -> float:
    """The most energy `offset` cells past a border, and the least in the cell before that one.

    The two differ because a source may lie anywhere in its own cell.
    """
    total = 0.0
    for term in range(_TERMS):
        total += leakage.sums[term] * leakage.decay[np.uint64(offset), term]
    return total


@kernel
def _share_within(
    leakage: Leakage, cells: Cells, channel: int, first: int, step: int, cell_bins: float
) -> float:
    """The share of the arriving skirt that every cell of a sub-channel has room for."""
    energy, power, per_channel = cells.energy, cells.channel_power, cells.per_channel[0]
    share, highest, scatter = 1.0, _skirt(leakage, 1), 2 * math.sqrt(cell_bins)
    for offset in range(per_channel):
        cell = first + step * offset
        noise = leakage.noise[np.uint64(cell)]
        if highest <= noise * scatter:  # as it is in most cells, far from any source
            continue
        room = max(energy[np.uint64(cell)] - noise * cell_bins, 0.0) + noise * scatter
        if (offset + 1) * cell_bins <= _NULL_BINS:
            null = _NULL_DEPTH * power[_wrap(channel - step, power.size)] * per_channel * cell_bins
            room = max(room, min(energy[_wrap(cell + 2 * step, per_channel * power.size)], null))
        least = _skirt(leakage, offset + 1)
        if share * least > room and cells.finite[np.uint64(cell)]:
            share = room / least
    return share


@kernel
def _share_onward(
    leakage: Leakage, cells: Cells, channel: int, step: int, cell_bins: float
) -> float:
    """The share that the next sub-channels have room for. Unlike a flank, a skirt has no end."""
    power, per_channel = cells.channel_power, cells.per_channel[0]
    share, dip = 1.0, _HEADROOM if per_channel >= _ENOUGH_CELLS else 1.0
    for ahead in range(1, min(_LOOK_AHEAD + 1, power.size)):
        further = _wrap(channel + step * ahead, power.size)
        noise = leakage.channel_noise[further]
        room = (dip * max(power[further] - noise, 0.0) + _UNSEEN * noise) * cell_bins
        least = _skirt(leakage, ahead * per_channel + (per_channel + 1) // 2)
        if share * least > room and cells.channel_count[further]:
            share = room / least
    return share


@kernel
def _falls(power: F64, channel: int, step: int, away: int, noise: float) -> bool:
    """Near its source a skirt is steep, so each sub-channel is weaker than the one before."""
    for _ in range(away, min(_LOOK_AHEAD + 1, (power.size - 1) // 2)):
        further = _wrap(channel + step, power.size)
        if power[further] > _FALLING * power[channel] + _UNSEEN * noise:
            return False
        channel = further
    return True


@kernel
def reading(leakage: Leakage, cells: Cells, channel: int, weight: F64) -> float:
    """A sub-channel's power over its floor, with the leakage taken off down to that floor."""
    energy, per_channel = cells.energy, cells.per_channel[0]
    total = expected = 0.0
    for cell in run(channel, per_channel):
        noise = leakage.noise[cell] * cells.finite[cell]
        total += weight[cell] * max(energy[cell] - leakage.energy[cell], min(energy[cell], noise))
        expected += weight[cell] * noise
    return total / expected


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
    for edge, beyond in ((first, _wrap(first - 1, used)), (last, _wrap(last + 1, used))):
        inside, outside = energy[edge] / count[edge], energy[beyond] / count[beyond]
        rises = inside < _FLAT * inner and outside > _CLIFF * max(inside, inner)
        falls = inner < _FLAT * inside and outside * _CLIFF < min(inside, inner)
        if rises or falls:
            return inner
    return 0.0
