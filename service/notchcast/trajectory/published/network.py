"""A Volterra neural network, and the Volterra kernels that it multiplies out to."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from notchcast.errors import InputError
from notchcast_kernels.arrays import F64
from notchcast_kernels.volterra.network import SIGMOID, outputs

MAX_KERNEL_ENTRIES = 2**24


def parameter_count(inputs: int, units: int, degree: int) -> int:
    return units * (inputs + degree + 2) + 1


@dataclass(frozen=True)
class Network:
    """ŷ = c + Σ_l r_l·g_l(w_l·z). Each g_l is a polynomial of `degree`, or a sigmoid if it is 0."""

    parameters: F64  # [w_l, a_l or the threshold b_l, r_l] for each unit, then c
    inputs: int
    degree: int

    def __call__(self, vectors: F64) -> F64:
        """One output for each row."""
        if vectors.ndim != 2 or vectors.shape[1] != self.inputs:
            raise InputError(f"the network takes rows of {self.inputs}, not {vectors.shape}")
        return outputs(self.parameters, self.degree, np.array(vectors.T, float, order="C"))

    def kernel(self, order: int) -> F64:
        """h_k(i₁…i_k) = Σ_l r_l·a_lk·w_l,i₁·…·w_l,i_k, of shape (m,) * k; h₀ also holds c.

        The series is exact for polynomial units. For sigmoids it holds near z = 0.
        """
        if not 0 <= order <= 32 or self.inputs**order > MAX_KERNEL_ENTRIES:
            raise InputError(f"order {order} is not 0 to 32, within {MAX_KERNEL_ENTRIES} entries")
        kernel = np.full((self.inputs,) * order, self.parameters[-1] if order == 0 else 0.0)
        for unit in self.parameters[:-1].reshape(-1, self.inputs + self.degree + 2):
            weights, shape, readout = unit[: self.inputs], unit[self.inputs : -1], unit[-1]
            series = _sigmoid_series(shape[0], order) if self.degree == SIGMOID else shape
            term = readout * series[order] if order < len(series) else 0.0
            for _ in range(order):
                term = np.multiply.outer(term, weights)
            kernel += term
        return kernel


def volterra_series(kernels: Sequence[F64], vector: F64) -> float:
    """Σ_k Σ_i h_k(i₁…i_k)·z_i₁·…·z_i_k"""
    total = 0.0
    for kernel in kernels:
        for _ in range(kernel.ndim):
            kernel = kernel @ vector
        total += float(kernel)
    return total


def _sigmoid_series(threshold: float, order: int) -> F64:
    """a_k = s⁽ᵏ⁾(b) / k!, by matching powers in s' = s − s²."""
    series = np.array([expit(threshold)])
    for k in range(order):
        series = np.append(series, (series[k] - series @ series[::-1]) / (k + 1))
    return series
