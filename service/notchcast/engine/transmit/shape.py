"""What every design descends on:

    log(peak power between the samples / mean power) + μ·(range sidelobes' energy).

A norm of the power stands in for the peak: a low one is smooth, and a high one is close to it.
"""

from typing import NamedTuple

import numpy as np
from scipy import fft

from notchcast.config import Config
from notchcast.engine.transmit.band import bins_per_channel
from notchcast.engine.transmit.peaks import gather, interpolate
from notchcast_kernels.arrays import C64, F32

_EDGE_WEIGHT = 10.0  # on energy at half the sample rate, which no converter can reproduce


class Aim(NamedTuple):
    doublings: int  # the norm's order is 2 to this power
    points: int  # a sample, that the norm sees
    sidelobe_weight: float  # μ


class Shape:
    def __init__(self, config: Config, sample_weights: F32) -> None:
        """For pulses played back to back. The share of the energy in each sample has its price."""
        self.size = size = len(sample_weights)
        self._sample_weights = sample_weights / size
        self._half_bin = np.exp(-1j * np.pi * np.arange(size) / size).astype(np.complex64)
        self._main_lobe = round(config.waveform.samples / bins_per_channel(config))
        self._edge = slice(size - (guard := round(size**0.5 / 4)), size + guard + 1)

    def cost(self, spectra: C64, aim: Aim) -> tuple[F32, C64]:
        """For each row, with its gradient."""
        size, energy = self.size, np.vecdot(spectra, spectra).real[:, None]
        fine = interpolate(spectra, aim.points)
        rows = fine[:, :: aim.points].copy()
        between = fft.fft(rows * self._half_bin, norm="forward", overwrite_x=True)
        density = np.empty((len(rows), 2 * size), np.float32)
        density[:, ::2], density[:, 1::2] = np.abs(spectra), np.abs(between)
        density *= density * (size / energy)
        spread, pull = self._spectrum_cost(density, aim.sidelobe_weight)
        pull *= 2 / energy
        priced = rows * (self._sample_weights * (2 / energy))
        price = np.vecdot(rows, priced).real / 2

        log_peak, fine = _log_norm(fine, aim.doublings)
        priced += fft.ifft(between * pull[:, 1::2], overwrite_x=True) * self._half_bin.conj()
        fine[:, :: aim.points] += priced
        slope = gather(fine, size) + spectra * pull[:, ::2]
        slope -= spectra * (np.vecdot(spectra, slope).real[:, None] / energy)  # size is no matter
        return log_peak - np.log(energy[:, 0]) + spread + price, slope

    def _spectrum_cost(self, density: F32, sidelobe_weight: float) -> tuple[F32, F32]:
        """Of densities with a mean of 1. The gradient is times half their length."""
        lobes = fft.rfft(density, norm="forward")  # the matched filter's output, with a peak of 1
        lobes[:, : self._main_lobe] = 0  # nearer ones are the mask's own
        pull = fft.irfft(lobes * sidelobe_weight, norm="forward", overwrite_x=True)
        cost = np.vecdot(pull, density) + _EDGE_WEIGHT * density[:, self._edge].sum(axis=1)
        pull[:, self._edge] += _EDGE_WEIGHT / 2
        return cost / density.shape[1], pull


def _log_norm(points: C64, doublings: int) -> tuple[F32, C64]:
    """Of each row's power, with its gradient, which takes the place of `points`."""
    power = np.abs(points) ** 2
    top = power.max(axis=1, keepdims=True)
    power *= 1 / top
    np.maximum(power, np.float32(1e-20 ** (0.5**doublings)), out=power)  # denormals are slow
    raised = power * power
    for _ in range(doublings - 1):
        raised *= raised
    total = raised.sum(axis=1, keepdims=True)
    points *= raised / power * (2 / (total * top))
    return (np.log(top) + np.log(total) / 2**doublings)[:, 0], points
