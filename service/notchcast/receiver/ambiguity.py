"""How far a target's response reaches in delay and Doppler."""

from functools import cached_property

import numpy as np
from scipy import fft
from scipy.ndimage import maximum_filter1d

from notchcast.receiver.doppler import SlowTime
from notchcast_kernels.arrays import F32, I64

_LOBES = 3  # columns on each side, at least, since a split band has lobes of almost equal height
_WIDEST = 16  # columns on each side, in a narrow band


class Ambiguity:
    """Of pulses with these `gains` in each bin."""

    def __init__(self, gains: F32, slow_time: SlowTime) -> None:
        self._gains, self._slow_time, band = gains, slow_time, gains.sum(axis=0)
        along = np.abs(fft.rfft(band))
        self._top = along[0]
        self._along = maximum_filter1d(along / self._top, 2 * _LOBES + 1)
        # The columns on each side of a peak in which its top may be.
        self.reach = np.count_nonzero(self._along[1 : _WIDEST + 1] > 0.5)
        # The share of a response that is at other Dopplers, since the pulses' bands differ.
        self.smear = 1 - _energy(band) / (slow_time.rows * _energy(gains))

    def unexplained(self, amplitudes: F32, peak: float, apart: I64) -> F32:
        """Less a bound on a peak's response so many rows and columns away, wherever its top is."""
        shape = np.array([self._slow_time.rows, self._gains.shape[1]])
        rows, columns = np.abs((apart + shape // 2) % shape - shape // 2).T
        bound = np.maximum(self._along[columns], 1 / columns.clip(1)) / rows.clip(1)
        if (amplitudes > peak * bound).any():  # seldom, which saves a transform
            bound = np.maximum(bound, self._across[columns])
        return amplitudes - peak * bound

    @cached_property
    def _across(self) -> F32:
        smeared = np.abs(self._slow_time.transform(fft.rfft(self._gains))[1:])
        return maximum_filter1d(smeared.max(axis=0, initial=0) / self._top, 2 * _LOBES + 1)


def _energy(gains: F32) -> float:
    """In proportion to that of their response from the peak on, by Parseval's theorem."""
    return float(np.sum(gains.shape[-1] * np.vecdot(gains, gains) + gains.sum(axis=-1) ** 2))
