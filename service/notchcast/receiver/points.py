"""Peaks of the map, fitted as point targets between its cells."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from math import gcd

import numpy as np
from scipy import fft

from notchcast.receiver.ambiguity import Ambiguity
from notchcast.receiver.canceller import Canceller
from notchcast.receiver.doppler import SlowTime
from notchcast.receiver.spectra import power, top
from notchcast_kernels.arrays import C64, F32, F64, I64

_MOST_POINTS = 64
_LEAST_SHARE = 0.1  # of its energy: a point that the clutter or the edges hide more is left alone
_LEAST_OF_FIRST = 1e-3  # in the map: near an end, a strong target hides itself as clutter
_CLEARANCE = 2.0  # times a stronger peak's sidelobe, for another to be taken in the same round
_UNSETTLED = 0.03  # of a peak: a point at its delay that moved more is corrected first
_SAME, _COUPLED = 0.4, 1.2  # resolution cells between two points
_OFFSETS = np.linspace(-0.6, 0.6, 7)  # rows searched about a peak
_SAME_DELAY = 3  # columns
_FINE = 16  # steps to a column, which then miss a lobe's top by 0.04 dB at most
_POOLS = 1024  # at most: the bins in one turn alike over the columns searched


@dataclass
class Point:
    delay: float
    doppler: float
    amplitude: complex = 0
    correction: float = 0  # the power of its last


class PointFitter:
    def __init__(
        self, groups: list[Canceller], slow_time: SlowTime, points: Iterable[Point] = ()
    ) -> None:
        self._groups, self._slow_time, self._times = groups, slow_time, slow_time.times
        self.points = list(points)
        self._starts = np.cumsum([len(group.gains) for group in groups])[:-1]
        gains = np.concatenate([group.gains for group in groups])
        self._frequencies = fft.fftfreq(gains.shape[1])
        self.energy, _, variance = self._moments(gains.sum(axis=0))
        self._bandwidth = min((12 * variance) ** 0.5, 1)
        self._forms = [group.slow_time_form() for group in groups]
        self._subtracted = self._factors()
        self.ambiguity = Ambiguity(gains, slow_time)
        self._bands: dict[int, tuple[float, float, float]] = {}

    def add(self, peaks: I64, heights: F32, residual: C64, delays: int) -> float:
        """Take the peaks that no stronger one explains. Gives the greatest's power."""
        spare, greatest = np.sqrt(heights), 0.0
        for index, (row, column) in enumerate(peaks):
            if spare[index] <= 0 or len(self.points) == _MOST_POINTS:
                continue
            peak = _CLEARANCE * heights[index] ** 0.5
            spare = self.ambiguity.unexplained(spare, peak, peaks - (row, column))
            moving = [p.correction for p in self.points if abs(p.delay - column) <= _SAME_DELAY]
            if max(moving, default=0) > _UNSETTLED * heights[index]:
                continue  # it may be the smear of that point's error
            least = _LEAST_OF_FIRST if not index and column < delays else _LEAST_SHARE
            if self._share(Point(column, row / self._slow_time.rows)) < least / 4:
                continue  # too far inside what is hidden to be worth locating
            point = self._located(row, column, residual)
            if self._share(point) > least and not self._near(point, _SAME):
                self.points.append(point)
                greatest = max(greatest, self._correct(point, residual))
        return greatest

    def refine(self, residual: C64) -> float:
        """Gives the power of the greatest correction."""
        seen = [point for point in self.points if self._share(point) > _LEAST_OF_FIRST]
        return max((self._correct(point, residual) for point in seen), default=0)

    def channels(self) -> Iterator[C64]:
        """The points' frequency response on each pulse, a group at a time."""
        return self._by_group(*self._factors())

    def subtract(self, residual: C64, exact: bool) -> None:
        """Take out what the points' response has changed by since they were last taken out."""
        (old_slow, old_fast), self._subtracted = self._subtracted, self._factors()
        slow, fast = self._subtracted
        changes = self._by_group(np.hstack([slow, -old_slow]), np.vstack([fast, old_fast]))
        parts = np.split(residual, self._starts)
        for group, part, change in zip(self._groups, parts, changes, strict=True):
            part -= group.response(change, exact)

    def restore(self, cells: C64) -> None:
        """Add each point's main lobe, in the four cells around it."""
        pulses, bins = cells.shape
        for point in self.points:
            rows = np.unique(np.floor(point.doppler * pulses + np.arange(2)).astype(int) % pulses)
            columns = np.floor(point.delay + np.arange(2)).astype(int)
            by_pulse = self._peak(self._slow(point.doppler)).astype(np.complex64)
            slow = self._slow_time.transform(by_pulse[:, None])[rows]
            apart = columns - point.delay
            heard, centre, _ = self._band(point)
            fast = np.sinc(apart * self._bandwidth) * np.exp(2j * np.pi * centre * apart)
            peak = point.amplitude * heard
            cells[np.ix_(rows, columns % bins)] += peak * np.outer(slow, fast)

    def _factors(self) -> tuple[C64, C64]:
        """Of the response: (pulses, points) and (points, bins)."""
        slow = np.array([p.amplitude * self._slow(p.doppler) for p in self.points], np.complex64)
        fast = np.array([self._fast(p.delay) for p in self.points], np.complex64)
        return slow.reshape(-1, len(self._times)).T, fast.reshape(-1, len(self._frequencies))

    def _peak(self, slow: C64) -> C64:
        """Each pulse's part in the peak of a unit target with these phases, along the last axis."""
        parts = zip(np.split(slow, self._starts, axis=-1), self._forms, strict=True)
        return np.concatenate([part @ form for part, form in parts], axis=-1)

    def _by_group(self, slow: C64, fast: C64) -> Iterator[C64]:
        return (part @ fast for part in np.split(slow, self._starts))

    def _located(self, row: int, column: int, residual: C64) -> Point:
        """The top of a peak, along Doppler and then along delay."""
        dopplers = fft.fftfreq(self._slow_time.rows)[row] + _OFFSETS / self._slow_time.rows
        slow, back = self._slow(dopplers[:, None]), self._fast(column).conj()
        heights = power(slow.conj() @ (residual @ back))
        heights /= np.vecdot(slow, self._peak(slow)).real + 1e-3 * self.energy
        doppler = top(dopplers, heights)
        spectrum = self._slow(-doppler).astype(np.complex64) @ residual * back
        pool = gcd(len(spectrum), 1 << (len(spectrum) // _POOLS).bit_length())
        coarse = fft.fftshift(spectrum).reshape(-1, pool).sum(axis=1)
        fine = fft.ifft(coarse, _FINE * len(coarse))
        steps = np.arange(-self.ambiguity.reach * _FINE, self.ambiguity.reach * _FINE + 1)
        return Point(top(column + steps / _FINE, power(fine[steps])), doppler)

    def _correct(self, point: Point, residual: C64) -> float:
        """One Gauss–Newton step. Gives the power of the peak that it removes."""
        fast, slow = self._fast(point.delay).conj(), self._slow(point.doppler)
        heard, centre, variance = self._band(point)
        slope = (2j * np.pi * (self._frequencies - centre)).astype(np.complex64)
        value, by_delay = (residual @ np.stack([fast, fast * slope], axis=1)).T / len(fast)
        turn = 2j * np.pi * (self._times - self._times.mean())
        columns = np.stack([slow, 1j * slow, point.amplitude * turn * slow], axis=1)
        normal = heard * (self._peak(columns.conj().T) @ columns).real
        gradient = (columns.conj().T @ value).real
        units = np.sqrt(np.diag(normal)) + 1e-30
        step = np.linalg.lstsq(normal / np.outer(units, units), gradient / units, 1e-6)[0] / units
        pull = (np.conj(point.amplitude) * np.vdot(slow, by_delay)).real
        curvature = abs(point.amplitude) ** 2 * normal[0, 0] * 4 * np.pi**2 * variance
        shift = np.clip(pull / curvature, -0.3, 0.3) if curvature else 0
        crowd = self._near(point, _COUPLED)  # each of them would make the same correction
        step, shift = step / crowd, shift / crowd
        point.amplitude += complex(step[0], step[1])
        point.doppler += np.clip(step[2], -0.3 / self._slow_time.rows, 0.3 / self._slow_time.rows)
        point.delay += shift
        point.amplitude *= np.exp(2j * np.pi * centre * shift)  # the same phase at the centre
        point.correction = float((step @ gradient + shift * pull) * self.energy)
        return point.correction

    def _near(self, point: Point, cells: float) -> int:
        """How many points are that close."""
        across = np.array([p.delay - point.delay for p in self.points]) * self._bandwidth
        turns = np.array([p.doppler - point.doppler for p in self.points])
        down = (turns - turns.round()) * self._slow_time.rows
        return int(np.count_nonzero(np.hypot(across, down) < cells))

    def _share(self, point: Point) -> float:
        slow, heard = self._slow(point.doppler), self._band(point)[0]
        return heard * np.vdot(slow, self._peak(slow)).real / self.energy

    def _band(self, point: Point) -> tuple[float, float, float]:
        """The share of its energy that is heard, and that part's centre and variance."""
        if (delay := round(point.delay)) not in self._bands:
            band = np.sum([g.band(delay) for g in self._groups], axis=0)
            energy, centre, variance = self._moments(band)
            # The first is right for a chirp, and the second for a code. Too little would overshoot.
            heard = max(energy / self.energy, *(g.heard(delay) for g in self._groups))
            self._bands[delay] = heard, centre, variance
        return self._bands[delay]

    def _moments(self, band: F32) -> tuple[float, float, float]:
        total = band.sum(dtype=float) + 1e-30
        centre = band @ self._frequencies / total
        return total / len(band), centre, band @ (self._frequencies - centre) ** 2 / total

    def _slow(self, doppler: float | F64) -> C64:
        """Phases count from the middle of the interval, to decouple the fit."""
        return np.exp(2j * np.pi * doppler * (self._times - self._times.mean()))

    def _fast(self, delay: float) -> C64:
        turns = delay * self._frequencies
        angles = (2 * np.pi * (turns - turns.round())).astype(np.float32)
        return np.cos(angles) - 1j * np.sin(angles)
