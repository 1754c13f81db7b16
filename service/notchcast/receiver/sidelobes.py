"""Sidelobes and smear, removed by subtracting each target's whole response.

A window would cost up to 3 dB, and could not reach the sidelobes of notches that move. So each
peak is fitted as a point, between the cells. Its exact response is subtracted, and its main lobe
alone is put back. This is the CLEAN of radio astronomy.
"""

from collections.abc import Callable

import numpy as np
from scipy import fft

from notchcast.receiver.canceller import Canceller
from notchcast.receiver.doppler import SlowTime
from notchcast.receiver.points import PointFitter
from notchcast.receiver.spectra import Grid, power
from notchcast_kernels.arrays import C64, I64

_PEAK = 30.0  # times the noise, 15 dB: a weaker target's sidelobes are under the noise's peaks
_SETTLED = 100.0  # times the noise: a smaller correction leaves an error that is under it
_LOUD = 0.25  # of the noise in a sample: with more, targets pass for interference in some bins
_OUTER = 3e4  # times the noise, 45 dB: near an edge, the clutter's fit spreads a stronger target
_MOVED = 1e4  # times the noise: after a greater correction, the last refit still held a target
_CERTAIN = 0.1  # of the strongest amplitude: before a refit, weaker points may be its ghosts
_REFITS = 4
_ROUNDS = 12
_MOST_CANDIDATES = 1024
_DEPTH = 1e-10  # of the strongest peak: rounding errors are no targets

Cancel = Callable[[C64 | None], list[Canceller]]  # given targets to take out of the echoes first


def clean_map(cancel: Cancel, slow_time: SlowTime, grid: Grid) -> C64:
    """For every delay on the circle. A target's peak is its amplitude."""
    groups = cancel(None)
    spectra = np.concatenate([group.spectra for group in groups])
    cells = slow_time.transform(fft.ifft(spectra))
    peaks, noise = _peaks(cells)
    if len(peaks):
        fitter, residual = PointFitter(groups, slow_time), spectra
        least_noise, refits, moved = _DEPTH * float(power(cells[*peaks[0]])), 0, np.inf
        for done in range(_ROUNDS):
            correction = fitter.refine(residual)
            fresh = peaks[power(cells[*peaks.T]) > correction]
            added = fitter.add(fresh, cells, residual, grid.delays)
            moved = max(moved, correction, added)
            stale = done and refits < _REFITS and moved > _MOVED * noise
            if stale and _disturbing(fitter, noise, grid):
                if not refits:
                    least = _CERTAIN * max(abs(point.amplitude) for point in fitter.points)
                    fitter.points = [p for p in fitter.points if abs(p.amplitude) >= least]
                groups, refits, moved = cancel(fitter.channel()), refits + 1, 0
                fitter = PointFitter(groups, slow_time, fitter.points)
                residual = np.concatenate([group.spectra for group in groups])
                spectra = residual + fitter.response()
                cells = slow_time.transform(fft.ifft(residual))
                peaks, noise = _peaks(cells)
                continue
            residual = spectra - fitter.response()
            cells = slow_time.transform(fft.ifft(residual))
            peaks, noise = _peaks(cells, least_noise)
            settled = max(correction, added / _SETTLED) < _SETTLED * noise
            if settled and not ((added or correction > _PEAK * noise) and len(peaks)):
                break
        fitter.restore(cells)
    cells /= sum(float(group.gains.sum(axis=1).sum()) for group in groups) / grid.bins
    return cells


def _disturbing(fitter: PointFitter, noise: float, grid: Grid) -> bool:
    """Whether the targets are so strong that the clutter must be fitted again without them."""
    strengths = np.array([abs(p.amplitude * fitter.energy) ** 2 / noise for p in fitter.points])
    delays = np.array([point.delay % grid.bins for point in fitter.points])
    outer = np.abs(delays - grid.delays / 2) > (grid.delays - grid.samples) / 2
    return strengths.sum() > _LOUD * fitter.pulses * grid.window or any(strengths[outer] > _OUTER)


def _peaks(cells: C64, least_noise: float = 0) -> tuple[I64, float]:
    """Rows and columns, the strongest first; and the noise in a cell."""
    powers = power(cells)
    noise = max(float(np.median(powers.ravel()[::37])) / np.log(2), least_noise)
    found = np.flatnonzero(powers > np.float32(_PEAK * noise))
    found = found[np.argsort(-powers.ravel()[found])[:_MOST_CANDIDATES]]
    return np.column_stack(np.unravel_index(found, cells.shape)), noise
