"""Sidelobes and smear, removed by subtracting each target's whole response.

A window would cost up to 3 dB, and could not reach the sidelobes of notches that move. So each
peak is fitted as a point, between the cells. Its exact response is subtracted, and its main lobe
alone is put back. This is the CLEAN of radio astronomy.
"""

from dataclasses import dataclass

import numpy as np
from scipy import fft
from scipy.linalg import block_diag

from notchcast.receiver.canceller import Canceller
from notchcast.receiver.doppler import SlowTime
from notchcast.receiver.spectra import power
from notchcast_kernels.arrays import C64, F32, F64, I64

_PEAK = 30.0  # times the noise, 15 dB: a weaker target's sidelobes are under the noise's peaks
_SETTLED = 100.0  # times the noise: a smaller correction leaves an error that is under it
_ROUNDS = 8
_MOST_POINTS = 64
_MOST_CANDIDATES = 1024
_LEAST_SHARE = 0.1  # of its energy: a point that the clutter or the edges hide more is left alone
_CLEARANCE = 2.0  # times a stronger peak's sidelobe, for another to be taken in the same round
_DEPTH = 1e-10  # of the strongest peak: rounding errors are no targets
_OFFSETS = np.linspace(-0.6, 0.6, 7)  # cells searched about a peak


@dataclass
class _Point:
    delay: float
    doppler: float
    amplitude: complex = 0


def clean_map(groups: list[Canceller], slow_time: SlowTime) -> C64:
    """For every delay on the circle. A target's peak is its amplitude."""
    spectra = np.concatenate([group.spectra for group in groups])
    scale = 1 / sum(float(group.gains.mean(axis=1).sum()) for group in groups)
    cells = slow_time.transform(fft.ifft(spectra))
    peaks, noise = _peaks(cells)
    if len(peaks):
        fitter, residual, least_noise = (
            _Fitter(groups, slow_time),
            spectra,
            _DEPTH * power(cells).max(),
        )
        for _ in range(_ROUNDS):
            correction = fitter.refine(residual)
            added = fitter.add(peaks, cells, residual)
            residual = spectra - fitter.response()
            cells = slow_time.transform(fft.ifft(residual))
            peaks, noise = _peaks(cells, least_noise)
            settled = max(correction, added / _SETTLED) < _SETTLED * noise
            if settled and not (added and len(peaks)):
                break
        fitter.restore(cells)
    cells *= scale
    return cells


def _peaks(cells: C64, least_noise: float = 0) -> tuple[I64, float]:
    """Rows and columns, the strongest first; and the noise in a cell."""
    powers = power(cells)
    noise = max(float(np.median(powers.ravel()[::37])) / np.log(2), least_noise)
    found = np.flatnonzero(powers > np.float32(_PEAK * noise))
    found = found[np.argsort(-powers.ravel()[found])[:_MOST_CANDIDATES]]
    return np.column_stack(np.unravel_index(found, cells.shape)), noise


