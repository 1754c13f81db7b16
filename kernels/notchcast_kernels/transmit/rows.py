"""Arithmetic on rows of complex numbers, in single or double precision."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from notchcast_kernels.jit import kernel
from notchcast_kernels.transmit.vectors import (
    Vector,
    conjugate,
    greatest,
    larger,
    load,
    load_rest,
    store_rest,
    swapped,
    total,
    width,
    zeros,
)

Row = NDArray[np.complexfloating[Any, Any]]


@kernel
def inner(x: Row, y: Row) -> complex:
    """xᴴy, for rows of whole vectors."""
    real = imag = zeros(x)
    for at in range(0, len(x), width(x)):
        left, right = load(x, at), load(y, at)
        real, imag = real + left * right, imag + left * swapped(right)
    return complex(total(real), total(conjugate(imag)))


@kernel
def combination(factors: Row, rows: Row, first: int, stop: int, at: int) -> Vector:
    """One vector of Σ factors[r]·rows[r], over r from `first` to `stop`."""
    real = imag = zeros(factors)
    for r in range(np.uintp(first), np.uintp(stop)):  # so that none may count from the end
        row = load(rows[r], at)
        real, imag = real + row * factors[r].real, imag + row * factors[r].imag
    return real + times_j(imag)


@kernel
def times_j(vector: Vector) -> Vector:
    return swapped(conjugate(vector))


@kernel
def powers(vector: Vector) -> Vector:
    """|z|², in both of each number's lanes."""
    squares = vector * vector
    return squares + swapped(squares)


@kernel
def peak_and_energy(x: Row) -> tuple[float, float]:
    """max |x|, which is never 0, and Σ|x|²."""
    top = energy = zeros(x)
    for at in range(0, len(x), width(x)):
        power = powers(load_rest(x, at))
        top, energy = larger(top, power), energy + power
    return math.sqrt(greatest(top) + 1e-60), total(energy) / 2


@kernel
def rescale(x: Row, gain: float, out: Row) -> None:
    for at in range(0, len(out), width(out)):
        store_rest(out, at, load_rest(x, at) * gain)
