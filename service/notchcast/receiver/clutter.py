"""Clutter as a few modes in slow time, each with its own range profile, and its fit in each bin.

    heard[p, f] = sent[p, f] · Σₖ shapes[p, k] · profiles[k, f] + noise

This holds for a receiver that never stops listening. `edges` makes up for one that does.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy import fft

from notchcast.receiver.spectra import Grid, middles, mixed, power, spread
from notchcast_kernels.arrays import C64, F32, F64
from notchcast_kernels.receiver.bins import factorise, solve

_RESOLVED = 1e-10  # of the first mode's power: beyond any receiver's dynamic range
_NEGLIGIBLE = 0.1  # of the noise
_EVIDENT = 4.0  # times the noise: a mode that measures less holds only noise and the edges' leak
_MARGIN = 4.0  # on a mode's power, since cancelling too much costs less than too little
_LOADING = 3e-7  # of a bin's largest diagonal entry: keeps single precision from losing a pivot
_POINTS = 8  # delays: clutter is spread over more
_PATCH = 128  # delays: enough for their median to ignore a target


class Modes(NamedTuple):
    shapes: F32  # (pulses, K), orthonormal, the slowest first
    powers: F64

    @classmethod
    def gaussian(cls, times: F64, width: float) -> Self:
        """With powers relative to the first. Half of the dimensions are always left to targets."""
        lags = times[:, None] - times
        powers, shapes = np.linalg.eigh(np.exp(-2 * (np.pi * width * lags) ** 2))
        modes = cls(shapes[:, ::-1].astype(np.float32), powers[::-1] / powers[-1])
        return modes.first(min(int(np.sum(modes.powers > _RESOLVED)), len(times) // 2))

    def first(self, count: int) -> Self:
        return type(self)(np.ascontiguousarray(self.shapes[:, :count]), self.powers[:count])

    def above(self, level: float) -> Self:
        """Up to the last that is stronger than `level`."""
        return self.first(np.flatnonzero(self.powers > level).max(initial=-1) + 1)

    def over(self, noise: float) -> Self:
        """Those worth cancelling, with the noise as the unit of power."""
        shapes, powers = self.above(_NEGLIGIBLE * noise)
        return type(self)(shapes, _MARGIN * np.maximum(powers / noise, _NEGLIGIBLE))

    def loading(self, gains: F32) -> F32:
        """What a fit adds to its prior in each bin."""
        return _LOADING * (np.square(self.shapes.T) @ gains).max(axis=0, initial=0)

    @property
    def pairs(self) -> F32:
        """Each shape times each, packed as a lower triangle."""
        rows, columns = np.tri(len(self.powers)).nonzero()
        return self.shapes.T[rows] * self.shapes.T[columns]


class BinFit:
    """Least squares in each bin, with the modes' powers as a prior.

    `gains` is |sent|² over the interference and noise, for each pulse and bin.
    """

    def __init__(self, modes: Modes, gains: F32) -> None:
        self.modes, self.gains = modes, gains
        self._factor = modes.pairs @ gains
        prior = (1 / modes.powers).astype(np.float32)
        factorise(self._factor, prior, modes.loading(gains))

    def profiles(self, matched: C64) -> C64:
        """`matched` is conj(sent) · heard over the interference and noise."""
        sums = mixed(self.modes.shapes.T, matched)
        for part in sums.real, sums.imag:
            solve(self._factor, contiguous := part.copy())
            part[:] = contiguous
        return sums

    def seen(self, profiles: C64, through: C64 | F32) -> C64:
        spectra = mixed(self.modes.shapes, profiles)
        spectra *= through
        return spectra

    def covariance(self, cells: int) -> F32:
        """(K, K, cells): of the profiles' errors at the middle of each, for noise of power 1."""
        factor = middles(self._factor, cells)
        columns = np.eye(len(self.modes.powers), dtype=np.float32)[..., None].repeat(cells, axis=2)
        for column in columns:
            solve(factor, column)
        return columns

    def unfitted(self, cells: int) -> F32:
        """The share of each cell's noise that stays in the residual."""
        shapes = self.modes.shapes
        errors = (shapes.T[..., None] * (shapes @ self.covariance(cells))).sum(axis=0)
        return np.maximum(1 - middles(self.gains, cells) * errors, 0.1)


def measured(nominal: Modes, fit: BinFit, profiles: C64, noise: float, grid: Grid) -> Modes:
    """The strongest patch with the nominal spread, or more where the middle delays show more.

    The window's edges leak into the weak modes, so only the middle can speak for those.
    """
    precision = spread(1 / np.einsum("kkf->kf", fit.covariance(2 * grid.cells)), grid.bins)
    by_delay = power(fft.ifft(profiles * precision)) * (grid.bins / grid.window)
    by_delay /= np.log(2) * noise * precision.mean(axis=1, keepdims=True)  # noise's median is 1
    total = np.sort(by_delay.sum(axis=0))
    if total[-_POINTS:].sum() > total[:-_POINTS].sum():  # targets, whose sidelobes are no clutter
        return nominal.first(0)
    patches = np.resize(by_delay[0], (-(-grid.bins // _PATCH), _PATCH))  # the last wraps around
    strongest = np.median(patches, axis=1).max()
    middle = np.median(by_delay[:, grid.delays // 4 : 3 * grid.delays // 4 + 1], axis=1)
    units = noise * precision.mean(axis=1) / np.mean(precision**2, axis=1)
    assumed = nominal.powers * strongest * units[0] * (strongest > _EVIDENT)
    return Modes(nominal.shapes, np.maximum(assumed, middle * units * (middle > _EVIDENT)))
