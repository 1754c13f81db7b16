"""The transform along the pulses."""

from typing import NamedTuple

import numpy as np
from scipy import fft, sparse, special

from notchcast.receiver.spectra import mixed
from notchcast_kernels.arrays import C64, F64

_EVEN = 1e-6  # of an interval: a phase error 110 dB down
_REACH = 4  # half-intervals on each side of a pulse, for errors under single precision's
_SHAPE = 18.6  # the Kaiser–Bessel β for that reach


class SlowTime(NamedTuple):
    times: F64  # of the pulses that count, in mean intervals from the first of all
    rows: int  # of the map

    def transform(self, by_pulse: C64) -> C64:
        """To Doppler, in FFT order. It may overwrite its argument."""
        if len(self.times) == self.rows and np.abs(self.times - np.arange(self.rows)).max() < _EVEN:
            return fft.fft(by_pulse, axis=0, overwrite_x=True)
        return self._gridded(by_pulse)

    def _gridded(self, by_pulse: C64) -> C64:
        """A non-uniform FFT: each pulse is spread over a grid twice as fine, by a known kernel."""
        places = np.floor(2 * self.times).astype(int)[:, None] + np.arange(1 - _REACH, 1 + _REACH)
        apart = (places - 2 * self.times[:, None]) / _REACH
        weights = special.i0(_SHAPE * np.sqrt(1 - apart**2)) / special.i0(_SHAPE)
        pulses, fine = np.indices(places.shape)[0], 2 * self.rows
        entries = weights.astype(np.float32).ravel(), (places.ravel() % fine, pulses.ravel())
        spreading = sparse.csr_array(entries, shape=(fine, len(self.times)))
        rows = fft.fftfreq(self.rows, 1 / self.rows).round().astype(int)
        cells = fft.fft(mixed(spreading, by_pulse), axis=0, overwrite_x=True)[rows]
        root = np.sqrt(_SHAPE**2 - (2 * np.pi * _REACH * rows / fine) ** 2)
        gains = 2 * _REACH * np.sinh(root) / root / special.i0(_SHAPE)  # the kernel's transform
        cells.view(np.float32)[:] /= gains.astype(np.float32)[:, None]
        return cells
