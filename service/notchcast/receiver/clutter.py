"""Clutter as a few modes in slow time, each with its own range profile, and its fit in each bin.

    heard[p, f] = sent[p, f] · Σₖ shapes[p, k] · profiles[k, f] + noise

This holds for a receiver that never stops listening. `edges` makes up for one that does.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy import fft

from notchcast.receiver.spectra import Grid, mixed, power
from notchcast_kernels.arrays import C64, F32, F64

_RESOLVED = 1e-13  # of the first mode's power: weaker ones are rounding errors
_NEGLIGIBLE = 0.1  # of the noise
_EVIDENT = 2.0  # times the noise: a mode that measures less holds only noise
_MARGIN = 4.0  # on a mode's power, since cancelling too much costs less than too little
_LOADING = 1e-6  # keeps single precision from losing a pivot
_PATCH = 128  # delays: enough for their median to ignore a target


class Modes(NamedTuple):
    shapes: F32  # (pulses, K), orthonormal, the slowest first
    powers: F64

    @classmethod
    def gaussian(cls, times: F64, spread: float) -> Self:
        """With powers relative to the first. Half of the dimensions are always left to targets."""
        lags = times[:, None] - times
        powers, shapes = np.linalg.eigh(np.exp(-2 * (np.pi * spread * lags) ** 2))
        modes = cls(shapes[:, ::-1].astype(np.float32), powers[::-1] / powers[-1])
        return modes.first(min(np.count_nonzero(modes.powers > _RESOLVED), len(times) // 2))

    def first(self, count: int) -> Self:
        return type(self)(np.ascontiguousarray(self.shapes[:, :count]), self.powers[:count])

    def above(self, level: float) -> Self:
        """Up to the last that is stronger than `level`."""
        return self.first(np.flatnonzero(self.powers > level).max(initial=-1) + 1)

    def over(self, noise: float) -> Self:
        """Those worth cancelling, with the noise as the unit of power."""
        shapes, powers = self.above(_NEGLIGIBLE * noise)
        return type(self)(shapes, _MARGIN * np.maximum(powers / noise, _NEGLIGIBLE))

    @property
    def pairs(self) -> F32:
        """(K², pulses): each shape times each."""
        return np.einsum("pk,pl->klp", self.shapes, self.shapes).reshape(-1, len(self.shapes))


class BinFit:
    """Least squares in each bin, with the modes' powers as a prior.

    `gains` is |sent|² over the interference and noise, for each pulse and bin.
    """

    def __init__(self, modes: Modes, gains: F32) -> None:
        self.modes, self.gains = modes, gains
        count = len(modes.powers)
        normal = (modes.pairs @ gains).reshape(count, count, gains.shape[1])
        prior = (1 / modes.powers).astype(np.float32)[:, None]
        normal[np.diag_indices(count)] += prior + _LOADING * gains.mean(axis=0)
        self._inverse = _inverted(normal)

    def profiles(self, matched: C64) -> C64:
        """`matched` is conj(sent) · heard over the interference and noise."""
        sums = mixed(self.modes.shapes.T, matched)
        profiles = np.empty_like(sums)
        profiles.real = np.einsum("klf,lf->kf", self._inverse, sums.real.copy())
        profiles.imag = np.einsum("klf,lf->kf", self._inverse, sums.imag.copy())
        return profiles

    def seen(self, profiles: C64, through: C64 | F32) -> C64:
        spectra = mixed(self.modes.shapes, profiles)
        spectra *= through
        return spectra

    def unfitted(self, cells: int) -> F32:
        """The share of each cell's noise that stays in the residual."""
        width = self.gains.shape[1] // cells
        middles = slice(width // 2, None, width)
        inverse = self._inverse[..., middles].reshape(-1, cells)
        return np.maximum(1 - self.gains[:, middles] * (self.modes.pairs.T @ inverse), 0.1)


def measured(nominal: Modes, fit: BinFit, profiles: C64, noise: float, grid: Grid) -> Modes:
    """The strongest patch with the nominal spread, or more where the middle delays show more.

    The window's edges leak into the weak modes, so only the middle can speak for those.
    """
    gain = fit.gains.mean(axis=0)
    by_delay = power(fft.ifft(profiles * gain)) / np.log(2)  # so a median gives the mean
    by_delay *= grid.bins / grid.window
    noise, response = noise * gain.mean(), np.mean(gain**2)
    patches = np.median(by_delay[0].reshape(-1, np.gcd(_PATCH, grid.bins)), axis=1)
    middle = np.median(by_delay[:, grid.delays // 4 : 3 * grid.delays // 4 + 1], axis=1)
    powers = nominal.powers * patches.max() * (patches.max() > _EVIDENT**2 * noise)
    evident = middle * (middle > _EVIDENT * noise)
    powers[: len(evident)] = np.maximum(powers[: len(evident)], evident)
    return Modes(nominal.shapes, powers / response)


def _inverted(matrices: F32) -> F32:
    """Gauss–Jordan in place, along the last axis at once: LAPACK takes ten times as long."""
    for k in range(len(matrices)):
        scale = 1 / matrices[k, k]
        column = matrices[:, k].copy()
        matrices[:, k] = 0
        row = matrices[k] * scale
        row[k] = scale
        matrices -= column[:, None] * row
        matrices[k] = row
    return matrices
