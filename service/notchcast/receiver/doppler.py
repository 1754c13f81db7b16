"""The transform along the pulses."""

from typing import NamedTuple

import numpy as np
from scipy import fft

from notchcast_kernels.arrays import C64, F64

_EVEN = 1e-6  # of an interval: a phase error 110 dB down


class SlowTime(NamedTuple):
    times: F64  # of the pulses that count, in mean intervals from the first of all
    rows: int  # of the map

    def transform(self, by_pulse: C64) -> C64:
        """To Doppler, in FFT order. It may overwrite its argument."""
        places = self.times.round().astype(int)
        if np.abs(self.times - places).max() > _EVEN:
            phases = np.outer(fft.fftfreq(self.rows), self.times)
            return np.exp(-2j * np.pi * phases).astype(np.complex64) @ by_pulse
        if len(places) == self.rows:
            return fft.fft(by_pulse, axis=0, overwrite_x=True)
        even = np.zeros((self.rows, *by_pulse.shape[1:]), np.complex64)
        even[places] = by_pulse
        return fft.fft(even, axis=0, overwrite_x=True)
