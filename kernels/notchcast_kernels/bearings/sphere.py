"""Each track's own globe, on which it has a longitude and a latitude to filter.

They begin as azimuth and elevation. Those break down at the zenith, so whenever a track strays far
from the equator, its globe is turned to put it back there. No track ever meets a pole.
"""

import math
from typing import Any

import numpy as np

from notchcast_kernels.bearings.records import Globe
from notchcast_kernels.jit import kernel

MOST_LATITUDE_DEG = 30.0  # up to here, a degree of longitude is within 14% of one on the sky
INWARD = True
OUTWARD: Any = np.False_


@kernel
def reset(globe: Globe) -> None:
    globe.turned = 0.0
    for i in range(3):
        for j in range(3):
            globe.axes[i, j] = 1.0 if i == j else 0.0


@kernel
def convert(globe: Globe, inward: bool, around_deg: float, up_deg: float) -> tuple[float, float]:
    """From azimuth and elevation to longitude and latitude (`INWARD`), or back."""
    if not globe.turned and abs(up_deg) <= 90.0:
        return around_deg, up_deg
    around, up, axes = math.radians(around_deg), math.radians(up_deg), globe.axes
    given = math.cos(up) * math.sin(around), math.cos(up) * math.cos(around), math.sin(up)
    x = y = z = 0.0
    for i in range(3):
        x += given[i] * (axes[0, i] if inward else axes[i, 0])
        y += given[i] * (axes[1, i] if inward else axes[i, 1])
        z += given[i] * (axes[2, i] if inward else axes[i, 2])
    return math.degrees(math.atan2(x, y)), math.degrees(math.atan2(z, math.sqrt(x * x + y * y)))


@kernel
def turn(globe: Globe, longitude_deg: float, latitude_deg: float) -> None:
    """Slide this point down its meridian to the equator. East and north stay as they are there."""
    x, y = math.sin(math.radians(longitude_deg)), math.cos(math.radians(longitude_deg))
    sin, cos = math.sin(math.radians(latitude_deg)), math.cos(math.radians(latitude_deg))
    axes, globe.turned = globe.axes, 1.0
    for i in range(3):
        outward, up = x * axes[0, i] + y * axes[1, i], axes[2, i]
        change = outward * (cos - 1.0) + up * sin
        axes[0, i] += x * change
        axes[1, i] += y * change
        axes[2, i] = up * cos - outward * sin
