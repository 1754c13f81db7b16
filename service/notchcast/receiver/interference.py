"""The interference that was really there, measured in what the clutter's fit leaves."""

import numpy as np
from scipy import fft

from notchcast.receiver.spectra import Grid, power
from notchcast_kernels.arrays import C64, F32

_LIT = 0.1  # of the mean gain: the noise in darker cells does not matter
_TELLING = 0.7  # of the noise, left by the fit: cells with less are no guide to it
_QUIETEST = 0.05  # the share of lit cells that must be free of interference
_EVIDENT = 2.0  # times the noise, which a cell of noise alone seldom reaches
_LEAST_NOISE = 1e-8  # of the echoes' power, for echoes that have none


def middle_power(residual: C64, grid: Grid) -> F32:
    """By cell, from the middle half of the window, which its edges disturb least."""
    frames = max(grid.window // (2 * grid.cells), 1)
    start = (grid.window - frames * grid.cells) // 2
    middle = fft.ifft(residual, overwrite_x=True)[:, start : start + frames * grid.cells]
    turn = (np.arange(grid.cells) + 0.5) / grid.cells
    taper = np.sin(np.pi * turn) ** 2 * np.exp(-1j * np.pi * turn)  # moved to the cells' centres
    taper = (taper / np.linalg.norm(taper)).astype(np.complex64)
    return power(fft.fft(middle.reshape(len(middle), frames, -1) * taper)).mean(axis=1)


def levels(residual: F32, unfitted: F32, sent: F32) -> tuple[F32, float]:
    """Interference and noise over the noise, and the noise. Each argument is a power by cell."""
    heard = residual / unfitted
    telling = (sent >= _LIT * sent.mean()) * unfitted
    lit = np.sort(heard[telling >= _TELLING * telling.max()])
    noise = lit[int(_QUIETEST * len(lit))]
    for _ in range(3):  # climb from the quietest cells to the median of the quiet ones
        noise = lit[np.searchsorted(lit, _EVIDENT * noise) // 2]
    noise = max(float(noise), _LEAST_NOISE)
    return np.where(heard > _EVIDENT * noise, heard / noise, np.float32(1)), noise


def whitening_filters(by_cell: F32, order: int) -> C64:
    """Each pulse's prediction-error filter, by Levinson's recursion: its gain² is 1 / `by_cell`."""
    half_cell = np.exp(1j * np.pi * np.arange(order + 1) / by_cell.shape[1])
    correlation = fft.ifft(by_cell.astype(float))[:, : order + 1] * half_cell
    taps, error = np.zeros_like(correlation), correlation[:, :1].real
    taps[:, 0] = 1
    for n in range(1, order + 1):
        reflection = -(taps[:, :n] * correlation[:, n:0:-1]).sum(axis=1, keepdims=True) / error
        taps[:, : n + 1] += reflection * taps[:, n::-1].conj()
        error = error * (1 - np.abs(reflection) ** 2)
    return (taps / error**0.5).astype(np.complex64)
