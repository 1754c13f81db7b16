"""Correlation sums of the C-C method (Kim, Eykholt and Salas, 1999), in the maximum norm.

Two delay vectors are within r when every one of their sample pairs is. So each pair of samples is
compared once, its four answers go in the four 16-bit lanes of one integer, and a vector's answers
are the AND of consecutive integers.
"""

import numpy as np

from notchcast_kernels.arrays import F64, I64
from notchcast_kernels.jit import kernel

DIMENSIONS = 5
RADII = 4
_LANE_BITS = 16
MAX_SAMPLES = 2**_LANE_BITS - 1


@kernel
def correlation_sums(series: F64, radius_step: float) -> F64:
    """C[m−1, j−1]: the share of pairs of lag-one m-vectors that lie within j·`radius_step`."""
    sums = np.zeros((DIMENSIONS, RADII))
    near = np.zeros(series.size + DIMENSIONS, np.int64)
    for offset in range(1, series.size):
        pairs = series.size - offset
        _compare(series, series[offset:], radius_step, near)
        near[pairs] = 0  # ends every vector that would run past the series
        _count(near, pairs, sums)
    for m in range(DIMENSIONS):
        vectors = series.size - m
        for j in range(RADII):
            sums[m, j] /= vectors * (vectors - 1) / 2
    return sums


@kernel
def _compare(earlier: F64, later: F64, radius_step: float, near: I64) -> None:
    for i in range(later.size):
        distance = abs(earlier[i] - later[i])
        lanes = 0
        for j in range(RADII):
            lanes |= int(distance <= (j + 1) * radius_step) << (_LANE_BITS * j)
        near[i] = lanes


@kernel
def _count(near: I64, pairs: int, sums: F64) -> None:
    one = two = three = four = five = 0
    for i in range(pairs):
        first_two = near[i] & near[i + 1]
        first_four = first_two & near[i + 2] & near[i + 3]
        one += near[i]
        two += first_two
        three += first_two & near[i + 2]
        four += first_four
        five += first_four & near[i + 4]
    for m, lanes in enumerate((one, two, three, four, five)):
        for j in range(RADII):
            sums[m, j] += (lanes >> (_LANE_BITS * j)) & MAX_SAMPLES


@kernel
def dependence(series: F64, delay: int, radius_step: float) -> F64:
    """S[m−2, j−1] = the mean over the `delay` interleaved subseries of C(m, r) − C(1, r)^m."""
    result = np.zeros((DIMENSIONS - 1, RADII))
    for first in range(delay):
        sums = correlation_sums(series[first::delay].copy(), radius_step)
        for j in range(RADII):
            independent = sums[0, j]
            for m in range(1, DIMENSIONS):
                independent *= sums[0, j]
                result[m - 1, j] += (sums[m, j] - independent) / delay
    return result
