"""A rough but direct solution of the fit across the gap, which guides conjugate gradients.

Weighting the samples by a trust with few harmonics couples each bin to only that many neighbours,
so the normal equations are banded. Without the coupling between modes, and with the pulses'
average for each, every mode has the same narrow band but for its prior.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from notchcast.receiver.spectra import ramp
from notchcast_kernels.arrays import C64, F32
from notchcast_kernels.receiver.bands import factorise, solve

_STRETCHES = 8  # of the circle, solved side by side
_OVERLAP = 32  # bins that two stretches share and blend
_LOADING = 1e-5  # keeps single precision from losing a pivot


class BandedFit:
    """`sent` is spectra on the short circle, `harmonics` the trust's, and `prior` each mode's."""

    def __init__(self, sent: C64, harmonics: C64, prior: F32) -> None:
        bins, width = sent.shape[1], len(harmonics)
        step = bins // _STRETCHES
        overlap = min(_OVERLAP, step)
        rise = np.sin(np.pi / 2 * ramp(overlap))
        blend = np.concatenate([rise, np.ones(step - overlap), rise[::-1], np.zeros(width)])
        self._blend, self._step = blend.astype(np.float32)[:, None, None], step
        self._bins = (np.arange(len(blend))[:, None] + np.arange(0, bins, step)) % bins
        columns = (_correlations(sent, width) * harmonics)[self._bins].swapaxes(1, 2)
        real = columns.real.repeat(len(prior), axis=2)  # a lane for each stretch and mode
        real[:, 0] = real[:, 0] * (1 + _LOADING) + np.tile(prior, _STRETCHES)
        self._factor = real, columns.imag.repeat(len(prior), axis=2)
        factorise(*self._factor)

    def solved(self, sums: C64) -> C64:
        blended = sums.T[self._bins] * self._blend
        parts = np.stack([blended.real, blended.imag])
        solve(*self._factor, *parts.reshape(2, len(blended), -1))
        blended.real, blended.imag = parts
        blended *= self._blend
        own, shared = blended[: self._step], blended[self._step :][: self._step]
        own[: len(shared)] += np.roll(shared, 1, axis=1)
        return own.T.reshape(sums.shape)


def _correlations(sent: C64, width: int) -> C64:
    """(bin, bins apart), as a mean over the pulses."""
    by_bin = sent.T.take(np.arange(sent.shape[1] + width - 1), axis=0, mode="wrap")
    later = sliding_window_view(by_bin, width, axis=0).swapaxes(1, 2)
    return np.vecdot(later, by_bin[: len(later), None]) / len(sent)
