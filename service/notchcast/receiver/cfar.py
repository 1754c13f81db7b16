"""Targets from a map, at a constant rate of false alarms."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import fft

from notchcast.errors import InputError
from notchcast.receiver import inputs
from notchcast.receiver.spectra import power
from notchcast_kernels.arrays import F32, F64, I64

_GUARD = 3  # cells on each side, which a target's own main lobe may reach
_TRAINING = 128  # cells on each side: the threshold then costs 0.1 dB
_LEAST_NOISE = 1e-10  # of the strongest cell: rounding errors are no targets
_CANCELLED = 0.01  # of the usual row's noise: in a quieter one, what stands out is leftover clutter


class Detection(NamedTuple):
    row: int
    delay: int  # samples, and the column
    doppler: float  # cycles per pulse interval, from −0.5 to 0.5
    snr_db: float


def detect(cells: ArrayLike, false_alarms: float = 1e-7) -> list[Detection]:
    """The peaks that stand out from the cells beside them in range, the strongest first.

    `false_alarms` is the chance for one cell of noise. A cell that passes is left out of its
    neighbours' noise, so that a strong target does not hide a weak one.
    """
    if not 0 < false_alarms < 1:
        raise InputError("false_alarms is a chance for each cell, between 0 and 1")
    cells = inputs.table("the map", cells, "delays")
    if not np.iscomplexobj(cells):
        raise InputError("the map must be complex, as range_doppler gives it, not its power")
    heard = np.asarray(cells.any(axis=0))  # blanked and padded delays have no noise to average
    start, end = int(heard.argmax()), len(heard) - int(heard[::-1].argmax())
    powers = power(inputs.normalised(cells[:, start:end], cells.size)[0])
    by_row = np.partition(powers, middle := powers.shape[1] // 2)[:, middle]
    least_noise = float(max(_LEAST_NOISE * powers.max(), _CANCELLED * np.median(by_row)))
    found = []
    for row, doppler in enumerate(fft.fftfreq(len(powers)).tolist()):
        delays, noises = _passing(powers[row], by_row[row], least_noise, false_alarms)
        around = np.arange(row - 1, row + 2) % len(powers)
        for delay, noise in zip(delays.tolist(), noises, strict=True):
            if (peak := powers[row, delay]) == powers[around, max(delay - 1, 0) : delay + 2].max():
                snr_db = float(10 * np.log10(peak / noise))
                found.append(Detection(row, start + delay, doppler, snr_db))
    return sorted(found, key=lambda detection: -detection.snr_db)


def _passing(row: F32, median: float, least_noise: float, false_alarms: float) -> tuple[I64, F64]:
    """The cells over their thresholds, and the noise beside each."""
    counts = np.arange(2 * _TRAINING + 1)
    factors = counts * (false_alarms ** (-1 / counts.clip(1)) - 1)  # cell-averaging CFAR
    quiet = row <= median * -np.log2(false_alarms / 1e3)
    for _ in range(2):
        count = _beside(quiet)
        noise = np.maximum(_beside(row * quiet.astype(float)) / np.maximum(count, 1), least_noise)
        quiet, before = (row <= factors[count] * noise) | (count == 0), quiet
        if np.array_equal(quiet, before):
            break
    return np.flatnonzero(~quiet), noise[~quiet]


def _beside(values: NDArray) -> NDArray:
    """The sum over each cell's training cells."""
    reach = _GUARD + _TRAINING
    zeros = np.zeros(reach + 1, values.dtype)
    sums = np.concatenate([zeros, values, zeros]).cumsum()
    sides = sums[_TRAINING:] - sums[:-_TRAINING]
    return sides[: len(values)] + sides[reach + _GUARD + 1 :][: len(values)]
