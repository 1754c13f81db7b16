"""The network's one matrix product. Eight sums at once keep the processor's multipliers full."""

import numpy as np

from notchcast_kernels.arrays import F32
from notchcast_kernels.jit import kernel
from notchcast_kernels.lanes import lanes

Rows = tuple[np.uint64, np.uint64, np.uint64, np.uint64]
Sums = tuple[float, float, float, float]


@kernel
def add_product(left: F32, right: F32, first: int, stop: int, out: F32) -> None:
    """out += left[:, first:stop] · right[first:stop]"""
    last = out.shape[0] - 1
    for column in lanes(out.shape[1]):
        for top in range(0, last + 1, 8):
            upper, lower = _four_from(top, last), _four_from(top + 4, last)
            above, below = _load(out, upper, column), _load(out, lower, column)
            for inner in range(max(first, 0), stop):
                factor = right[inner, column]
                above = _add(above, left, upper, inner, factor)
                below = _add(below, left, lower, inner, factor)
            _store(out, upper, column, above)
            _store(out, lower, column, below)


@kernel
def _four_from(top: int, last: int) -> Rows:
    """The last row stands in for any beyond it. Unsigned, an index needs no test of its sign."""
    a, b, c, d = min(top, last), min(top + 1, last), min(top + 2, last), min(top + 3, last)
    return np.uint64(a), np.uint64(b), np.uint64(c), np.uint64(d)


@kernel
def _load(out: F32, rows: Rows, column: int) -> Sums:
    return out[rows[0], column], out[rows[1], column], out[rows[2], column], out[rows[3], column]


@kernel
def _store(out: F32, rows: Rows, column: int, sums: Sums) -> None:
    out[rows[0], column], out[rows[1], column], out[rows[2], column], out[rows[3], column] = sums


@kernel
def _add(sums: Sums, left: F32, rows: Rows, inner: int, factor: float) -> Sums:
    return (
        sums[0] + left[rows[0], inner] * factor,
        sums[1] + left[rows[1], inner] * factor,
        sums[2] + left[rows[2], inner] * factor,
        sums[3] + left[rows[3], inner] * factor,
    )
