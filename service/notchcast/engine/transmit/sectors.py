"""Directions that cover a part of the sky across the band, each scaled by its frequency."""

import math

import numpy as np

from notchcast.config import Config
from notchcast.engine.geometry import directions, element_positions
from notchcast.errors import InputError
from notchcast_kernels.arrays import F64

_NULL_POINTS = 48  # across a line's null, which has 13 nodes at most
_NULL_RINGS, _RING_POINTS = 6, 28  # over a plane's, which has 4 rings of 13 at most
_MOST_STEERING = 2**22  # directions times elements in a plane's sectors: seconds at the start


def squint(config: Config) -> float:
    return config.band.bandwidth_hz / (2 * config.band.center_hz)


def _band_edges(config: Config) -> tuple[float, float]:
    """Over the config's carrier, at any other. So protected sectors' nulls never have to move."""
    lowest, highest = (hz / config.band.center_hz for hz in config.band.carriers_hz)
    return lowest - squint(config), highest + squint(config)


def null_grid(config: Config, centre: F64, spread_deg: float, carrier_ratio: float) -> F64:
    """Everything within `spread_deg` of a direction."""
    spread = math.radians(min(spread_deg, 180))
    edges = carrier_ratio - squint(config), carrier_ratio + squint(config)
    if not config.array.planar:
        cone = np.clip(math.asin(centre[0]) + np.array([-spread, spread]), -np.pi / 2, np.pi / 2)
        return _line_grid(config, np.sin(cone), edges, _NULL_POINTS)
    across = np.linalg.svd(centre[np.newaxis]).Vh[1:]
    turn = np.linspace(0, 2 * np.pi, _RING_POINTS, endpoint=False)
    outward = np.column_stack([np.cos(turn), np.sin(turn)]) @ across
    off = spread * np.sin(np.linspace(0, np.pi / 2, _NULL_RINGS + 1))[:, np.newaxis, np.newaxis]
    cap = np.cos(off) * centre + np.sin(off) * outward
    return np.multiply.outer(np.linspace(*edges, 3), cap).reshape(-1, 3)


def protected_grid(config: Config) -> F64:
    sectors_deg, edges = config.notch.protected_sectors_deg, _band_edges(config)
    cover = _plane_sector if config.array.planar else _line_sector
    grids = [np.zeros((0, 3))]
    for sector_deg in sectors_deg:
        grids.append(cover(config, edges, *sector_deg))
        if config.array.planar:
            _check_size(config, sum(map(len, grids)))
    return np.vstack(grids)


def _line_sector(
    config: Config,
    edges: tuple[float, float],
    low_deg: float,
    high_deg: float,
    bottom_deg: float = 0.0,
    top_deg: float = 0.0,
) -> F64:
    span_deg = min(high_deg - low_deg, 360)
    angles_deg = low_deg + np.linspace(0, span_deg, 2 + math.ceil(10 * span_deg))  # 0.1° apart
    extremes_deg = [[bottom_deg], [top_deg], [min(max(0.0, bottom_deg), top_deg)]]
    u = directions(config.array, angles_deg, extremes_deg)[..., 0]
    return _line_grid(config, u, edges, 16)


def _line_grid(config: Config, u: F64, edges: tuple[float, float], least_points: int) -> F64:
    """A line sees only u, so one row of points stands for every angle and frequency."""
    ends, x = np.outer([u.min(), u.max()], edges), element_positions(config.array)[:, 0]
    points = least_points + math.ceil(8 * np.ptp(ends) * np.ptp(x))  # eight to a sidelobe
    along = np.linspace(ends.min(), ends.max(), min(points, 16 * len(x) + 1024))
    return np.outer(along, [1.0, 0.0, 0.0])


def _plane_sector(
    config: Config,
    edges: tuple[float, float],
    low_deg: float,
    high_deg: float,
    bottom_deg: float = -90.0,
    top_deg: float = 90.0,
) -> F64:
    extent = edges[1] * np.ptp(element_positions(config.array), axis=0).max()
    spans = (low_deg, min(high_deg, low_deg + 360)), (bottom_deg, top_deg), edges
    lengths = np.ptp(spans, axis=1) * [np.pi / 180, np.pi / 180, 1]
    counts = np.ceil(4 * lengths * extent).astype(int) + np.array([10, 10, 2])  # four a sidelobe
    _check_size(config, math.prod(counts.tolist()))
    angles_deg, elevations_deg, ratios = (  # denser at the edges, where a null's leak is steepest
        low + (high - low) * np.sin(np.linspace(0, np.pi / 2, count)) ** 2
        for (low, high), count in zip(spans, counts, strict=True)
    )
    box = directions(config.array, angles_deg, elevations_deg[:, np.newaxis])
    return np.multiply.outer(ratios, box).reshape(-1, 3)


def _check_size(config: Config, points: int) -> None:
    if points * config.array.elements > _MOST_STEERING:
        raise InputError(
            f"notch.protected_sectors_deg would take over {_MOST_STEERING // config.array.elements}"
            " directions to cover on this array; narrow the sectors, or give their elevations"
        )
