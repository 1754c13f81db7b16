"""Some tens of pulses, matched-filtered, with their clutter and interference taken out."""

from functools import cached_property

import numpy as np
from scipy import fft, ndimage

from notchcast.receiver.clutter import BinFit, Modes, measured
from notchcast.receiver.edges import Gap, fit_across
from notchcast.receiver.interference import levels, middle_power, whitening_filters
from notchcast.receiver.spectra import Grid, mixed, pooled, power, ramp, spread
from notchcast_kernels.arrays import C64, F32, F64, I64

_SURVEYS = 6  # at most; each tells interference from clutter about 12 dB better
_SETTLED = 0.5  # of `_excess`, since the fit adds only a seventh to the noise
_LEAKY = 100.0  # a mode's power over the noise, below which the window's edges do no harm
_DESIGN_RANGE = 1e7  # the first mode over the noise, for clutter of 55 dB
_MOST_LEAK = 16.0  # over the noise; allowing for more overfits weak clutter across the gap
_FILTER_SHARE = 0.375  # of the cells: the whitening filters' order
_FILTER_LENGTH = 0.1  # of a pulse, at most: the window's start is lost while they fill
_SHORT_TAPER = 16  # samples: keeps interference from splashing where no clutter needs more
_MOST_TAPER = 6  # a power of the trust: further in, what is left over is a strong target
_TAPER_POWER = 1.5  # 1 would suit noise, but leftover clutter can gather in a few cells


class Canceller:
    """`spectra` is its output. The echoes have a power of about 1, as has each pulse's spectrum."""

    def __init__(
        self,
        echoes: C64,
        pulses: C64,
        times: F64,
        suspected: F32,
        clutter_spread: float,
        grid: Grid,
    ) -> None:
        self._pulses = pulses
        self._sent = sent = fft.fft(pulses, grid.bins)
        heard, gains = fft.fft(echoes, grid.bins), power(sent)
        nominal = Modes.gaussian(times, clutter_spread)
        modes, level, noise, unfitted = _survey(heard, sent, gains, nominal, suspected, grid)
        if modes.powers.max(initial=0) > _LEAKY * noise:
            # The survey's noise includes what the edges leak, so it may be too high.
            least = float(np.clip(modes.powers.max() / _DESIGN_RANGE, noise / _MOST_LEAK, noise))
            clutter, self._taper = _clutter(heard, sent, modes.over(least), level, least, grid)
            residual = fft.ifft(heard - clutter, overwrite_x=True)
        else:
            clutter, self._taper = np.zeros_like(heard), _short_taper(grid)
            residual = fft.ifft(heard)
        residual *= self._taper
        residual = fft.fft(residual, overwrite_x=True)

        cells = 2 * grid.cells
        left = pooled(power(residual), cells) / float(np.sum(self._taper**2))
        level, noise = levels(left, spread(unfitted, cells), pooled(gains, cells))
        weights = spread(np.reciprocal(level), grid.bins)
        self._matched = sent.conj() * weights
        self._fit = BinFit(modes.over(noise), gains * weights)
        self._weight = 1 / noise  # against other groups of pulses
        self.gains = self._fit.gains * self._weight
        residual += clutter  # which so fills the gap, and is fitted again with the finer weights
        self.spectra = self._cancelled(residual)

    def response(self, channel: C64) -> C64:
        """What would be added to `spectra` by targets with this frequency response."""
        echoes = fft.ifft(channel * self._sent, overwrite_x=True)
        echoes *= self._taper
        return self._cancelled(fft.fft(echoes, overwrite_x=True))

    def band(self, delay: float) -> F32:
        """The pulses' total gain in each bin, for an echo that the taper may cut into."""
        return self._band * self._taper[(self._arrivals + round(delay)) % len(self._taper)]

    @cached_property
    def _band(self) -> F32:
        return self.gains.sum(axis=0)

    @cached_property
    def _arrivals(self) -> I64:
        """When in the pulses each frequency is sent, on average."""
        samples = self._pulses.shape[1]
        timed = fft.fft(self._pulses * np.arange(samples, dtype=np.float32), len(self._taper))
        moment = (self._matched * timed).real.sum(axis=0) * self._weight
        return (moment / (self._band + 1e-30)).clip(0, samples - 1).astype(int)

    def slow_time_form(self) -> F64:
        """Q such that vᴴQv is the peak of a unit target whose phase from pulse to pulse is v."""
        energies = self.gains.mean(axis=1, dtype=float)
        shapes, powers = self._fit.modes
        seen = energies[:, None] * shapes
        normal = shapes.T @ seen + np.diag(self._weight / powers)
        return np.diag(energies) - seen @ np.linalg.solve(normal, seen.T)

    def _cancelled(self, spectra: C64) -> C64:
        spectra *= self._matched
        spectra -= self._fit.seen(self._fit.profiles(spectra), self._fit.gains)
        spectra *= self._weight
        return spectra


