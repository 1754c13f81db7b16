"""Hermitian band matrices, factorised and solved `LANES` at a time.

A band is (column, rows below the diagonal, lane), and a vector is (row, lane). Both end in a band's
width of spare rows. Real and imaginary parts are apart, or the loops would not be vectorised.
"""

import numpy as np

from notchcast_kernels.arrays import F32
from notchcast_kernels.jit import kernel


@kernel
def factorise(real: F32, imaginary: F32) -> None:
    """Cholesky in place. The diagonal is left inverted."""
    columns, width, lanes = real.shape
    for f in range(columns - width):
        for n in range(lanes):
            real[f, 0, n] = 1 / np.sqrt(real[f, 0, n])
        for below in range(1, width):
            _scale(real[f, below], imaginary[f, below], real[f, 0])
        for right in range(1, width):
            for below in range(width - right):
                for n in range(lanes):
                    a, b = real[f, right + below, n], imaginary[f, right + below, n]
                    c, d = real[f, right, n], imaginary[f, right, n]
                    real[f + right, below, n] -= a * c + b * d
                    imaginary[f + right, below, n] -= b * c - a * d


@kernel
def solve(real: F32, imaginary: F32, x: F32, y: F32) -> None:
    """With that factor, for the vector x + iy, in place."""
    columns, width, lanes = real.shape
    for f in range(columns - width):
        _scale(x[f], y[f], real[f, 0])
        for below in range(1, width):
            for n in range(lanes):
                a, b, c, d = x[f, n], y[f, n], real[f, below, n], imaginary[f, below, n]
                x[f + below, n] -= a * c - b * d
                y[f + below, n] -= a * d + b * c
    x[columns - width :] = y[columns - width :] = 0
    for f in range(columns - width - 1, -1, -1):
        for below in range(1, width):
            for n in range(lanes):
                a, b = x[f + below, n], y[f + below, n]
                c, d = real[f, below, n], imaginary[f, below, n]
                x[f, n] -= a * c + b * d
                y[f, n] -= b * c - a * d
        _scale(x[f], y[f], real[f, 0])


@kernel
def _scale(x: F32, y: F32, scales: F32) -> None:
    for n in range(len(x)):
        x[n] *= scales[n]
        y[n] *= scales[n]