class _Fitter:
    def __init__(self, groups: list[Canceller], slow_time: SlowTime) -> None:
        self._groups, self._slow_time, self._times = groups, slow_time, slow_time.times
        self._points: list[_Point] = []
        gains = np.concatenate([group.gains for group in groups])
        self._frequencies = fft.fftfreq(gains.shape[1])
        band = gains.sum(axis=0, dtype=float)
        self._energy = band.mean()
        self._centre = np.average(self._frequencies, weights=band)
        self._variance = np.average((self._frequencies - self._centre) ** 2, weights=band)
        self._form = block_diag(*(group.slow_time_form() for group in groups))
        self._heard = np.mean([group.heard_share() for group in groups], axis=0)
        self._sidelobes = _sidelobes(gains, slow_time)

    def add(self, peaks: I64, cells: C64, residual: C64) -> float:
        """Take the peaks that no stronger one explains. Gives the greatest's power."""
        spare, greatest = np.abs(cells[*peaks.T]), 0.0
        for index, (row, column) in enumerate(peaks):
            if spare[index] <= 0 or len(self._points) == _MOST_POINTS:
                continue
            apart = (peaks - (row, column)) % cells.shape
            spare -= _CLEARANCE * abs(cells[row, column]) * self._sidelobes[*apart.T]
            point = self._located(row, column, residual)
            if self._share(point) > _LEAST_SHARE:
                self._points.append(point)
                greatest = max(greatest, self._correct(point, residual))
        return greatest

    def refine(self, residual: C64) -> float:
        """Gives the power of the greatest correction."""
        return max((self._correct(point, residual) for point in self._points), default=0)

    def response(self) -> C64:
        slow = np.array([p.amplitude * self._slow(p.doppler) for p in self._points], np.complex64)
        fast = np.array([self._fast(p.delay) for p in self._points], np.complex64)
        channel = slow.reshape(-1, len(self._times)).T @ fast.reshape(-1, len(self._frequencies))
        parts = np.split(channel, np.cumsum([len(group.gains) for group in self._groups])[:-1])
        return np.concatenate([g.response(p) for g, p in zip(self._groups, parts, strict=True)])

    def restore(self, cells: C64) -> None:
        """Add each point's main lobe, in the four cells around it."""
        pulses, bins = cells.shape
        for point in self._points:
            rows = np.unique(np.floor(point.doppler * pulses + np.arange(2)).astype(int) % pulses)
            columns = np.floor(point.delay + np.arange(2)).astype(int)
            slow = self._slow_time.transform(self._form @ self._slow(point.doppler))[rows]
            apart = columns - point.delay
            fast = np.sinc(apart * min((12 * self._variance) ** 0.5, 1))
            fast = fast * np.exp(2j * np.pi * self._centre * columns)
            peak = point.amplitude * self._heard[columns[0] % bins]
            cells[np.ix_(rows, columns % bins)] += peak * np.outer(slow, fast)

    def _located(self, row: int, column: int, residual: C64) -> _Point:
        """The top of a peak, from a grid and a parabola through its best three on each axis."""
        delays = column + _OFFSETS
        dopplers = fft.fftfreq(self._slow_time.rows)[row] + _OFFSETS / self._slow_time.rows
        slow = self._slow(dopplers[:, None])
        heights = power(slow.conj() @ (residual @ self._fast(delays[:, None]).conj().T))
        heights /= np.vecdot(slow, slow @ self._form).real[:, None] + 1e-3 * self._energy
        down, across = np.unravel_index(heights.argmax(), heights.shape)
        return _Point(_top(delays, heights[down]), _top(dopplers, heights[:, across]))

    def _correct(self, point: _Point, residual: C64) -> float:
        """One Gauss–Newton step. Gives the power of the peak that it removes."""
        fast, slow = self._fast(point.delay).conj(), self._slow(point.doppler)
        slope = (2j * np.pi * (self._frequencies - self._centre)).astype(np.complex64)
        value, by_delay = (residual @ np.stack([fast, fast * slope], axis=1)).T / len(fast)
        heard = self._heard[round(point.delay) % len(fast)]
        turn = 2j * np.pi * (self._times - self._times.mean())
        columns = np.stack([slow, 1j * slow, point.amplitude * turn * slow], axis=1)
        normal = heard * (columns.conj().T @ self._form @ columns).real
        gradient = (columns.conj().T @ value).real
        units = np.sqrt(np.diag(normal)) + 1e-30
        step = np.linalg.lstsq(normal / np.outer(units, units), gradient / units, 1e-6)[0] / units
        pull = (np.conj(point.amplitude) * np.vdot(slow, by_delay)).real
        curvature = abs(point.amplitude) ** 2 * normal[0, 0] * 4 * np.pi**2 * self._variance
        shift = np.clip(pull / curvature, -0.3, 0.3) if curvature else 0
        point.amplitude += complex(step[0], step[1])
        point.doppler += np.clip(step[2], -0.3 / self._slow_time.rows, 0.3 / self._slow_time.rows)
        point.delay += shift
        return float((step @ gradient + shift * pull) * self._energy)

    def _share(self, point: _Point) -> float:
        slow, heard = self._slow(point.doppler), self._heard[round(point.delay) % len(self._heard)]
        return heard * np.vdot(slow, self._form @ slow).real / self._energy

    def _slow(self, doppler: float | F64) -> C64:
        """Phases count from the middle of the interval and of the band, to decouple the fit."""
        return np.exp(2j * np.pi * doppler * (self._times - self._times.mean()))

    def _fast(self, delay: float | F64) -> C64:
        turns = delay * (self._frequencies - self._centre)
        angles = (2 * np.pi * (turns - turns.round())).astype(np.float32)
        return np.cos(angles) - 1j * np.sin(angles)


def _sidelobes(gains: F32, slow_time: SlowTime) -> F32:
    """A bound on a peak's response by row and column from it, wherever it lies in its cell."""
    bound = np.abs(slow_time.transform(fft.ifft(gains)))
    bound /= bound[0, 0]
    rows = np.abs(fft.fftfreq(len(bound), 1 / len(bound))).astype(np.float32)
    for axis in 0, 1:
        bound = np.maximum(bound, np.maximum(np.roll(bound, 1, axis), np.roll(bound, -1, axis)))
    columns = np.abs(fft.fftfreq(bound.shape[1], 1 / bound.shape[1])).astype(np.float32)
    along = np.maximum(bound[0], 1 / np.maximum(columns, 1))
    return np.maximum(bound, along / np.maximum(rows, 1)[:, None])


def _top(places: F64, heights: F64) -> float:
    best = int(np.clip(heights.argmax(), 1, len(heights) - 2))
    left, middle, right = heights[best - 1 : best + 2]
    bend = 2 * middle - left - right
    offset = np.clip((right - left) / (2 * bend), -1, 1) if bend > 0 else 0
    return places[best] + offset * (places[1] - places[0])
