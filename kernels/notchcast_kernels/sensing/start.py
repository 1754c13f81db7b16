"""Meets the first spectrum, or one of another length. That is rare, so it is plain NumPy."""

import numpy as np

from notchcast_kernels.arrays import F32, F64
from notchcast_kernels.sensing import cells, learning, noise, shape, spike
from notchcast_kernels.sensing.cluster import SAME_LEVEL
from notchcast_kernels.sensing.detector import TRACKED, Detector

_UNLUCKY_SIGMAS = 4.5  # of ln(power): noise alone falls further in about one reading of 10,000


def start(detector: Detector, spectrum: F32, noise_power: float, given: F64 | None) -> None:
    """Ready a view of a detector for `spectrum`. `given` is the user's own measure of the floor."""
    cells.lay_out(detector.cells, spectrum.size)
    used = detector.cells.per_channel[0] * detector.busy.size
    detector.stated[0] = noise_power != TRACKED
    tracked, resized = detector.noise, detector.noise.bins[0] != spectrum.size
    is_new = detector.shape.cells[0] != used
    if given is not None:
        _take_given(detector, given, used)
    elif not resized and not is_new:
        return  # a restored state, which lacked only the layout
    if resized:
        detector.spike.mean[:] = detector.spike.excess[:] = detector.spike.pulses[:] = 0
    cells.measure(detector.cells, spectrum, detector.spike.excess)
    if not detector.cells.peak[0]:
        return  # a blanked receiver says nothing about its noise
    if given is not None:
        seen = learning.band_floor(detector)[0] if resized else tracked.level[0]
    elif is_new:
        seen = _first_shape(detector, spectrum, used, noise_power)
    else:
        seen = learning.band_floor(detector)[0]
    if resized and tracked.pulses[0] and tracked.bins[0]:
        _change_bins(tracked, spectrum.size / tracked.bins[0], seen)
    # A level from before there was a shape may be that of any part of the floor.
    lowest = seen * np.quantile(detector.shape.background[:used], 0.05) / SAME_LEVEL
    if not tracked.pulses[0] or (is_new and given is None and lowest < tracked.level[0] < seen):
        tracked.level[0], tracked.floors_seen[0], tracked.hidden[0] = seen, 0, 0
    if resized and given is None and not is_new and seen > 0:
        detector.shape.pulses[:] *= min(tracked.bins[0] / spectrum.size, 1)  # of the new length
        spike.follow(detector.spike, spectrum, seen, detector.shape.floor[used // 2])
    tracked.bins[0] = spectrum.size


def _first_shape(detector: Detector, spectrum: F32, used: int, noise_power: float) -> float:
    """Take one spectrum for the background, and return its level."""
    form, energy, finite = detector.shape, detector.cells.energy, detector.cells.finite
    known = np.flatnonzero(finite[:used])
    least = detector.cells.peak[0] / shape.RANGE
    form.cells[0], form.pulses[:], form.dissent[:] = used, 1, 0
    stated = detector.stated[0]

    def fit(level: float, is_passband: bool = False) -> float:
        power = np.interp(np.arange(used), known, energy[known] / finite[known])
        ratio = np.maximum(power, least) / max(level, least / shape.RANGE)
        if stated:
            ratio[ratio > noise.LARGEST_RISE] = 1  # an emitter, which hides the floor
        if is_passband and detector.scatter.pulses[0]:
            _lift_unlucky(detector, ratio.reshape(detector.busy.size, -1))
        form.background[:used] = form.rival[:used] = ratio.clip(1 / shape.RANGE, shape.RANGE)
        return level * learning.fit(detector)

    level = fit(float(noise_power if stated else least * shape.RANGE**0.5))
    spike.follow(detector.spike, spectrum, level, min(form.floor[used // 2], 1.0))
    cells.measure(detector.cells, spectrum, detector.spike.excess)
    return fit(level, is_passband=True)


def _lift_unlucky(detector: Detector, ratios: F64) -> None:
    """Raise to the level each sub-channel's row that the known scatter may have put below it.

    Left low, it would read busy for a dozen pulses. At first, a cautious scatter prevents that.
    """
    variance = detector.scatter.bin_variance[0] * len(ratios) / detector.cells.bins[0]
    means = ratios.mean(axis=1, keepdims=True)
    unlucky = (means < 1) & (means > np.exp(-_UNLUCKY_SIGMAS * variance**0.5))
    np.divide(ratios, means, out=ratios, where=unlucky)


def _take_given(detector: Detector, given: F64, used: int) -> None:
    """Average it over each cell. Its level counts as stated once, unless one is already known."""
    form, edges = detector.shape, detector.cells.edges[: used + 1] / detector.cells.bins[0]
    borders = np.union1d(edges, np.arange(given.size) / given.size)
    pieces = given[((borders[:-1] + borders[1:]) / 2 * given.size).astype(int)] * np.diff(borders)
    power = np.add.reduceat(pieces, np.searchsorted(borders, edges[:-1])) / np.diff(edges)
    level = float(np.median(given[given.size // 4 : given.size - given.size // 4]))
    floor = (power / level).clip(1 / shape.RANGE, shape.RANGE)
    form.cells[0], form.pulses[:], detector.spike.excess[:] = used, shape.MEMORY_PULSES, 0
    form.background[:used], form.floor[:used], form.weight[:used] = floor, floor, 1 / floor
    form.channel_floor[:] = floor.reshape(form.pulses.size, -1).mean(axis=1)
    form.channel_least[:] = floor.reshape(form.pulses.size, -1).min(axis=1)
    if not detector.noise.pulses[0]:
        noise.state(detector.noise, level)


def _change_bins(tracked: noise.Noise, ratio: float, seen: float) -> None:
    """An FFT of another length scales its noise by 1, by the ratio of lengths or by the inverse."""
    if seen > 0 and tracked.level[0] > 0:
        scales = np.array([1, ratio, 1 / ratio])
        misfit = np.abs(np.log(seen) - np.log(tracked.level[0] * scales))
        if misfit.min() < np.log(SAME_LEVEL):
            noise.rescale(tracked, scales[misfit.argmin()])
