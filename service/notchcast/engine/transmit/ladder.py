"""Nulls of ever more constraints, and how far each reaches on this array."""

import math
from collections.abc import Sequence

import numpy as np

from notchcast.engine.geometry import phasors
from notchcast_kernels.arrays import C128, F64
from notchcast_kernels.transmit.beams import Ladder

# Even degrees have a Chebyshev node on the bearing itself.
_LINE_DEGREES: Sequence[int] = 0, 1, 2, 4, 6, 8, 12
_PLANE_DEGREES: Sequence[int] = range(7)  # degree n takes (n + 1)(n + 2) / 2 nodes
_SLOPE_STEP = 0.1  # a node this near the centre is as good as a null of the slope


def build_ladder(positions: F64, gains: C128, depth: float, planar: bool) -> Ladder:
    """Half of the allowed level goes to the gaps between nodes, a quarter to nodes left out."""
    if planar:  # checked at about twice the density of the nodes
        degrees, place_nodes = _PLANE_DEGREES, _disc_nodes
        checked = np.hstack([_ring(26, 1.0), *(_ring(16, r) for r in (0.85, 0.65, 0.45, 0.2))])
    else:
        degrees, place_nodes, checked = _LINE_DEGREES, _line_nodes, np.linspace(-1, 1, 27) + 0j
    nodes = np.zeros((len(degrees), len(place_nodes(degrees[-1]))), complex)
    reach, slack = [], []
    for rung, degree in enumerate(degrees):
        places = place_nodes(degree)
        nodes[rung, : len(places)] = places
        at_nodes, at_checks = (_monomials(each, degree, planar) for each in (places, checked))
        slack.append(depth / 4 / np.abs(at_checks @ np.linalg.inv(at_nodes)).sum(axis=1).max())
        reach.append(_reach(positions, gains, places, checked, depth / 2))
    return Ladder(nodes, np.array(reach), np.array(slack))


def _line_nodes(degree: int) -> C128:
    if degree == 1:
        return np.array([0, _SLOPE_STEP], complex)
    return np.sin(np.pi * (np.arange(degree + 1) - degree // 2) / (degree + 1)) + 0j


def _disc_nodes(degree: int) -> C128:
    """Rings of 2n + 1, 2n − 3, … nodes at Chebyshev's radii fix a polynomial of degree n.

    The innermost is the centre, alone or with its two slopes.
    """
    rings = [
        _ring(2 * (degree - 2 * ring) + 1, math.cos(np.pi * (ring + 0.5) / (degree + 1)))
        for ring in range(degree // 2)
    ]
    return np.hstack([_SLOPE_STEP * np.array([0, 1, 1j] if degree % 2 else [0j]), *rings])


def _ring(count: int, radius: float) -> C128:
    turns = (np.arange(count) + 0.1) / count  # so that none mirrors another
    return np.asarray(radius * np.exp(2j * np.pi * turns), complex)


def _monomials(points: C128, degree: int, planar: bool) -> F64:
    powers = [(i, j) for i in range(degree + 1) for j in range(degree + 1 - i if planar else 1)]
    return np.column_stack([points.real**i * points.imag**j for i, j in powers])


def _reach(positions: F64, gains: C128, places: C128, checked: C128, level: float) -> float:
    """The widest radius r within which nulls at places·r hold any unit weights below `level`."""

    def steering(offsets: C128) -> C128:
        toward = np.column_stack([offsets.real, np.zeros(len(offsets)), offsets.imag])
        return (gains * phasors(positions, toward)).T

    low, high = 1e-9, 2.0
    for _ in range(12):  # bisects the log of the width, to within 1%
        middle = math.sqrt(low * high)
        nulls, strengths, _ = np.linalg.svd(steering(places * middle), full_matrices=False)
        nulls = nulls[:, strengths > 1e-14]  # few rows or columns cannot tell some nodes apart
        sector = steering(checked * middle)
        left = np.linalg.norm(sector - nulls @ (nulls.conj().T @ sector), axis=0).max()
        low, high = (middle, high) if left < level else (low, middle)
    return low
