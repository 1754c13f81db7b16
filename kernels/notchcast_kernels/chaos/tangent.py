"""The growth of a small error under a model x(n+τ) = f(X(n)), from the model's gradients."""

import math

import numpy as np

from notchcast_kernels.arrays import F64
from notchcast_kernels.jit import kernel


@kernel
def log_growth(gradients: F64) -> float:
    """The mean log growth per step of a tangent vector; row k is ∇f at step k of one orbit.

    v ← [v₂, …, v_m, ∇f·v]. The first steps only turn v toward the unstable direction.
    """
    steps, dimension = gradients.shape
    settling = min(2 * dimension, steps // 2)
    vector = np.ones(dimension)
    total = 0.0
    for k in range(steps):
        newest = 0.0
        for i in range(dimension):
            newest += gradients[k, i] * vector[i]
            vector[i] = vector[min(i + 1, dimension - 1)]
        vector[-1] = newest
        length = _normalise(vector)
        if k >= settling:
            total += math.log(length)
    return total / (steps - settling)


@kernel
def _normalise(vector: F64) -> float:
    square = 1e-200  # a model with no gradient at all leaves a zero vector
    for value in vector:
        square += value * value
    length = math.sqrt(square)
    for i in range(vector.size):
        vector[i] /= length
    return length
