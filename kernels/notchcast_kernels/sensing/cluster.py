"""Finds noise among powers of which most may hold interference."""

import math

from notchcast_kernels.arrays import F64
from notchcast_kernels.jit import kernel

LOWEST_SHARE = 0.15  # less of the band, or of the time, is a notch or a dropout
SAME_LEVEL = 1.41  # levels within 1.5 dB are never told apart


@kernel
def reach(variance: float) -> float:
    """The ratio to its mean that a power of this relative variance passes once in 200 times."""
    return max(1 + 2.5 * math.sqrt(variance) + 2 * variance, SAME_LEVEL)


@kernel
def quantile(values: F64, size: int, rank: int) -> float:
    """The value with `rank` others below it, or 4 if that is less. It takes no branch on them."""
    a = b = c = d = e = math.inf
    for i in range(size):
        x = values[i]
        e, d = min(e, max(d, x)), min(d, max(c, x))
        c, b, a = min(c, max(b, x)), min(b, max(a, x)), min(a, x)
    return (a, b, c, d, e)[min(rank, 4)]


@kernel
def lowest_cluster(values: F64, size: int, variance: float) -> tuple[float, int]:
    """Its mean and size: from a low quantile, move to the mean of what is in reach until still."""
    ratio = reach(variance)
    unluckiest = quantile(values, size, int(max(LOWEST_SHARE * size - 0.5, 0)))
    mean, members = unluckiest * (1 + 4 * variance), 0
    for _ in range(size):
        total, count = 0.0, 0
        for i in range(size):
            if mean <= values[i] * ratio**2 and values[i] <= mean * ratio:
                total += values[i]
                count += 1
        if count == 0 or count == members:  # `in` would compile a loop
            break
        mean, members = total / count, count
    return mean, max(members, 1)
