"""The array, as the null kernels see it."""

import math

import numpy as np

from notchcast.config import Config
from notchcast.config.array import Array
from notchcast.engine.geometry import convention, directions, element_gains, element_positions
from notchcast_kernels.arrays import C128, F64
from notchcast_kernels.transmit.nulls import MAX_TRACKS, MIN_LOOK_GAIN, Beams, Ladder, Memory
from notchcast_kernels.transmit.weights import Aperture

_RANKS = (1, 2, 3, 5, 7, 9, 13)  # odd ones have a Chebyshev node on the bearing itself
_LADDER_SHARE = 0.75  # of the allowed level, which `_ladder` spends
_ACROSS = np.linspace(-1, 1, 27)  # where a null's depth is checked: twice as dense as its nodes


def taper(array: Array) -> F64:
    n = array.elements
    named = {"uniform": np.ones(n), "hamming": np.hamming(n), "hann": np.hanning(n + 2)[1:-1]}
    amplitudes = np.array(
        named[array.taper] if isinstance(array.taper, str) else array.taper, float
    )
    return amplitudes / amplitudes.max()


def build_beams(config: Config) -> Beams:
    array, notch, elements = config.array, config.notch, config.array.elements
    x, gains = element_positions(array)[:, 0].copy(), element_gains(array)
    gains /= np.linalg.norm(gains)
    depth, floor = 10 ** (-notch.depth_db / 20), 10 ** (-notch.max_look_loss_db / 20)
    # Depth counts from the look direction, which a taper and the nulls themselves both weaken.
    efficiency = (np.abs(gains) @ taper(array) / np.linalg.norm(taper(array))).item() ** 2
    protected = _protected_basis(config, x, gains, depth * min(1, math.sqrt(2 * efficiency)))
    basis = np.zeros((len(protected) + MAX_TRACKS * _RANKS[-1], elements), np.complex128)
    basis[: len(protected)] = protected
    aperture = Aperture(
        x,
        gains,
        taper(array),
        config.waveform.constant_modulus,
        len(protected),
        basis,
        totals=np.cumsum([np.zeros(elements), *basis], axis=0),
        weights=np.zeros((len(basis) + 2, elements), np.complex128),
        look=np.zeros(elements, np.complex128),
    )
    return Beams(
        aperture,
        _ladder(x, gains, depth * min(1, math.sqrt(efficiency * floor) / _LADDER_SHARE)),
        Memory(np.zeros(MAX_TRACKS), np.zeros(MAX_TRACKS, int), np.zeros(1, int), np.zeros(1)),
        convention(array).broadside_deg,
        convention(array).sense,
        sigmas=notch.null_sigmas,
        squint=_squint(config),
        floor=floor,
        same_look_u=0.25 / (np.ptp(x).item() + 0.5),  # a quarter of a beamwidth
        mimo=np.zeros(1, np.bool_),
        covariance=np.zeros((elements, elements), np.complex64),
        order=np.zeros(MAX_TRACKS, int),
        limits=np.zeros(MAX_TRACKS, int),
    )


def phasors(x: F64, u: F64) -> C128:
    return np.exp(-2j * np.pi * np.multiply.outer(u, x))


def _ladder(x: F64, gains: C128, depth: float) -> Ladder:
    """Half of the allowed level goes to the gaps between nodes, a quarter to nodes left out."""
    nodes, reach, slack = np.zeros((len(_RANKS), _RANKS[-1])), [], []
    for rung, rank in enumerate(_RANKS):
        places = np.sin(np.pi * (np.arange(rank) - rank // 2) / rank)
        if rank == 2:
            places = np.array([0, 0.1])  # as good as a null of the slope
        nodes[rung, :rank] = places
        lagrange = np.vander(_ACROSS, rank) @ np.linalg.inv(np.vander(places))
        slack.append(depth / 4 / np.abs(lagrange).sum(axis=1).max())
        reach.append(_reach(x, gains, places, depth / 2))
    return Ladder(nodes, np.array(reach), np.array(slack))


def _reach(x: F64, gains: C128, places: F64, level: float) -> float:
    """The widest ±u within which nulls at places·u hold any unit weights below `level`."""
    low, high = 1e-9, 2.0
    for _ in range(12):  # bisects the log of the width, to within 1%
        middle = math.sqrt(low * high)
        nulls = np.linalg.qr((gains * phasors(x, places * middle)).T).Q
        sector = (gains * phasors(x, _ACROSS * middle)).T
        left = np.linalg.norm(sector - nulls @ (nulls.conj().T @ sector), axis=0).max()
        low, high = (middle, high) if left < level else (low, middle)
    return low


def _squint(config: Config) -> float:
    return config.band.bandwidth_hz / (2 * config.band.center_hz)


def sector_grid(config: Config, low_deg: float, high_deg: float, least_points: int) -> F64:
    """Values of u that cover these angles, across the band."""
    span_deg = min(high_deg - low_deg, 360)
    angles_deg = low_deg + np.linspace(0, span_deg, 2 + math.ceil(10 * span_deg))  # 0.1° apart
    u, x = directions(config.array, angles_deg)[:, 0], element_positions(config.array)[:, 0]
    low, high = u.min() - abs(u.min()) * _squint(config), u.max() + abs(u.max()) * _squint(config)
    points = least_points + math.ceil(8 * (high - low) * np.ptp(x))  # eight to a sidelobe
    return np.linspace(low, high, min(points, 16 * len(x) + 1024))


def protected_grid(config: Config) -> F64:
    sectors_deg = config.notch.protected_sectors_deg
    return np.hstack([[], *(sector_grid(config, *sector, 16) for sector in sectors_deg)])


def _protected_basis(config: Config, x: F64, gains: C128, depth: float) -> C128:
    """The fewest orthonormal rows that null every protected sector, across the band."""
    if not len(grid := protected_grid(config)):
        return np.zeros((0, len(x)), np.complex128)
    sectors = (gains * phasors(x, grid)).conj()
    mix, strengths, basis = np.linalg.svd(sectors, full_matrices=False)
    left = np.cumsum((np.abs(mix * strengths) ** 2)[:, ::-1], axis=1).max(axis=0)
    # Depth counts from the look direction, which these nulls lower too.
    return basis[: np.count_nonzero(left > depth**2 * MIN_LOOK_GAIN / 2)]
