"""Vectors of complex numbers, or of floats, that a kernel keeps in registers.

A loop in `lanes` has no complex numbers, and a sum in it waits for each addition. A vector here is
four registers, so a sum over rows keeps the processor full. Each function says in NumPy what it
means, and a kernel gets the instructions of `vector_code.py` in its place.

A complex number takes two neighbouring lanes. `+`, `-`, `*` and `/` work lane by lane, with a
vector or a real number on the right.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from notchcast_kernels.state import aligned
from notchcast_kernels.transmit import vector_code as code

Vector = NDArray[Any]


def padded_zeros(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """Rows at least this long, which start on a cache line and are whole vectors on any machine."""
    items = code.WIDEST_BYTES // np.dtype(dtype).itemsize
    return aligned(np.zeros((*shape[:-1], shape[-1] + -shape[-1] % items), dtype))


@code.width
def width(row: np.ndarray) -> int:
    """How many of its items a vector holds."""
    return code.BYTES // row.itemsize


@code.zeros
def zeros(row: np.ndarray) -> Vector:
    """A vector of its precision."""
    return np.zeros(width(row), row.dtype).view(row.real.dtype)


@code.load
def load(row: np.ndarray, at: int) -> Vector:
    """The items from `at` on, which must fill it."""
    return row[np.arange(at, at + width(row))].view(row.real.dtype)


@code.load_rest
def load_rest(row: np.ndarray, at: int) -> Vector:
    """As `load`, with zeros past the row's end."""
    return load(np.append(row[at : at + width(row)], np.zeros(width(row), row.dtype)), 0)


@code.store
def store(row: np.ndarray, at: int, vector: Vector) -> None:
    row[np.arange(at, at + width(row))] = vector.astype(row.real.dtype).view(row.dtype)


@code.store_rest
def store_rest(row: np.ndarray, at: int, vector: Vector) -> None:
    """As `store`, with nothing written past the row's end."""
    items = row[at : at + width(row)]
    items[:] = vector.astype(row.real.dtype).view(row.dtype)[: len(items)]


@code.swapped
def swapped(vector: Vector) -> Vector:
    """Each real part changes places with its imaginary part."""
    return vector.reshape(-1, 2)[:, ::-1].flatten()


@code.conjugate
def conjugate(vector: Vector) -> Vector:
    return vector * np.resize(np.array([1, -1], vector.dtype), len(vector))


@code.root
def root(vector: Vector) -> Vector:
    return np.sqrt(vector)


@code.larger
def larger(vector: Vector, other: Vector | float) -> Vector:
    return np.maximum(vector, other)


@code.total
def total(vector: Vector) -> float:
    return float(vector.sum())


@code.greatest
def greatest(vector: Vector) -> float:
    return float(vector.max())