def _survey(
    heard: C64, sent: C64, gains: F32, nominal: Modes, level: F32, grid: Grid
) -> tuple[Modes, F32, float, F32]:
    """Fit the clutter, measure the interference in what is left, and fit again with less of it.

    It gives the clutter's modes, `levels`, and the share of the noise that the fit leaves.
    """
    matched, lit = sent.conj() * heard, pooled(gains, grid.cells)
    modes, trial = nominal, Modes(nominal.shapes, np.full_like(nominal.powers, _DESIGN_RANGE))
    for _ in range(_SURVEYS):
        used, weights = level, spread(np.reciprocal(level), grid.bins)
        fit = BinFit(trial, gains * weights)
        profiles, unfitted = fit.profiles(matched * weights), fit.unfitted(grid.cells)
        left = middle_power(heard - fit.seen(profiles, sent), grid)
        level, noise = levels(left, unfitted, lit)
        if _excess(level / used, lit / used) < _SETTLED:
            break
    if len(nominal.powers):
        modes = measured(nominal, fit, profiles, noise, grid)
    return modes, level, noise, unfitted


def _excess(ratios: F32, gains: F32) -> float:
    """How much noisier a fit is when its weights are wrong by these ratios. 0 if all are equal."""
    shares = gains / (gains.sum(axis=0) + 1e-30)
    excess = (shares * ratios).sum(axis=0) * (shares / ratios).sum(axis=0) - 1
    return float(np.average(excess, weights=gains.sum(axis=0)))


def _clutter(
    heard: C64, sent: C64, modes: Modes, level: F32, noise: float, grid: Grid
) -> tuple[C64, F32]:
    """Its spectra, continued across the gap; and the taper under which they are right."""
    order = min(int(_FILTER_SHARE * grid.cells), int(_FILTER_LENGTH * grid.samples))
    filters = fft.fft(whitening_filters(level, order), grid.bins)
    gap = Gap(order, grid.bins - grid.window + order, grid.bins)  # a filter takes time to fill
    profiles = fit_across(gap, heard * filters, sent * filters, modes, noise)
    clutter = mixed(modes.shapes, profiles) * sent
    left = power(fft.ifft((heard - clutter) * filters)[:, order : grid.window]).mean(axis=0)
    trust, taper = gap.trust, np.ones(grid.bins, np.float32)
    taper[order : grid.window] = _excess_at_ends(left + noise, grid.samples // 16 + 1)
    return clutter, np.maximum(np.sqrt(trust) * taper**-_TAPER_POWER, trust**_MOST_TAPER)


def _excess_at_ends(by_sample: F32, smoothing: int) -> F32:
    """Power over its median, as far as it only rises toward an end."""
    logs = ndimage.uniform_filter1d(np.log(by_sample), smoothing)
    logs = (logs - np.median(logs)).clip(0)
    rising = np.minimum.accumulate(logs) + np.minimum.accumulate(logs[::-1])[::-1]
    return np.exp(ndimage.uniform_filter1d(rising, smoothing))


def _short_taper(grid: Grid) -> F32:
    rise = ramp(min(_SHORT_TAPER, grid.samples // 16))
    taper = np.zeros(grid.bins, np.float32)
    taper[: grid.window] = np.concatenate([rise, np.ones(grid.window - 2 * len(rise)), rise[::-1]])
    return taper
