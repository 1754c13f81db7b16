"""A pulse between its samples, where converters and amplifiers clip."""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np
from scipy import fft

from notchcast.config import Config
from notchcast_kernels.arrays import C64, F32, F64, U8

# Points a sample. A peak between them is 0.04 or 0.17 dB higher at most.
_FINE, _TRIAL_POINTS = 16, 8
_BELOW_FULL_SCALE = 1 - 1e-6  # so that rounding does not make a pulse scale its samples down
_TRIALS, _LEAST_TRIALS, _TRIAL_SAMPLES = 48, 8, 1 << 16  # the start waits for them


def true_peaks(rows: C64, points: int = _FINE) -> F32:
    """A bound on the band-limited pulse, whether it is played alone or back to back."""
    size = rows.shape[-1]
    spectra = fft.fft(rows, 2 * size)[..., None, :] * _sincs(size, points)
    alone = np.abs(fft.ifft(spectra, overwrite_x=True)).max(axis=(-2, -1))
    repeated = np.abs(interpolate(fft.fft(rows, norm="forward"), points)).max(axis=-1)
    return np.maximum(alone, repeated) / math.cos(math.pi / 2 / points)


def at_full_scale(rows: C64) -> C64:
    return rows * (_BELOW_FULL_SCALE / true_peaks(rows))[..., None]


def crests(rows: C64, points: int = _FINE) -> F64:
    """The peak between the samples, over the peak at them."""
    return true_peaks(rows, points).astype(float) / np.abs(rows).max(axis=-1).clip(1e-30)


def find_margins(config: Config, notch: Callable[[U8], C64]) -> F64:
    """The crest to allow for, by the number of sub-channels notched. `notch` makes the samples.

    With none it is measured. Up to half, and past it, it is the worst of some trials, and as much
    again as that is worse than the usual one.
    """
    channels, rng = config.band.channels, np.random.default_rng(0)
    trials = min(_TRIALS, max(_LEAST_TRIALS, _TRIAL_SAMPLES // config.waveform.samples))
    margins = np.full(channels + 1, crests(notch(np.zeros(channels, np.uint8))).max())
    for counts in filter(len, np.array_split(np.arange(1, channels + 1), 2)):
        ranks = rng.random((trials, channels))
        ranks[::2, [0, -1]] += 1  # leave the band's two edges free: they beat the fastest
        notches = np.linspace(counts[0], counts[-1], trials).round()[:, None]
        masks = (ranks.argsort().argsort() < notches).astype(np.uint8)
        found = [crests(notch(mask), _TRIAL_POINTS).max() for mask in masks]
        margins[counts] = max(1, 2 * max(found) - np.median(found))
    return margins


def interpolate(spectra: C64, points: int) -> C64:
    """The pulses, back to back, at so many points a sample. A bin of 1 is a tone of 1."""
    size, half = spectra.shape[-1], (spectra.shape[-1] + 1) // 2
    wide = np.zeros((*spectra.shape[:-1], size * points), np.complex64)
    wide[..., :half], wide[..., half - size :] = spectra[..., :half], spectra[..., half:]
    if size % 2 == 0:  # the bin at half the sample rate belongs to both sides
        wide[..., half] = wide[..., -half] = spectra[..., half] / 2
    return fft.ifft(wide, norm="forward", overwrite_x=True)


def gather(fine: C64, size: int) -> C64:
    """The adjoint of `interpolate`, which overwrites `fine`."""
    wide, half = fft.fft(fine, overwrite_x=True), (size + 1) // 2
    if size % 2 == 0:
        wide[:, -half] = (wide[:, half] + wide[:, -half]) / 2
    return np.hstack([wide[:, :half], wide[:, half - size :]])


@lru_cache(maxsize=8)
def _sincs(size: int, points: int) -> C64:
    """The spectra of filters that advance a pulse by each fraction of a sample."""
    lags = fft.ifftshift(np.arange(-size, size)) + np.arange(points)[:, None] / points
    return fft.fft(np.sinc(lags).astype(np.float32))
