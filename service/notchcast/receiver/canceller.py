"""Some tens of pulses, matched-filtered, with their clutter and interference taken out."""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np
from scipy import fft

from notchcast.receiver.clutter import BinFit, Modes
from notchcast.receiver.edges import EdgeFit
from notchcast.receiver.interference import levels
from notchcast.receiver.spectra import Grid, pooled, power, ramp, scaled, spread
from notchcast.receiver.survey import DESIGN_RANGE, Group, Survey, survey
from notchcast_kernels.arrays import C64, F32, F64, I64

_LEAKY = 100.0  # a mode's power over the noise, below which the window's edges do no harm
_MOST_LEAK = 16.0  # over the noise; allowing for more overfits weak clutter across the gap
_MISLED = 1.3  # times the usable gain: a fit that finds more took the leak for interference
_SHORT_TAPER = 16  # samples: keeps interference from splashing where no clutter needs more
_CLUTTER_TOLERANCE = 5e-3  # of the noise along the pulses: a tenth of a dB after ten rounds
_TARGET_TOLERANCE = 10.0  # of the noise in one sample: so much in one cell is still no ghost


class Canceller:
    """`spectra` is its output. The echoes have a power of about 1, as has each pulse's spectrum.

    If the `first` try meets `loud` targets, it goes by the survey alone. That is enough to fit
    them, and the rest waits until they are taken out of the echoes.
    """

    def __init__(self, echoes: C64, group: Group, grid: Grid, first: bool) -> None:
        self._grid, self._taper = grid, _short_taper(grid)
        self._edges: Callable[[], EdgeFit] | None = None
        self._pulses, self._sent = group.pulses, (sent := group.sent)
        heard, gains = fft.fft(echoes, grid.bins), power(sent)
        found, self.loud = survey(heard, group, gains, grid, first)
        if not self.loud.size:
            heard, found = self._windowed(heard, pooled(gains, 2 * grid.cells), found, group.alone)
        modes, level, noise, _ = found
        weights = spread(1 / (level * noise), grid.bins)
        self._noise, self._matched, self.gains = noise, sent.conj() * weights, gains * weights
        self._band = self.gains.sum(axis=0)
        self.energy = float(self._band.mean())
        shapes, powers = modes.over(noise)
        self._fit = BinFit(Modes(shapes, powers * noise), self.gains)
        self.spectra = self._cancelled(heard)

    def response(self, channel: C64, exact: bool) -> C64:
        """What would be added to `spectra` by targets with this frequency response.

        Unless `exact`, it leaves out what the clutter's fit at the window's edges takes of them.
        """
        channel *= self._sent
        if not (exact and self._edges):
            return self._cancelled(self._tapered(channel))
        clutter = self._edges().clutter(channel, _TARGET_TOLERANCE * self._noise, runaway=True)
        channel -= clutter
        clutter += self._tapered(channel)
        return self._cancelled(clutter)

    def band(self, delay: int) -> F32:
        """The pulses' total gain in each bin, for an echo that the taper may cut into."""
        return self._band * self._taper.take(self._arrivals + delay, mode="wrap")

    def heard(self, delay: int) -> float:
        """The share of an echo's energy that the taper leaves."""
        places = delay + np.arange(self._grid.samples)
        return float(self._envelope @ self._taper.take(places, mode="wrap"))

    @cached_property
    def _envelope(self) -> F32:
        by_sample = power(self._pulses).sum(axis=0)
        return by_sample / by_sample.sum()

    @cached_property
    def _arrivals(self) -> I64:
        """When in the pulses each frequency is sent, on average: their group delay."""
        turns = np.roll(self._sent, -1, axis=1)
        turns *= self._matched
        return np.rint(np.angle(turns.sum(axis=0)) * -self._grid.bins / (2 * np.pi)).astype(int)

    def slow_time_form(self) -> F64:
        """Q such that vᴴQv is the peak of a unit target whose phase from pulse to pulse is v."""
        modes, gains = self._fit.modes, pooled(self.gains, self._grid.cells).T.astype(float)
        seen = gains[:, None] * modes.shapes.T  # (cell, mode, pulse)
        normal = seen @ modes.shapes + np.diag(1 / modes.powers)
        fitted = (np.linalg.inv(np.linalg.cholesky(normal)) @ seen).reshape(-1, len(modes.shapes))
        return (np.diag(gains.sum(axis=0)) - fitted.T @ fitted) / len(gains)

    def _windowed(self, heard: C64, lit: F32, found: Survey, keep: bool) -> tuple[C64, Survey]:
        """The echoes under the taper, with clutter across the gap; and finer levels."""
        if found.modes.powers.max(initial=0) <= _LEAKY * found.noise:
            heard = self._tapered(heard)
            return heard, self._measured(heard, lit, found)
        for last in False, True:
            usable = _usable(lit, found)
            clutter = self._clutter(heard, _filled(usable), found, keep)
            left = self._tapered(heard - clutter)
            found = self._measured(left, lit, found)
            if last or _usable(lit, found).sum() < _MISLED * usable.sum():
                break
            unheard = np.arange(self._grid.bins) >= self._grid.window
            heard += fft.fft(fft.ifft(clutter) * unheard)  # so the next fit starts from this one
        left += clutter
        return left, found

    def _clutter(self, heard: C64, filled: float, found: Survey, keep: bool) -> C64:
        modes, level, noise, _ = found
        # The noise includes what the edges leak, so it may be too high.
        least = float(np.clip(modes.powers.max() / DESIGN_RANGE, noise / _MOST_LEAK, noise))
        level = pooled(level, self._grid.cells)
        build = partial(EdgeFit, self._pulses, self._sent, modes.over(least), level, self._grid)
        edges = build()
        # Its arrays are most of a group's memory, and few targets need it again.
        self._edges, self._taper = (lambda: edges) if keep else build, edges.taper
        # In a narrow band, an error counts for more and the rounds remove it more slowly.
        return edges.clutter(heard, _CLUTTER_TOLERANCE * filled**1.5 * least * self._pulses.size)

    def _measured(self, left: C64, lit: F32, found: Survey) -> Survey:
        cells = lit.shape[1]
        by_cell = pooled(power(left), cells) / float(np.sum(self._taper**2))
        level, noise = levels(by_cell, spread(found.unfitted, cells), lit)
        return found._replace(level=level, noise=noise)

    def _tapered(self, spectra: C64) -> C64:
        return fft.fft(scaled(fft.ifft(spectra, overwrite_x=True), self._taper), overwrite_x=True)

    def _cancelled(self, spectra: C64) -> C64:
        spectra *= self._matched
        spectra -= self._fit.seen(self._fit.profiles(spectra), self.gains)
        return spectra


def _usable(lit: F32, found: Survey) -> F32:
    """The pulses' gain over the interference and noise, by cell."""
    return lit / spread(found.level * found.noise, lit.shape[1])


def _filled(gains: F32) -> float:
    """The share of the band that the pulses can use."""
    shares = gains / gains.max()
    return float(shares.mean() ** 2 / np.mean(shares**2))


def _short_taper(grid: Grid) -> F32:
    rise = ramp(min(_SHORT_TAPER, grid.samples // 16))
    taper = np.zeros(grid.bins, np.float32)
    taper[: grid.window] = np.concatenate([rise, np.ones(grid.window - 2 * len(rise)), rise[::-1]])
    return taper
