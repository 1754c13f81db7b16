"""Arithmetic on rows of complex numbers, in single or double precision."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from notchcast_kernels.jit import kernel
from notchcast_kernels.lanes import MOST_LANES, greatest, lanes, total

Row = NDArray[np.complexfloating[Any, Any]]


@kernel
def power(z: complex) -> float:
    """|z|²"""
    return z.real * z.real + z.imag * z.imag


@kernel
def padded_length(x: Row) -> int:
    """Of a row that is padded to whole turns of lanes. In this form it spares a loop its masks."""
    return len(x) & -MOST_LANES


@kernel
def inner(x: Row, y: Row) -> complex:
    """xᴴy, for padded rows."""
    by_real = by_imag = 0j
    for i in lanes(padded_length(x)):
        left, right = x[i], y[i]
        by_real += right * left.real
        by_imag += right * left.imag
    a, b = total(by_real), total(by_imag)
    return complex(a.real + b.imag, a.imag - b.real)


@kernel
def peak_and_energy(x: Row) -> tuple[float, float]:
    """max |x|, which is never 0, and Σ|x|²."""
    top = energy = 0.0
    for i in lanes(len(x)):
        each = power(x[i])
        top, energy = max(top, each), energy + each
    return math.sqrt(float(greatest(top)) + 1e-60), total(energy)


@kernel
def rescale(x: Row, gain: float, out: Row) -> None:
    for i in lanes(len(out)):
        out[i] = x[i] * gain
