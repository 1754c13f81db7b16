"""A sweep, which can be followed before it has repeated.

Its speed is the lag and shift at which the newest pulses best match earlier ones. Only cells that
have been busy for equally long match, as a wide, slow sweep overlaps itself at any speed.
"""

from typing import NamedTuple

import numpy as np

from notchcast_kernels.arrays import F32, F64, I64
from notchcast_kernels.jit import kernel
from notchcast_kernels.occupancy import TINY
from notchcast_kernels.occupancy.expert import Expert, Scene
from notchcast_kernels.occupancy.history import DEPTH
from notchcast_kernels.state import Fixed, Scratch

LAGS = 10  # from `lead` on; each costs a pass over the band for every moving cell
LONGEST_DWELL = 32  # a sub-channel that stays busy for longer is not moving
KEPT = 0.85  # of the matches on each pulse, so that a new speed leads within a few
CLEARLY_BETTER = 1.25  # a speed's multiples score alike, and the first must stay
# By how many of a sweep's last four places were busy. A wide one leaves two going the wrong way.
P_BY_FOOTPRINTS = (0.0, 0.0, 0.1, 0.9, 1.0)


class Sweep(NamedTuple):
    matches: F32  # (LAGS, 2M − 1) by lag and by shift + M − 1
    speed: I64  # pulses, and the sub-channels that it moves in them
    footprints: Scratch[I64]
    lead: Fixed[int]


def _new(channels: int, lead: int, seed: int) -> Sweep:
    matches = np.zeros((LAGS, 2 * channels - 1), np.float32)
    return Sweep(matches, np.array([lead, 0]), np.zeros(max(2 * channels - 2, 1), np.int64), lead)


@kernel
def _predict(sweep: Sweep, scene: Scene, ahead: int, prior: F64, out: F64) -> None:
    """Carry the last four pulses forward at the sweep's speed, and see where they meet.

    The band and its mirror image form a ring, on which a sweep that turns at the edges never turns.
    A sub-channel that has been busy for too long to be part of it gets the prior.
    """
    runs, latest, footprints = scene.history.runs, scene.history.latest, sweep.footprints
    pulses, shift, ring = sweep.speed[0], sweep.speed[1], footprints.size
    for place in range(ring):
        footprints[place] = 0
    nearest = -(-ahead // pulses)
    for hops in range(nearest, nearest + len(P_BY_FOOTPRINTS) - 1):
        row = (scene.history.now[0] + ahead - hops * pulses) % DEPTH
        for place in range(ring):
            if 0 < runs[row, min(place, ring - place)] <= LONGEST_DWELL:
                footprints[(place + hops * shift) % ring] += 1
    for channel in range(out.size):
        count = max(footprints[channel], footprints[-channel])
        out[channel] = prior[channel] if latest[channel] > LONGEST_DWELL else P_BY_FOOTPRINTS[count]


@kernel
def _learn(sweep: Sweep, scene: Scene, judged: bool) -> None:
    runs, matches, now = scene.history.runs, sweep.matches, scene.history.now[0]
    newest, channels, best = runs[now % DEPTH], runs.shape[1], 0.0
    for lag in range(LAGS):
        for shift in range(matches.shape[1]):
            matches[lag, shift] = np.float32(KEPT) * matches[lag, shift] + np.float32(TINY)
        row = (now - sweep.lead - lag) % DEPTH
        for source in range(channels):
            first, age = np.uint64(channels - 1 - source), runs[row, source]
            if 0 < age <= LONGEST_DWELL:
                for index in range(np.uint64(channels)):
                    matches[lag, first + index] += np.float32(newest[index] == age)
    for lag in range(LAGS):
        for shift in range(1, channels):  # either direction counts
            score = matches[lag, channels - 1 + shift] + matches[lag, channels - 1 - shift]
            if score > CLEARLY_BETTER * best:
                best, sweep.speed[0], sweep.speed[1] = score, sweep.lead + lag, shift


EXPERT = Expert("sweep", _predict, _learn, _new, prior="cycles")
