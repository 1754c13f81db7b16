"""Targets from a map, at a constant rate of false alarms."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft, ndimage

from notchcast.errors import InputError
from notchcast.receiver import inputs
from notchcast.receiver.spectra import power
from notchcast_kernels.arrays import F32

_GUARD = 3  # cells on each side, which a target's own main lobe may reach
_TRAINING = 128  # cells on each side: the threshold then costs 0.1 dB
_LEAST_NOISE = 1e-10  # of the strongest cell: rounding errors are no targets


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
    powers = power(inputs.normalised(cells, cells.size)[0])
    quiet = powers <= np.median(powers, axis=1, keepdims=True) * -np.log2(false_alarms / 1e3)
    for _ in range(2):
        count = _beside(quiet.astype(np.float32)).round()
        noise = _beside(powers * quiet) / np.maximum(count, 1)
        noise = np.maximum(noise, _LEAST_NOISE * powers.max())
        factor = count * (false_alarms ** (-1 / np.maximum(count, 1)) - 1)  # cell-averaging CFAR
        quiet = (powers <= factor * noise) | (count == 0)
    tops = powers == ndimage.maximum_filter(powers, 3, mode=("wrap", "nearest"))
    dopplers = fft.fftfreq(len(powers))
    found = [
        Detection(row, delay, float(dopplers[row]), float(10 * np.log10(ratio)))
        for (row, delay), ratio in zip(
            np.argwhere(tops & ~quiet).tolist(),
            powers[tops & ~quiet] / noise[tops & ~quiet],
            strict=True,
        )
    ]
    return sorted(found, key=lambda detection: -detection.snr_db)


def _beside(values: F32) -> F32:
    """The sum over each cell's training cells."""
    wide, narrow = (
        size * ndimage.uniform_filter1d(values, size, output=float, mode="constant")
        for size in (2 * (_GUARD + _TRAINING) + 1, 2 * _GUARD + 1)
    )
    return wide - narrow
