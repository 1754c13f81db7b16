"""Spectra on a circle long enough for no echo to wrap, and the equal cells that divide them."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from notchcast_kernels.arrays import F32

_MOST_CELLS = 128  # eight to each of the default sub-channels
_FRAMES = 32  # in a window: half of them give a cell's power to 1 dB


class Grid(NamedTuple):
    window: int  # W
    samples: int  # N
    cells: int
    bins: int  # at least W + N, and a whole number for each half of a cell

    @classmethod
    def of(cls, window: int, samples: int) -> Self:
        cells = min(_MOST_CELLS, 1 << max(window // _FRAMES, 1).bit_length() - 1)
        halves = 2 * cells
        return cls(window, samples, cells, halves * fast_length(-(-(window + samples) // halves)))

    @property
    def delays(self) -> int:
        """Those whose whole echo is inside the window."""
        return self.window - self.samples + 1


def fast_length(least: int) -> int:
    return fft.next_fast_len(least, real=True)  # factors of 2, 3 and 5 alone, which run fastest


def power(samples: NDArray) -> F32:
    return np.square(np.abs(samples))


def pooled(by_bin: F32, cells: int) -> F32:
    """Each cell's mean."""
    width = by_bin.shape[1] // cells
    return (by_bin.reshape(-1, width) @ np.full(width, 1 / width, np.float32)).reshape(-1, cells)


def spread(by_cell: F32, bins: int) -> F32:
    return np.repeat(by_cell, bins // by_cell.shape[1], axis=1)


def mixed(matrix: F32, rows: NDArray) -> NDArray:
    """A real matrix times complex rows, in half of the operations that `@` would take."""
    return (matrix @ rows.view(np.float32)).view(np.complex64)


def ramp(samples: int) -> F32:
    """From 0 to 1, with no corner."""
    return np.sin(np.pi / 2 * (np.arange(samples, dtype=np.float32) + 0.5) / samples) ** 2
