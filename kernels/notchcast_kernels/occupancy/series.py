"""Powers by series. Unlike calls to the maths library, these work on lanes."""

import math

from notchcast_kernels.jit import kernel


@kernel
def exp(x: float) -> float:
    """To 1 part in 10¹², for x within ±600. Ten squarings undo the division."""
    small, power = x / 1024.0, 1.0
    for term in range(13, 0, -1):
        power = 1.0 + power * (small * (1.0 / term))
    for _ in range(10):
        power *= power
    return power


@kernel
def log(x: float) -> float:
    """To 1 part in 10⁹ for x from 0.001 to 1, and in 500 at 10⁻¹². It is 32·atanh of `ratio`."""
    root = math.sqrt(math.sqrt(math.sqrt(math.sqrt(x))))
    ratio, series = (root - 1.0) / (root + 1.0), 0.0
    for term in range(11, 0, -2):
        series = 1.0 / term + series * (ratio * ratio)
    return 32.0 * ratio * series
