"""The depth of a notch that no projection vouches for."""

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from notchcast.config import Config
from notchcast.engine.transmit.band import cell_of
from notchcast_kernels.arrays import C64, U8

# Spectrum points a bin, and the dB by which they can miss a peak: cos(π / 2·points).
_COARSE, _FINE = (4, 0.7), (16, 0.05)


class Meter:
    """Measures the worst point in a set of cells, against the mean of the free sub-channels."""

    def __init__(self, config: Config, protected: U8, fine: bool = False) -> None:
        pad, self._unseen_db = _FINE if fine else _COARSE
        self._cells = cell_of(config, np.arange(config.waveform.samples * pad) / pad)
        self.protect(protected)

    def protect(self, cells: U8) -> None:
        self.protected = self._with_edges(cells)

    def passband(self, notched: U8) -> NDArray[np.bool_]:
        return np.append(notched == 0, False)[self._cells]

    def stopband(self, notched: U8) -> NDArray[np.bool_]:
        return self._with_edges(np.append(notched, 0)) | self.protected

    def depths_db(self, waveform: C64, notched: U8) -> tuple[float, float]:
        """The least depth of every notch, and of the protected bands alone."""
        power = np.abs(fft.fft(waveform, len(self._cells))) ** 2
        level = power[self.passband(notched)].mean()
        worst = [
            power[points].max(initial=0) for points in (self.stopband(notched), self.protected)
        ]
        every, protected = -10 * np.log10(np.maximum(np.array(worst) / level, 1e-15))
        return float(every) - self._unseen_db, float(protected) - self._unseen_db

    def _with_edges(self, cells: np.ndarray) -> NDArray[np.bool_]:
        points = cells[self._cells] != 0
        return points | np.roll(points, 1) | np.roll(points, -1)
