"""Activity that moves across the band, at no steady speed.

Keeps c[lag, shift], the long-run correlation of the newest pulse with earlier ones. The context of
a table is √Σ max(c[lag, m − source] − noise, 0), over the cells that moved in the last few pulses.
"""

import math
from typing import NamedTuple

import numpy as np

from notchcast_kernels.arrays import F32, F64
from notchcast_kernels.jit import kernel
from notchcast_kernels.lanes import lanes, total, where
from notchcast_kernels.occupancy import TINY, chains, moving, tables
from notchcast_kernels.occupancy.expert import Expert, Scene
from notchcast_kernels.occupancy.history import I32, row_of
from notchcast_kernels.occupancy.moving import LONGEST_DWELL
from notchcast_kernels.state import Fixed, Scratch

LAGS = 16  # from `lead` on; each costs a pass over the band for every moving cell
MEMORY_CELLS = 8192  # in cells and not pulses, so that silence erases next to nothing
NOISE = 0.5  # over the root of `cells`, a rate's largest standard error: less is taken for chance
LEVELS, LEVELS_PER_UNIT = 32, 12  # leaves room for several cells that point at one place


class Drift(NamedTuple):
    correlation: F32  # (LAGS, 2M − 1) excess chance of being busy, by lag and by shift + M − 1
    cells: F64  # moving cells behind it
    table: tables.Table
    earlier: F32  # (M,) the sum over all but the newest pulse, as prepared
    excess: Scratch[F32]  # (M,)
    sources: Scratch[I32]
    lead: Fixed[int]


def _new(channels: int, lead: int, seed: int) -> Drift:
    correlation = np.zeros((LAGS, 2 * channels - 1), np.float32)
    table = tables.new_table(LEVELS, channels, lead)
    rows, sources = np.zeros((2, channels), np.float32), moving.new_cells(channels, LAGS)
    return Drift(correlation, np.ones(1), table, rows[0], rows[1], sources, lead)


@kernel
def _prepare(drift: Drift, scene: Scene, now: int) -> None:
    count = moving.list_cells(scene.history.runs, now - 1, 1, LAGS - 1, drift.sources)
    for channel in lanes(drift.earlier.size):
        drift.earlier[channel] = _pointing_at(drift, channel, 1, count)


@kernel
def _predict(drift: Drift, scene: Scene, ahead: int, prior: F64, out: F64) -> None:
    now = scene.history.now[0]
    count = moving.list_cells(scene.history.runs, now, 1, 1, drift.sources)
    for channel in lanes(out.size):
        height = drift.earlier[channel] + _pointing_at(drift, channel, 0, count)
        drift.table.contexts[channel] = min(LEVELS_PER_UNIT * math.sqrt(height), LEVELS - 1)
    tables.look_up(drift.table, now, prior, out)


@kernel
def _pointing_at(drift: Drift, channel: int, first_lag: int, count: int) -> np.float32:
    """The sum over the first `count` of the sources."""
    correlation, sources, last = drift.correlation, drift.sources, drift.earlier.size - 1
    noise, height = np.float32(NOISE / math.sqrt(drift.cells[0])), np.float32(0.0)
    for cell in range(count):
        lag, source = first_lag + sources[cell, 0], sources[cell, 1]
        height += max(correlation[lag, channel + (last - source)] - noise, 0.0)
    return height


@kernel
def _learn(drift: Drift, scene: Scene, judged: bool) -> None:
    tables.learn(drift.table, scene, judged)
    runs, correlation, excess = scene.history.runs, drift.correlation, drift.excess
    row, share, moved = row_of(scene.history.now[0]), 1.0 / drift.cells[0], 0
    for channel in lanes(excess.size):
        run, mean = runs[row, channel], scene.chains.rates[chains.MEAN, channel]
        excess[channel] = where(run != 0, (where(run > 0, 1.0, 0.0) - mean) * share, 0.0)
        moved += total((run > 0) & (run <= LONGEST_DWELL))
    drift.cells[0] = min(drift.cells[0] + moved, MEMORY_CELLS)
    kept = np.float32(1.0 - max(moved, 0.01) / drift.cells[0])  # under 1, so that TINY is bounded
    for shift in lanes(correlation.shape[1]):
        for lag in range(LAGS):
            correlation[lag, shift] = kept * correlation[lag, shift] + TINY
    for cell in range(scene.moved_count[0]):
        lag, first = scene.moved[cell, 0], excess.size - 1 - scene.moved[cell, 1]
        for channel in lanes(excess.size):
            correlation[lag, channel + first] += excess[channel]


EXPERT = Expert("drift", _predict, _learn, _new, prior="mean", prepare=_prepare)
