"""Which sub-channels a transmit matrix uses, by its samples alone."""

import numpy as np

from notchcast.config import Config
from notchcast.engine.geometry import look_steering
from notchcast_kernels.arrays import C64

_IN_USE = 0.01  # of an even share of the pulse's energy


class BandUse:
    def __init__(self, config: Config) -> None:
        band = config.band
        self._channels = band.channels
        self._look = look_steering(config.array).astype(np.complex64)
        hz = np.fft.fftfreq(2 * config.waveform.samples, 1 / band.sample_rate_hz)
        channel = np.floor((hz / band.bandwidth_hz + 0.5) * band.channels).astype(int)
        self._slot_of_bin = channel.clip(-1, band.channels) + 1  # the two ends are out of band

    def __call__(self, matrix: C64, look: C64 | None = None) -> np.ndarray:
        """(M,) whether the field in the look direction has energy in each sub-channel."""
        return self.measure(matrix, look)[0]

    def measure(self, matrix: C64, look: C64 | None = None) -> tuple[np.ndarray, np.ndarray]:
        """That, and the energy in each."""
        look = self._look if look is None else look  # the steering, at another carrier
        power = np.abs(np.fft.fft(look @ matrix, len(self._slot_of_bin), norm="ortho")) ** 2
        energies = np.bincount(self._slot_of_bin, power, self._channels + 2)[1:-1]
        return energies > _IN_USE * power.sum() / self._channels, energies
