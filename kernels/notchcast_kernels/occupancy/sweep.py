"""A sweep, which can be followed before it has repeated.

Its speed is the lag and shift at which the newest pulses best match earlier ones. Only cells that
have been busy for equally long match, as a wide, slow sweep overlaps itself at any speed.
"""

from typing import NamedTuple

import numpy as np

from notchcast_kernels.arrays import F32, F64, I8, I64, U8
from notchcast_kernels.jit import kernel
from notchcast_kernels.lanes import first_where, lanes
from notchcast_kernels.occupancy import TINY, moving
from notchcast_kernels.occupancy.expert import Expert, Scene
from notchcast_kernels.occupancy.history import I32, row_of
from notchcast_kernels.occupancy.moving import LONGEST_DWELL
from notchcast_kernels.state import Fixed, Scratch

LAGS = 10  # from `lead` on; each costs a pass over the band for every moving cell
KEPT = 0.85  # of the matches on each pulse, so that a new speed leads within a few
CLEARLY_BETTER = 1.25  # a speed's multiples score alike, and the first must stay
# By how many of a sweep's last four places were busy. A wide one leaves two going the wrong way.
P_BY_FOOTPRINTS = np.array([0.0, 0.0, 0.1, 0.9, 1.0])
HOPS = len(P_BY_FOOTPRINTS) - 1


class Sweep(NamedTuple):
    matches: F32  # (LAGS, M) by lag and by shift, in either direction
    speed: I64  # pulses, and the sub-channels that it moves in them
    footprints: Scratch[U8]
    cells: Scratch[I32]
    newest: Scratch[I8]  # (2, 2M) its runs up the band and down it, and then zeros
    lead: Fixed[int]


def _new(channels: int, lead: int, seed: int) -> Sweep:
    return Sweep(
        matches=np.zeros((LAGS, channels), np.float32),
        speed=np.array([lead, 0]),
        footprints=np.zeros(max(2 * channels - 2, 1), np.uint8),
        cells=moving.new_cells(channels, HOPS),
        newest=np.zeros((2, 2 * channels), np.int8),
        lead=lead,
    )


@kernel
def _predict(sweep: Sweep, scene: Scene, ahead: int, prior: F64, out: F64) -> None:
    """Carry the last four pulses forward at the sweep's speed, and see where they meet.

    The band and its mirror image form a ring, on which a sweep that turns at the edges never turns.
    A sub-channel that has been busy for too long to be part of it gets the prior.
    """
    runs, latest, footprints = scene.history.runs, scene.history.latest, sweep.footprints
    pulses, shift, ring = sweep.speed[0], sweep.speed[1], footprints.size
    for place in lanes(ring):
        footprints[place] = 0
    nearest, cells = -(-ahead // pulses), sweep.cells
    newest = scene.history.now[0] + ahead - nearest * pulses
    for cell in range(moving.list_cells(runs, newest, pulses, HOPS, cells)):
        moved, source = (nearest + cells[cell, 0]) * shift % ring, cells[cell, 1]
        footprints[moved + source - ring] += 1
        footprints[moved - source] += 0 < source < out.size - 1  # an edge is its own image
    for channel in range(out.size):
        count = max(footprints[channel], footprints[-channel])
        out[channel] = prior[channel] if latest[channel] > LONGEST_DWELL else P_BY_FOOTPRINTS[count]


@kernel
def _learn(sweep: Sweep, scene: Scene, judged: bool) -> None:
    runs, now = scene.history.runs, scene.history.now[0]
    matches, newest, last = sweep.matches, sweep.newest, runs.shape[1] - 1
    for channel in range(last + 1):
        newest[0, channel] = newest[1, last - channel] = runs[row_of(now), channel]
    for shift in lanes(last + 1):
        for lag in range(LAGS):
            matches[lag, shift] = KEPT * matches[lag, shift] + TINY
    for cell in range(scene.moved_count[0]):
        lag, source = scene.moved[cell, 0], scene.moved[cell, 1]
        if lag >= LAGS:
            break
        age = runs[row_of(now - sweep.lead - lag), source]
        for shift in lanes(max(source, last - source) + 1):
            up, down = newest[0, shift + source], newest[1, shift + (last - source)]
            matches[lag, shift] = matches[lag, shift] + (up == age) + (down == age)
    _choose_speed(sweep)


@kernel
def _choose_speed(sweep: Sweep) -> None:
    matches, to_beat = sweep.matches, np.float32(0.0)
    for lag in range(LAGS):
        for shifts in lanes(1, matches.shape[1]):
            while True:
                shift = first_where(matches[lag, shifts] > to_beat, shifts)
                if shift < 0:
                    break
                sweep.speed[0], sweep.speed[1] = sweep.lead + lag, shift
                to_beat = np.float32(CLEARLY_BETTER * matches[lag, shift])


EXPERT = Expert("sweep", _predict, _learn, _new, prior="cycles")
