"""The spectrum of each pulse's samples."""

import numpy as np

from notchcast_kernels.arrays import F64

_BLACKMAN_HARRIS = (0.35875, -0.48829, 0.14128, -0.01168)  # sidelobes at −92 dB
LEAKAGE = 1e-7  # of a pulse's power: the sum of those sidelobes, with a margin


def periodograms(samples: np.ndarray, size: int) -> F64:
    """(antennas, samples) to (whole pulses, bins), scaled so that bins sum to the mean power."""
    from scipy import fft

    phase = 2 * np.pi * np.arange(size) / size
    window = sum(a * np.cos(k * phase) for k, a in enumerate(_BLACKMAN_HARRIS))
    window = (window / np.sqrt(size * np.sum(window**2))).astype(np.float32)
    with np.errstate(all="ignore"):  # a pulse with a sample that is not finite has no reading
        pulses = (
            samples[:, : samples.shape[1] // size * size].reshape(len(samples), -1, size) * window
        )
        if np.iscomplexobj(pulses):
            bins = fft.fftshift(fft.fft(pulses, overwrite_x=True), axes=-1)
        else:
            bins = fft.rfft(pulses)[..., : size // 2]
        power = np.square(np.abs(bins), dtype=float).mean(axis=0)
    power[power > np.finfo(np.float32).max] = np.nan
    return power
