"""The Lyapunov exponent of a smooth model of the series, from the product of its Jacobians.

    x(n+τ) = Σ_k β_k · exp(−2·‖X(n) − c_k‖² / m)

Its perturbations are infinitesimal, so unlike real neighbours they never saturate or drown in
noise. It can be trusted only as far as the model fits.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from notchcast.trajectory.chaos.embedding import Embedding, embed, prediction_error
from notchcast.trajectory.chaos.series import exclusion
from notchcast_kernels.arrays import F64
from notchcast_kernels.chaos.tangent import log_growth

_CENTRES = 250
_RIDGES = np.logspace(-14, -4, 6)  # relative to the largest eigenvalue


@dataclass(frozen=True)
class Tangent:
    exponent: float  # per sample
    error_ratio: float  # the model's held-out error over that of nearest neighbours


def tangent_exponent(x: F64, embedding: Embedding) -> Tangent:
    # A shorter step in more dimensions makes the map smoother.
    fine = Embedding(max(1, embedding.delay // 2), embedding.dimension + 3)
    rows = embed(x, fine.delay, fine.dimension + 1)[:, ::-1]
    inputs, targets = rows[:, :-1], rows[:, -1]
    centres = np.random.default_rng(0).permutation(inputs)[: min(_CENTRES, len(inputs) // 4)]
    sharpness = 2 / fine.dimension
    features = np.exp(-sharpness * cdist(inputs, centres, "sqeuclidean"))
    weights, error = _fit(features, targets)

    terms = features * weights
    gradients = 2 * sharpness * (terms @ centres - terms.sum(axis=1, keepdims=True) * inputs)
    orbits = [gradients[first :: fine.delay].copy() for first in range(fine.delay)]
    exponent = np.mean([log_growth(orbit) for orbit in orbits]) / fine.delay
    neighbours_error = prediction_error(x, embedding, fine.delay, exclusion(x))
    return Tangent(float(exponent), error / max(neighbours_error, 1e-12))


def _fit(features: F64, targets: F64) -> tuple[F64, float]:
    """Ridge weights, and their mean absolute error on a last quarter that chose the ridge."""
    split = len(targets) * 3 // 4
    trials = _ridge_path(features[:split], targets[:split])
    errors = np.abs(features[split:] @ trials - targets[split:, None]).mean(axis=0)
    return _ridge_path(features, targets)[:, np.argmin(errors)], float(errors.min())


def _ridge_path(features: F64, targets: F64) -> F64:
    values, vectors = np.linalg.eigh(features.T @ features)
    projected = vectors.T @ (features.T @ targets)
    return vectors @ (projected[:, None] / (values[:, None] + _RIDGES * values[-1]))
