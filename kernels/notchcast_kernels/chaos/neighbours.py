"""Nearest neighbours among delay vectors X(i) = [x(i), x(i+τ), …], and how far they drift apart.

The search is exhaustive, as a tree cannot leave out the neighbours that are merely close in time.
"""

import math

import numpy as np

from notchcast_kernels.arrays import F64, I64
from notchcast_kernels.jit import kernel

# Below this squared distance, in variances, two vectors differ by rounding alone.
COINCIDENT = 1e-20


@kernel
def nearest(
    series: F64, delay: int, dimension: int, vectors: int, references: I64, exclusion: int
) -> I64:
    """For each reference i, the j < `vectors` with |i − j| > `exclusion` whose X(j) is nearest."""
    found = np.empty_like(references)
    squares = np.empty(vectors)
    for n, i in enumerate(references):
        squares[:] = 0.0
        for lag in range(0, dimension * delay, delay):
            _add_squares(series[lag:], series[i + lag], squares)
        squares[max(0, i - exclusion) : i + exclusion + 1] = np.inf
        found[n] = _smallest(squares)
    return found


@kernel
def _add_squares(samples: F64, centre: float, squares: F64) -> None:
    for j in range(squares.size):
        squares[j] += (samples[j] - centre) ** 2


@kernel
def _smallest(squares: F64) -> int:
    """argmin. Non-negative floats order as their bits do, and an integer minimum vectorises."""
    bits = squares.view(np.int64)
    least = bits[0]
    for j in range(bits.size):
        least = min(least, bits[j])
    j = 0
    while bits[j] != least:
        j += 1
    return j


@kernel
def mean_log_distance(
    series: F64, delay: int, dimension: int, first: I64, second: I64, steps: int
) -> F64:
    """y(k) = the mean over pairs of ln ‖X(first + k) − X(second + k)‖, without coincident ones."""
    total, counted = np.zeros(steps), np.zeros(steps)
    for pair in range(first.size):
        left, right = series[first[pair] :], series[second[pair] :]
        for k in range(steps):
            square = 0.0
            for lag in range(k, k + dimension * delay, delay):
                square += (left[lag] - right[lag]) ** 2
            if square > COINCIDENT:
                total[k] += math.log(square)
                counted[k] += 1
    for k in range(steps):
        total[k] = 0.5 * (total[k] / counted[k] if counted[k] else math.log(COINCIDENT))
    return total
