"""What every analysis first needs of a series: a check, a common scale and its time scales."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from notchcast.errors import InputError
from notchcast_kernels.arrays import F64

MIN_SAMPLES = 200


def standardise(series: ArrayLike) -> F64:
    """A copy with zero mean and unit variance, or an error that says why there is none."""
    values = np.squeeze(series)
    if values.dtype.kind not in "biuf":
        raise InputError(f"the series must hold real numbers, not {values.dtype}")
    if values.ndim > 1:
        raise InputError(f"the series must be one column, but its shape is {values.shape}")
    if values.size < MIN_SAMPLES:
        raise InputError(f"the series is too short: {values.size} samples, {MIN_SAMPLES} needed")
    if (missing := np.flatnonzero(~np.isfinite(values))).size:
        raise InputError(f"sample {missing[0]} (counted from 0) is {values[missing[0]]}")
    if values.min() == values.max():
        raise InputError(f"the series is constant: every sample is {values[0]:g}")
    x = values.astype(float)
    x /= np.abs(x).max()  # so that squares neither overflow nor vanish
    return (x - x.mean()) / x.std()


def mean_period(x: F64) -> float:
    """The reciprocal of the power-weighted mean frequency, in samples."""
    power = np.abs(fft.rfft(x - x.mean())) ** 2
    return float(1 / np.average(fft.rfftfreq(x.size), weights=power))


def correlation_time(x: F64) -> int:
    """The first lag at which the autocorrelation is below 1/e."""
    padded = fft.next_fast_len(2 * x.size, real=True)
    correlation = fft.irfft(np.abs(fft.rfft(x - x.mean(), padded)) ** 2, padded)[: x.size]
    return int(np.argmax(correlation < correlation[0] / np.e))


def exclusion(x: F64) -> int:
    """Samples this close in time are the same pass of the orbit, so they are not neighbours."""
    return int(min(max(mean_period(x), correlation_time(x)), x.size / 10))
