"""What a radar's receiver hears in one coherent interval: targets, clutter and interference.

Arrays have a row for each pulse. Powers are per sample, over the receiver's noise, for a pulse at
full scale, so a pulse that gives up energy gets weaker echoes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import fft

from notchcast.config.band import Band
from notchcast.rig.scenarios import Scenario
from notchcast.rig.scenarios.scenario import Signal
from notchcast.rig.signals import Interference, draw_carriers, noise
from notchcast_kernels.arrays import C64, F64

_OVERSAMPLING = 4  # enough for an amplifier's third-order products not to fold into the band


class Target(NamedTuple):
    delay: float  # samples
    doppler: float  # cycles per pulse interval
    snr_db: float


@dataclass(frozen=True)
class Scene:
    window: int = 4096  # samples received after each pulse
    targets: Sequence[Target] = ()
    clutter_db: float | None = None
    clutter_spread: float = 0.005  # σ of its Gaussian spectrum, in cycles per pulse interval
    clutter_doppler: float = 0.0  # and its centre

    def echoes(self, sent: NDArray, rng: Generator, times: F64 | None = None) -> C64:
        """Targets, clutter and noise. `times` is in pulse intervals.

        Clutter lies at every delay that reaches the window, from before it and beyond it too.
        """
        pulses, samples = sent.shape
        times = np.arange(pulses, dtype=float) if times is None else times
        bins = fft.next_fast_len(self.window + 2 * samples)
        heard = noise((pulses, self.window), rng)
        response = np.zeros((pulses, bins), np.complex64)
        if self.clutter_db is not None:
            modes = self.clutter_modes(times) * (10 ** (self.clutter_db / 10) / samples) ** 0.5
            response += modes.astype(np.complex64) @ (bins**0.5 * noise((len(modes.T), bins), rng))
        for delay, doppler, snr_db in self.targets:
            slow = 10 ** (snr_db / 20) * np.exp(2j * np.pi * doppler * times)
            response += np.outer(slow, np.exp(-2j * np.pi * delay * fft.fftfreq(bins)))
        return heard + fft.ifft(response * fft.fft(np.complex64(sent), bins))[:, : self.window]

    def clutter_modes(self, times: F64) -> NDArray:
        """Columns whose sum with white weights has the clutter's correlation between pulses."""
        lags = times[:, None] - times
        powers, modes = np.linalg.eigh(np.exp(-2 * (np.pi * self.clutter_spread * lags) ** 2))
        kept = powers > 1e-12 * powers[-1]
        drift = np.exp(2j * np.pi * self.clutter_doppler * times)
        return drift[:, None] * modes[:, kept] * powers[kept] ** 0.5


def interference(
    busy: NDArray, window: int, band: Band, signal: Signal, inr_db: float, rng: Generator
) -> C64:
    """`inr_db` is one busy sub-channel's power over the noise of the whole band."""
    scenario = Scenario(signal=signal, inr_db=inr_db)
    source = Interference(scenario, draw_carriers(scenario, rng), band, band.sample_rate_hz, window)
    return np.stack([source.samples(row, rng) for row in busy])


def amplified(sent: NDArray, drive_db: float = 0.0) -> C64:
    """Through an amplifier that clips at full scale, between the samples too.

    What spreads beyond the sample rate is filtered out, as in a loop-back replica.
    """
    samples = sent.shape[-1]
    bins = 2 * fft.next_fast_len(samples)
    in_band = fft.fftfreq(bins, 1 / bins).round().astype(int)
    spectra = np.zeros((*sent.shape[:-1], _OVERSAMPLING * bins), np.complex64)
    spectra[..., in_band] = fft.fft(sent, bins, norm="forward") * 10 ** (drive_db / 20)
    fine = fft.ifft(spectra, norm="forward")
    fine /= np.maximum(np.abs(fine), 1)
    return fft.ifft(fft.fft(fine, norm="forward")[..., in_band], norm="forward")[..., :samples]


def quantised(samples: NDArray, bits: int, full_scale: float = 1.0) -> C64:
    """Through a converter, which rounds and clips I and Q."""
    top = 2 ** (bits - 1) - 1
    parts = np.ascontiguousarray(samples, np.complex64).view(np.float32) * (top / full_scale)
    return (parts.round().clip(-top, top) * (full_scale / top)).view(np.complex64)
