"""Sidelobes and smear, removed by subtracting each target's whole response.

A window would cost up to 3 dB, and could not reach the sidelobes of notches that move. So each
peak is fitted as a point, between the cells. Its exact response is subtracted, and its main lobe
alone is put back. This is the CLEAN of radio astronomy.
"""

from collections.abc import Iterable
from copy import deepcopy
from typing import NamedTuple

import numpy as np
from scipy import fft

from notchcast.receiver.canceller import Canceller
from notchcast.receiver.doppler import SlowTime
from notchcast.receiver.points import Point, PointFitter
from notchcast.receiver.spectra import Grid, power
from notchcast.receiver.survey import LOUD, Group
from notchcast_kernels.arrays import C64, F32, I64

_PEAK = 30.0  # times the noise, 15 dB: a weaker target's sidelobes are under the noise's peaks
_SETTLED = 100.0  # times the noise: a smaller correction leaves an error that is under it
_LEAST_TAKEN = 0.01  # of a target's power, by the fit at the edges; more if pulses' bands differ
_HARMLESS = 10.0  # times the noise: a ghost that is under its peaks
_CERTAIN = 0.01  # of a loud peak: until the refit without it, weaker ones may be its ghosts
_WORSE = 2.0  # a round that raises the highest peak so much is undone, and is the last
_SKEW = 8  # samples between rows: a column then spreads over the cache, and halves its FFT's time
_REFITS = 4
_ROUNDS = 12
_MOST_CANDIDATES = 1024
_NOISE_CELLS = 4096  # their median is right to 0.1 dB
_DEPTH = 1e-10  # of the strongest peak: rounding errors are no targets


class _Map(NamedTuple):
    cells: C64  # for every delay on the circle
    energy: float  # a unit target's peak
    noise: float
    peaks: I64  # rows and columns, the strongest first
    heights: F32  # their powers

    @property
    def highest(self) -> float:
        """As a target's power."""
        return float(self.heights.max(initial=0)) / self.energy**2


def clean_map(echoes: list[C64], groups: list[Group], slow_time: SlowTime, grid: Grid) -> C64:
    """From each group's echoes. A target's peak is its amplitude."""

    def mapped(cancellers: list[Canceller]) -> tuple[C64, _Map]:
        residual = np.concatenate([each.spectra for each in cancellers])
        return residual, _mapped(residual, sum(each.energy for each in cancellers), slow_time, grid)

    def without(channels: Iterable[C64]) -> list[Canceller]:
        return [
            Canceller(_without(heard, channel * group.sent), group, grid, first=False)
            for heard, group, channel in zip(echoes, groups, channels, strict=True)
        ]

    cancellers = [Canceller(*each, grid, first=True) for each in zip(echoes, groups, strict=True)]
    suspects = np.unique(np.concatenate([each.loud for each in cancellers]))
    loud, refits, moved = LOUD * len(slow_time.times) * grid.window, 0, 0.0
    if suspects.size:
        points, channels, top = _loud_points(cancellers, suspects, slow_time, grid)
        del cancellers  # reusing their memory is faster than touching more
        residual, now = mapped(cancellers := without(channels))
        least, refits = 0.0, 1
    else:
        (residual, now), points = mapped(cancellers), []
        top = float(now.heights.max(initial=0))
        least = _CERTAIN * top * (top > loud * now.noise)
    if points or len(now.peaks):
        fitter, exact = PointFitter(cancellers, slow_time, points), False
        for _ in range(_ROUNDS - refits):
            before = now, fitter, deepcopy(fitter.points)
            correction = fitter.refine(residual)
            fresh = now.heights > max(correction, least)
            added = fitter.add(now.peaks[fresh], now.heights[fresh], residual, grid.delays)
            least, moved = 0, moved + correction + added
            if refit := refits < _REFITS and moved > loud * now.noise:
                residual, now = mapped(cancellers := without(fitter.channels()))
                fitter = PointFitter(cancellers, slow_time, fitter.points)
                refits, moved = refits + 1, 0
            else:
                taken = max(correction, added) * max(fitter.ambiguity.smear**2, _LEAST_TAKEN)
                # A large correction after an exact response shows that the edges take much more.
                much = exact and correction > _SETTLED * now.noise
                exact = much or taken > _HARMLESS * now.noise
                fitter.subtract(residual, exact)
                now = _mapped(residual, now.energy, slow_time, grid, _DEPTH * top)
            if now.highest > _WORSE * before[0].highest > 0:
                now, fitter, fitter.points = before
                break
            settled = not refit and max(correction, added / _SETTLED) < _SETTLED * now.noise
            if settled and not ((added or correction > now.noise) and len(now.peaks)):
                break
        fitter.restore(now.cells)
    return now.cells[:, : grid.delays] * (1 / now.energy)


def _loud_points(
    cancellers: list[Canceller], delays: I64, slow_time: SlowTime, grid: Grid
) -> tuple[list[Point], Iterable[C64], float]:
    """Those at these delays, their channels, and the highest peak. The rest is still clutter."""
    residual = np.concatenate([each.spectra for each in cancellers])
    powers = power(slow_time.transform(fft.ifft(residual).take(delays, axis=1)))
    peaks, heights = _highest(powers, _CERTAIN * powers.max())
    peaks[:, 1] = delays[peaks[:, 1]]
    fitter = PointFitter(cancellers, slow_time)
    fitter.add(peaks, heights, residual, grid.delays)
    return fitter.points, fitter.channels(), float(powers.max())


def _mapped(
    residual: C64, energy: float, slow_time: SlowTime, grid: Grid, least_noise: float = 0
) -> _Map:
    by_pulse = np.empty((len(residual), grid.bins + _SKEW), np.complex64)[:, : grid.bins]
    by_pulse[:] = residual
    cells = slow_time.transform(fft.ifft(by_pulse, overwrite_x=True))
    return _Map(cells, energy, *_peaks(power(cells), grid, least_noise))


def _without(echoes: C64, spectra: C64) -> C64:
    return echoes - fft.ifft(spectra, overwrite_x=True)[:, : echoes.shape[1]]


def _peaks(powers: F32, grid: Grid, least_noise: float) -> tuple[float, I64, F32]:
    heard = powers[:, : max(grid.delays, _NOISE_CELLS // len(powers))].ravel()  # the gap has none
    noise = max(float(np.median(heard[:: len(heard) // _NOISE_CELLS | 1])) / np.log(2), least_noise)
    return noise, *_highest(powers, _PEAK * noise)


def _highest(powers: F32, least: float) -> tuple[I64, F32]:
    found = np.flatnonzero(powers > np.float32(least))
    if len(found) > _MOST_CANDIDATES:
        found = found[np.argpartition(-powers.take(found), _MOST_CANDIDATES)[:_MOST_CANDIDATES]]
    found = found[np.argsort(-powers.take(found))]
    return np.column_stack(np.unravel_index(found, powers.shape)), powers.take(found)
