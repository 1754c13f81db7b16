"""Directions, and the array's response to them.

A direction is a unit vector in the array's frame, which is also that of `positions_m`: x along the
axis, y toward broadside, z up. An element at p wavelengths has the phase −2π·p·d toward d.
Angles are the user's words for directions, in one of the config's `CONVENTIONS`.
"""

import numpy as np
from numpy.typing import ArrayLike

from notchcast.config.array import CONVENTIONS, Array, Convention
from notchcast_kernels.arrays import C128, F64


def convention(array: Array) -> Convention:
    """For a kernel that converts by itself: angle = broadside_deg + sense·azimuth."""
    return CONVENTIONS[array.convention]


def directions(array: Array, angles_deg: ArrayLike) -> F64:
    """(..., 3), level with the array."""
    angles = convention(array)
    azimuth = angles.sense * np.radians(np.subtract(angles_deg, angles.broadside_deg))
    return np.stack([np.sin(azimuth), np.cos(azimuth), np.zeros_like(azimuth)], axis=-1)


def element_positions(array: Array) -> F64:
    """(Q, 3), in wavelengths at the carrier."""
    positions = np.zeros((array.elements, 3))
    evenly = np.arange(array.elements) * array.spacing_wavelengths
    positions[:, 0] = array.positions_wavelengths or evenly
    return positions


def element_gains(array: Array) -> C128:
    zeros = np.zeros(array.elements)
    gains_db, phases_deg = np.array(array.gains_db or zeros), np.array(array.phases_deg or zeros)
    return 10 ** (gains_db / 20) * np.exp(1j * np.radians(phases_deg))


def steering(array: Array, angles_deg: ArrayLike) -> C128:
    """a(θ), (..., Q), at the carrier: the field toward θ is a(θ) @ matrix."""
    paths_wavelengths = directions(array, angles_deg) @ element_positions(array).T
    return element_gains(array) * np.exp(-2j * np.pi * paths_wavelengths)
