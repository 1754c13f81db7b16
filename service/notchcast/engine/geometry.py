"""Directions, and the array's response to them.

A direction is a unit vector in the array's frame, which is also that of `positions_m`: x along the
rows, y toward broadside, z up. An element at p wavelengths has the phase −2π·p·d toward d.
Angles are the user's words for directions, in one of the config's `CONVENTIONS`.
"""

import numpy as np
from numpy.typing import ArrayLike

from notchcast.config.array import CONVENTIONS, Array, Convention
from notchcast_kernels.arrays import C128, F64


def convention(array: Array) -> Convention:
    """For a kernel that converts by itself: angle = broadside_deg + sense·azimuth."""
    return CONVENTIONS[array.convention]


def directions(array: Array, angles_deg: ArrayLike, elevations_deg: ArrayLike = 0.0) -> F64:
    """(..., 3)"""
    angles = convention(array)
    azimuth, up = np.broadcast_arrays(
        angles.sense * np.radians(np.subtract(angles_deg, angles.broadside_deg)),
        angles.elevation_sense * np.radians(elevations_deg),
    )
    return np.stack([np.cos(up) * np.sin(azimuth), np.cos(up) * np.cos(azimuth), np.sin(up)], -1)


def degrees_between(first: F64, second: F64) -> F64:
    """Of directions. Unlike an arc cosine, this keeps small angles."""
    apart, together = (np.linalg.norm(d, axis=-1) for d in (first - second, first + second))
    return np.degrees(2 * np.arctan2(apart, together))


def element_positions(array: Array) -> F64:
    """(Q, 3), in wavelengths at the carrier."""
    x, z = np.array(array.places_wavelengths()).T
    return np.column_stack([x, np.zeros_like(x), z])


def element_gains(array: Array) -> C128:
    zeros = np.zeros(array.elements)
    gains_db, phases_deg = np.array(array.gains_db or zeros), np.array(array.phases_deg or zeros)
    return 10 ** (gains_db / 20) * np.exp(1j * np.radians(phases_deg))


def steering(
    array: Array, angles_deg: ArrayLike, elevations_deg: ArrayLike = 0.0, carrier_ratio: float = 1.0
) -> C128:
    """a(θ), (..., Q), at this multiple of the config's carrier. The field is a(θ) @ matrix."""
    paths_wavelengths = directions(array, angles_deg, elevations_deg) @ element_positions(array).T
    return element_gains(array) * np.exp(-2j * np.pi * carrier_ratio * paths_wavelengths)


def look_steering(array: Array) -> C128:
    """Toward the config's own look direction."""
    return steering(array, array.look_deg, array.look_elevation_deg)


def phasors(positions: F64, toward: F64) -> C128:
    """(..., Q). A direction's length is its frequency over the config's carrier."""
    return np.exp(-2j * np.pi * (toward @ positions.T))
