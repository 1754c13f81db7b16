"""The line through the last two fixes, on which a forecast leans while the line does better.

Its share is the least-squares one over the latest fixes, each forecast from the fix before.
"""

from notchcast_kernels.arrays import F64
from notchcast_kernels.jit import kernel
from notchcast_kernels.positions.imm import Index, power
from notchcast_kernels.positions.platform import MEMORY, Platform

AGREEMENT, POWER = range(2)  # the columns of a fit, which has a row for each plane
_LUCK = 0.15  # a share that chance alone often gives
_MEMORY_SHARE = 0.05  # of the track: a model that has led for long is not unseated by a few fixes
_MEMORY_FIXES = 3.0, 200.0  # the least and the most


@kernel
def straight_on(platform: Platform, steps: float) -> tuple[complex, complex]:
    """In both planes, `steps` after the last of at least two fixes."""
    recent, fixes = platform.recent, platform.fixes[0]
    new, old = (fixes - 1) & (MEMORY - 1), (fixes - 2) & (MEMORY - 1)
    onward = steps * platform.step[0] / (recent[new, 0] - recent[old, 0])
    x = recent[new, 1] + onward * (recent[new, 1] - recent[old, 1])
    y = recent[new, 2] + onward * (recent[new, 2] - recent[old, 2])
    return complex(x, y), complex(recent[new, 3] + onward * (recent[new, 3] - recent[old, 3]))


@kernel
def line_share(fit: F64, plane: Index) -> float:
    share = fit[plane, AGREEMENT] / (fit[plane, POWER] + 1e-24)
    return min(max((share - _LUCK) / (1 - _LUCK), 0.0), 1.0)


@kernel
def fit_line(fit: F64, plane: Index, miss: complex, offset: complex, fixes: int) -> None:
    """`miss` leads from the model's forecast to the fix, and `offset` to the line's forecast."""
    rate = 1.0 / min(_MEMORY_FIXES[0] + _MEMORY_SHARE * fixes, _MEMORY_FIXES[1])
    agreement = (miss * offset.conjugate()).real
    fit[plane, AGREEMENT] += rate * (agreement + 1e-30 - fit[plane, AGREEMENT])
    fit[plane, POWER] += rate * (power(offset) + 1e-30 - fit[plane, POWER])
