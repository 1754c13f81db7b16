"""A pulse between its samples, where converters and amplifiers clip."""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np
from scipy import fft

from notchcast.config import Config
from notchcast_kernels.arrays import C64, F32, F64, U8

_FINE, _TRIAL_POINTS = (
    16,
    8,
)  # points a sample; a peak between them is 0.04 or 0.17 dB higher at most
_BELOW_FULL_SCALE = 1 - 1e-6  # so that rounding does not make a pulse scale its samples down
_SILENCE = 32  # samples after the pulse, in which its ringing dies away
_TRIALS, _LEAST_TRIALS, _TRIAL_SAMPLES = 48, 8, 1 << 16  # the start waits for them


def true_peaks(rows: C64, points: int = _FINE) -> F32:
    """A bound on the band-limited pulse, whether it is played alone or back to back."""
    size = rows.shape[-1]
    spectra = fft.fft(rows, 2 * size)[..., None, :] * _sincs(size, points)
    alone = np.abs(fft.ifft(spectra, overwrite_x=True)).max(axis=(-2, -1))
    seen = np.maximum(alone, np.abs(_interpolate(rows, size, points)).max(axis=-1))
    return seen / math.cos(math.pi / 2 / points)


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


def crest_cost(rows: C64, doublings: int, points: int) -> tuple[F32, C64]:
    """log(peak power / mean power) and its gradient, with a norm of the power for the peak.

    The norm is of order 2^doublings: a low one is smooth, and a high one is close to the peak.
    It is taken over this many `points` a sample.
    """
    size = rows.shape[1]
    padded = fft.next_fast_len(size + _SILENCE)
    fine = _interpolate(rows, padded, points)
    power = np.abs(fine) ** 2
    top = power.max(axis=1, keepdims=True)
    power /= top
    np.maximum(power, np.float32(1e-20 ** (0.5**doublings)), out=power)  # denormals are slow
    raised = power * power
    for _ in range(doublings - 1):
        raised *= raised
    total, energy = raised.sum(axis=1, keepdims=True), np.vecdot(rows, rows).real[:, None]
    fine *= raised / power
    slope = _decimate(fine, padded)[:, :size] * (2 / (total * top)) - rows * (2 / energy)
    return (np.log(top / energy) + np.log(total) / 2**doublings)[:, 0], slope


@lru_cache(maxsize=8)
def _sincs(size: int, points: int) -> C64:
    """The spectra of filters that advance a pulse by each fraction of a sample."""
    lags = fft.ifftshift(np.arange(-size, size)) + np.arange(points)[:, None] / points
    return fft.fft(np.sinc(lags).astype(np.float32))


def _interpolate(rows: C64, size: int, factor: int) -> C64:
    spectra, half = fft.fft(rows, size, norm="forward"), (size + 1) // 2
    wide = np.zeros((*rows.shape[:-1], size * factor), np.complex64)
    wide[..., :half], wide[..., half - size :] = spectra[..., :half], spectra[..., half:]
    if size % 2 == 0:  # the bin at half the sample rate belongs to both sides
        wide[..., half] = wide[..., -half] = spectra[..., half] / 2
    return fft.ifft(wide, norm="forward", overwrite_x=True)


def _decimate(fine: C64, size: int) -> C64:
    """The adjoint of `_interpolate`."""
    wide, half = fft.fft(fine, overwrite_x=True), (size + 1) // 2
    if size % 2 == 0:
        wide[:, -half] = (wide[:, half] + wide[:, -half]) / 2
    return fft.ifft(np.hstack([wide[:, :half], wide[:, half - size :]]), overwrite_x=True)
