"""The normalised least-mean-squares filter."""

from notchcast_kernels.arrays import F64, I64
from notchcast_kernels.jit import kernel
from notchcast_kernels.matrices import dot


@kernel
def adapt(weights: F64, features: F64, targets: F64, order: I64, rate: float) -> None:
    """w += μ·(y − w·u)·u / (u·u), for each row u of `features` in `order`. No row may be zero."""
    for n in order:
        row = features[n]
        amount = rate * (targets[n] - dot(weights, row)) / dot(row, row)
        for i in range(weights.size):
            weights[i] += amount * row[i]
