"""The array, as the null kernels see it."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from notchcast.config import Config
from notchcast.config.array import Array
from notchcast.engine.geometry import convention, element_gains, element_positions, phasors
from notchcast.engine.transmit.ladder import build_ladder
from notchcast.engine.transmit.sectors import protected_grid, squint
from notchcast_kernels.arrays import C128, F64
from notchcast_kernels.lanes import MOST_LANES
from notchcast_kernels.state import aligned
from notchcast_kernels.transmit.beams import MAX_TRACKS, Beams, new_answer, new_plan
from notchcast_kernels.transmit.nulls import MIN_LOOK_GAIN
from notchcast_kernels.transmit.weights import Aperture

_LADDER_SHARE = 0.75  # of the allowed level, which the ladder spends
_SAME_ROW_WAVELENGTHS = 0.1  # measured positions this close are in one row, or one column
_WINDOWS: dict[str, Callable[[int], Any]] = {
    "uniform": np.ones,
    "hamming": np.hamming,
    "hann": lambda n: np.hanning(n + 2)[1:-1],
}


def taper(array: Array) -> F64:
    """A named one runs along a line's elements, or is the product of one in x and one in z."""
    if not isinstance(array.taper, str):
        amplitudes = np.array(array.taper, float)
    elif array.planar:
        x, _, z = element_positions(array).T
        amplitudes = _window_at(array.taper, x) * _window_at(array.taper, z)
    else:
        amplitudes = _WINDOWS[array.taper](array.elements)
    return amplitudes / amplitudes.max()


def _window_at(name: str, places: F64) -> F64:
    count = 1 + int(np.sum(np.diff(np.sort(places)) > _SAME_ROW_WAVELENGTHS))
    count = max(count, 1 + int(np.ptp(places)))  # an irregular layout has no gaps to count
    return np.interp(places, np.linspace(places.min(), places.max(), count), _WINDOWS[name](count))


def build_beams(config: Config) -> Beams:
    array, notch, elements = config.array, config.notch, config.array.elements
    positions, gains, angles = element_positions(array), element_gains(array), convention(array)
    gains /= np.linalg.norm(gains)
    depth, floor = 10 ** (-notch.depth_db / 20), 10 ** (-notch.max_look_loss_db / 20)
    # Depth counts from the look direction, which a taper and the nulls themselves both weaken.
    efficiency = (np.abs(gains) @ taper(array) / np.linalg.norm(taper(array))).item() ** 2
    sectors = gains * phasors(positions, protected_grid(config))
    protected = _protected_basis(sectors, depth * min(1, math.sqrt(2 * efficiency)))
    level = depth * min(1, math.sqrt(efficiency * floor) / _LADDER_SHARE)
    ladder = build_ladder(positions, gains, level, array.planar)
    rows = len(protected) + MAX_TRACKS * ladder.nodes.shape[1]
    basis, totals = (_padded_rows(count, elements) for count in (rows, rows + 1))
    basis[: len(protected), :elements] = protected
    np.cumsum(basis, axis=0, out=totals[1:])
    aperture = Aperture(
        positions[:, 0].copy(),
        positions[:, 2].copy(),
        gains,
        taper(array),
        config.waveform.constant_modulus,
        len(protected),
        basis,
        totals,
        weights=_padded_rows(rows + 3, elements),
        look=_padded_rows(1, elements)[0],
        along=np.zeros(rows, complex),
    )
    return Beams(
        aperture,
        ladder,
        new_plan(),
        new_answer(),
        array.planar,
        angles.broadside_deg,
        angles.sense,
        angles.elevation_sense,
        sigmas=notch.null_sigmas,
        squint=squint(config),
        floor=floor,
        same_look=0.25 / (np.ptp(positions, axis=0).max().item() + 0.5),  # a quarter of a beamwidth
        mimo=np.zeros(1, np.bool_),
        covariance=np.zeros((elements, elements), np.complex64),
    )


def _padded_rows(count: int, elements: int) -> C128:
    """Whole turns of lanes, since a part of one is slow to read just after it is written."""
    return aligned(np.zeros((count, elements + -elements % MOST_LANES), complex))


def _protected_basis(sectors: C128, depth: float) -> C128:
    """The fewest orthonormal rows that null all these steering vectors."""
    if not len(sectors):
        return sectors
    mix, strengths, basis = np.linalg.svd(sectors.conj(), full_matrices=False)
    left = np.cumsum((np.abs(mix * strengths) ** 2)[:, ::-1], axis=1).max(axis=0)
    # Depth counts from the look direction, which these nulls lower too.
    return basis[: np.count_nonzero(left > depth**2 * MIN_LOOK_GAIN / 2)]
