"""Finds the first index of the highest score."""

import math

import numpy as np

from notchcast_kernels.arrays import F32, F64
from notchcast_kernels.jit import kernel
from notchcast_kernels.lanes import convert, first_where, greatest, lanes, where
from notchcast_kernels.occupancy.history import DEPTH, I32

LOWEST_RANK = -(2**31)


@kernel
def rank(score: int, index: int) -> int:
    """One number that orders scores within ±2¹⁹, and equal ones by the lower index."""
    return score * DEPTH - index + (DEPTH - 1)


@kernel
def index_of(ranked: int) -> int:
    return ~ranked & DEPTH - 1


@kernel
def best_index(scores: I32, start: int, stop: int) -> int:
    best = LOWEST_RANK
    for index in lanes(start, stop):
        number = convert(index, np.int32)
        best = where(number < stop, max(best, rank(scores[index], number)), best)
    return index_of(greatest(best))


@kernel
def peak_index(heights: F32 | F64, start: int, stop: int) -> int:
    """The same for floats."""
    highest = -math.inf
    for index in lanes(start, stop):
        highest = where(convert(index, np.int32) < stop, max(highest, heights[index]), highest)
    for index in lanes(start, stop):
        peak = first_where(heights[index] >= greatest(highest), index)
        if peak >= 0:
            return peak
    return start
