"""Spectra on a circle long enough for no echo to wrap, and the cells that divide them."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from notchcast_kernels.arrays import C64, F32, F64, I64

_MOST_CELLS = 128  # eight to each of the default sub-channels
_FRAMES = 32  # in a window: half of them give a cell's power to 1 dB


class Grid(NamedTuple):
    window: int  # W
    samples: int  # N
    cells: int
    bins: int  # barely over W + N: the longer the unheard gap, the more the window's ends lose

    @classmethod
    def of(cls, window: int, samples: int) -> Self:
        cells = min(_MOST_CELLS, 1 << max(window // _FRAMES, 1).bit_length() - 1)
        return cls(window, samples, cells, 16 * fft.next_fast_len(-(-(window + samples) // 16)))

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
    edges = _edges(by_bin.shape[1], cells)
    return (np.add.reduceat(by_bin, edges[:-1], axis=1) / np.diff(edges)).astype(np.float32)


def middles(by_bin: F32, cells: int) -> F32:
    return by_bin.take(_edges(by_bin.shape[1], 2 * cells)[1::2], axis=1)


def spread(by_cell: F32, bins: int) -> F32:
    return np.repeat(by_cell, np.diff(_edges(bins, by_cell.shape[1])), axis=1)


def _edges(bins: int, cells: int) -> I64:
    return (np.arange(cells + 1) * bins + cells // 2) // cells


def mixed(matrix: F32, rows: NDArray) -> NDArray:
    """A real matrix times complex rows, in half of the operations that `@` would take."""
    return (matrix @ rows.view(np.float32)).view(np.complex64)


def scaled(rows: C64, by_column: F32) -> C64:
    """In place, and without the conversion to complex that `*=` would make."""
    rows.view(np.float32)[:] *= by_column.repeat(2)
    return rows


def ramp(samples: int) -> F32:
    """From 0 to 1, with no corner."""
    return np.sin(np.pi / 2 * (np.arange(samples, dtype=np.float32) + 0.5) / samples) ** 2


def top(places: F64, heights: F32) -> float:
    """Of a parabola through the highest and its neighbours."""
    best = int(np.clip(heights.argmax(), 1, len(heights) - 2))
    left, middle, right = heights[best - 1 : best + 2]
    bend = 2 * middle - left - right
    offset = np.clip((right - left) / (2 * bend), -1, 1) if bend > 0 else 0
    return places[best] + offset * (places[1] - places[0])
