"""A small symmetric system for each bin, all solved at once.

The last axis is the bin. A matrix is packed as the rows of its lower triangle.
"""

import numpy as np

from notchcast_kernels.arrays import F32
from notchcast_kernels.jit import kernel


@kernel
def _packed(row: int, column: int) -> int:
    larger = max(row, column)
    return larger * (larger + 1) // 2 + min(row, column)


@kernel
def factorise(normal: F32, prior: F32, loading: F32) -> None:
    """Cholesky in place, with `prior` and `loading` on the diagonal, which is left inverted."""
    for k in range(len(prior)):
        pivot = normal[_packed(k, k)]
        for row in range(k, len(prior)):
            entry = normal[_packed(row, k)]
            for before in range(k):
                _subtract(entry, normal[_packed(row, before)], normal[_packed(k, before)])
            if row == k:
                for f in range(len(pivot)):
                    pivot[f] = 1 / np.sqrt(max(pivot[f], np.float32(0)) + prior[k] + loading[f])
            else:
                _scale(entry, pivot)


@kernel
def solve(factor: F32, sums: F32) -> None:
    """In place."""
    count = len(sums)
    for k in range(count):
        for other in range(k):
            _subtract(sums[k], factor[_packed(k, other)], sums[other])
        _scale(sums[k], factor[_packed(k, k)])
    for k in range(count - 1, -1, -1):
        for other in range(k + 1, count):
            _subtract(sums[k], factor[_packed(other, k)], sums[other])
        _scale(sums[k], factor[_packed(k, k)])


@kernel
def _subtract(total: F32, left: F32, right: F32) -> None:
    for f in range(len(total)):
        total[f] -= left[f] * right[f]


@kernel
def _scale(values: F32, scales: F32) -> None:
    for f in range(len(values)):
        values[f] *= scales[f]
