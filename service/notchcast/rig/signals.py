"""Baseband samples of the interferers, and the spectrum that a receiver makes of them.

Powers are relative to the receiver's noise, which is 1 in a sample and in a bin.
"""

from itertools import pairwise

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from notchcast.config.band import Band
from notchcast.rig.scenarios import Scenario
from notchcast_kernels.arrays import C64, F32, F64

NOISE_POWER = 1.0

_TONES = 8
_OFDM_CARRIERS = np.r_[-26:0, 1:27] / 64  # as in Wi-Fi, in sub-channel widths from the centre
_OFDM_SYMBOL = 64 + 16  # with its cyclic prefix, in samples at the sub-channel's rate
_QPSK = np.exp(0.5j * np.pi * (np.arange(4) + 0.5)).astype(np.complex64)
_BLACKMAN_HARRIS = (0.35875, -0.48829, 0.14128, -0.01168)


def draw_carriers(scenario: Scenario, rng: Generator) -> F64:
    """In sub-channel widths from the centre. Tones cover the middle 80%, off any FFT's grid."""
    if scenario.signal == "ofdm":
        return _OFDM_CARRIERS
    return 0.8 * ((np.arange(_TONES) + rng.random(_TONES)) / _TONES - 0.5)


def noise(shape: tuple[int, ...], rng: Generator) -> C64:
    return 0.5**0.5 * rng.standard_normal((*shape, 2), np.float32).view(np.complex64)[..., 0]


class Interference:
    """Carriers with random QPSK phases, which change on every pulse and every OFDM symbol.

    Or noise that fills each busy sub-channel.
    """

    def __init__(
        self, scenario: Scenario, carriers: F64, band: Band, rate_hz: float, samples: int
    ) -> None:
        width = band.bandwidth_hz / band.channels / rate_hz  # of a sub-channel, in cycles a sample
        centres = np.arange(band.channels) - (band.channels - 1) / 2
        amplitude = 10 ** (scenario.inr_db / 20) / len(carriers) ** 0.5
        self._carriers = amplitude * _phasors(carriers * width, samples)
        self._centres = _phasors(centres * width, samples)
        self._symbol = round(_OFDM_SYMBOL / width) if scenario.signal == "ofdm" else None
        self._is_noise = scenario.signal == "noise"
        self._density = (10 ** (scenario.inr_db / 10) / width) ** 0.5
        channel = np.floor(np.fft.fftfreq(2 * samples) / width + band.channels / 2).astype(int)
        self._channel_of_bin = channel.clip(-1, band.channels)  # both ends are out of band

    def samples(self, busy: NDArray, rng: Generator) -> C64:
        return self._noise(busy, rng) if self._is_noise else self._modulated(busy, rng)

    def _noise(self, busy: NDArray, rng: Generator) -> C64:
        """Cut from one twice as long, so that it is not periodic."""
        lit = np.append(busy > 0, False)[self._channel_of_bin]
        longer = np.fft.ifft(noise(lit.shape, rng) * lit * self._density, norm="ortho")
        return longer[: len(lit) // 2].astype(np.complex64)

    def _modulated(self, busy: NDArray, rng: Generator) -> C64:
        centres = self._centres[np.flatnonzero(busy)]
        total = np.empty(centres.shape[1], np.complex64)
        changes = (
            range(rng.integers(self._symbol), len(total), self._symbol) if self._symbol else ()
        )
        for start, stop in pairwise([0, *changes, len(total)]):
            symbols = _QPSK[rng.integers(4, size=(len(centres), len(self._carriers)))]
            each = (symbols @ self._carriers[:, start:stop]) * centres[:, start:stop]
            total[start:stop] = each.sum(axis=0)
        return total


class Receiver:
    """One Blackman–Harris windowed FFT a pulse, of the interference plus white noise."""

    def __init__(self, scenario: Scenario, carriers: F64, band: Band, rng: Generator) -> None:
        bins = max(1024, 64 * band.channels)
        self._interference = Interference(scenario, carriers, band, band.bandwidth_hz, bins)
        self._rng = rng
        window = _BLACKMAN_HARRIS @ _phasors(np.arange(4) / bins, bins).real
        self._window = (window / np.linalg.norm(window)).astype(np.float32)

    def spectrum(self, busy: NDArray) -> F32:
        heard = noise(self._window.shape, self._rng) + self._interference.samples(busy, self._rng)
        return np.abs(np.fft.fftshift(np.fft.fft(heard * self._window))) ** 2


def _phasors(cycles_per_sample: F64, samples: int) -> C64:
    phase = 2 * np.pi * np.outer(cycles_per_sample, np.arange(samples))
    return np.exp(1j * phase).astype(np.complex64)
