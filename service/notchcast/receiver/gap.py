"""The samples that were not heard, which are one gap on the circle of an FFT."""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy import fft
from scipy.linalg import eigh_tridiagonal

from notchcast.receiver.spectra import fast_length
from notchcast_kernels.arrays import C64, F32

_HARMONICS = 24  # the distrusted stretch shrinks as their inverse, but more take more rounds
_TIME_BANDWIDTH = 2.2  # of the kernel that smooths the gap, which is then 55 dB deep
_WIDENING = 0.8  # of the gap, in that kernel's half-widths
_CIRCLE = 2.35  # in gaps: on a shorter one, the echoes of the two edges meet


class Gap:
    """The `length` samples before sample `end` on a circle of `bins`, and a short circle there.

    On the short circle, `trust` is 0 in the gap, 1 far from it, and has few `harmonics`.
    """

    def __init__(self, end: int, length: int, bins: int) -> None:
        self._bins = bins
        self.short = min(bins, 64 * fast_length(round(_CIRCLE * length / 64 + 0.5)))
        half = length / 2 + _WIDENING * _TIME_BANDWIDTH * self.short / (_HARMONICS + 1)
        share, orders = min(2 * half / self.short, 0.9), np.arange(_HARMONICS + 1)
        before = (self.short - length) // 2
        shift = np.exp(-2j * np.pi * orders * (before + (length - 1) / 2) / self.short)
        harmonics = ((orders == 0) - share * np.sinc(share * orders)) * _kernel() * shift
        self.harmonics = harmonics.astype(np.complex64)
        self.trust = fft.irfft(harmonics, self.short, norm="forward").clip(0, 1).astype(np.float32)
        self.trust[before : before + length] = 0
        self._start = (end - length - before) % bins

    def cut(self, samples: C64) -> C64:
        """From the whole circle to the short one."""
        first = samples[:, self._start :][:, : self.short]
        return np.concatenate([first, samples[:, : self.short - first.shape[1]]], axis=1)

    def pasted(self, samples: NDArray) -> NDArray:
        """From the short circle to the whole one, with zeros elsewhere."""
        whole = np.zeros((*samples.shape[:-1], self._bins), samples.dtype)
        first = min(self._bins - self._start, self.short)
        whole[..., self._start :][..., :first] = samples[..., :first]
        whole[..., : self.short - first] = samples[..., first:]
        return whole


@cache
def _kernel() -> F32:
    """The harmonics of the most concentrated positive kernel: a Slepian sequence, squared."""
    n = np.arange(_HARMONICS + 1)
    diagonal = (_HARMONICS / 2 - n) ** 2 * np.cos(2 * np.pi * _TIME_BANDWIDTH / len(n))
    slepian = eigh_tridiagonal(diagonal, n[1:] * n[:0:-1] / 2)[1][:, -1]
    return np.correlate(slepian, slepian, "full")[_HARMONICS:]
