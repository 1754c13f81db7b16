"""Activity that moves across the band, at no steady speed.

Keeps c[lag, shift], the long-run correlation of the newest pulse with earlier ones. The context of
a table is √Σ max(c[lag, m − source] − noise, 0), over the cells that moved in the last few pulses.
"""

import math
from typing import NamedTuple

import numpy as np

from notchcast_kernels.arrays import F32, F64
from notchcast_kernels.jit import kernel
from notchcast_kernels.occupancy import TINY, chains, tables
from notchcast_kernels.occupancy.expert import Expert, Scene
from notchcast_kernels.occupancy.history import DEPTH
from notchcast_kernels.occupancy.sweep import LONGEST_DWELL
from notchcast_kernels.state import Fixed, Scratch

LAGS = 16  # from `lead` on; each costs a pass over the band for every moving cell
MEMORY_CELLS = 8192  # in cells and not pulses, so that silence erases next to nothing
NOISE = 0.5  # over the root of `cells`, a rate's largest standard error: less is taken for chance
LEVELS, LEVELS_PER_UNIT = 32, 12  # leaves room for several cells that point at one place


class Drift(NamedTuple):
    correlation: F32  # (LAGS, 2M − 1) excess chance of being busy, by lag and by shift + M − 1
    cells: F64  # moving cells behind it
    table: tables.Table
    row: Scratch[F32]  # (M,)
    lead: Fixed[int]


def _new(channels: int, lead: int, seed: int) -> Drift:
    correlation = np.zeros((LAGS, 2 * channels - 1), np.float32)
    table = tables.new_table(LEVELS, channels, lead)
    return Drift(correlation, np.ones(1), table, np.zeros(channels, np.float32), lead)


@kernel
def _predict(drift: Drift, scene: Scene, ahead: int, prior: F64, out: F64) -> None:
    runs, correlation, total = scene.history.runs, drift.correlation, drift.row
    now, channels, contexts = scene.history.now[0], out.size, drift.table.contexts
    noise = np.float32(NOISE / math.sqrt(drift.cells[0]))
    for channel in range(channels):
        total[channel] = 0.0
    for lag in range(LAGS):
        for source in range(channels):
            if 0 < runs[(now - lag) % DEPTH, source] <= LONGEST_DWELL:
                first = np.uint64(channels - 1 - source)
                for index in range(np.uint64(channels)):
                    total[index] += max(correlation[lag, first + index] - noise, np.float32(0.0))
    for channel in range(channels):
        contexts[channel] = min(int(LEVELS_PER_UNIT * math.sqrt(total[channel])), LEVELS - 1)
    tables.look_up(drift.table, now, prior, out)


@kernel
def _learn(drift: Drift, scene: Scene, judged: bool) -> None:
    tables.learn(drift.table, scene, judged)
    runs, correlation, excess = scene.history.runs, drift.correlation, drift.row
    now, channels, rates, moving = scene.history.now[0], excess.size, scene.chains.rates, 0.0
    for channel in range(channels):
        run = runs[now % DEPTH, channel]
        excess[channel] = (run != 0) * ((run > 0) - rates[chains.MEAN, channel]) / drift.cells[0]
        moving += 0 < run <= LONGEST_DWELL
    drift.cells[0] = min(drift.cells[0] + moving, MEMORY_CELLS)
    kept = np.float32(1.0 - max(moving, 0.01) / drift.cells[0])  # under 1, so that TINY is bounded
    for lag in range(LAGS):
        for shift in range(correlation.shape[1]):
            correlation[lag, shift] = kept * correlation[lag, shift] + np.float32(TINY)
        row = (now - drift.lead - lag) % DEPTH
        for source in range(channels):
            if 0 < runs[row, source] <= LONGEST_DWELL:
                first = np.uint64(channels - 1 - source)
                for index in range(np.uint64(channels)):
                    correlation[lag, first + index] += excess[index]


EXPERT = Expert("drift", _predict, _learn, _new, prior="mean")
