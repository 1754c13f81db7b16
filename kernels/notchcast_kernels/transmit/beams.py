"""What the null kernels work on. A direction is u + jv: its cosines along the array's x and z."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from notchcast_kernels.arrays import C64, C128, F64, I64, U8
from notchcast_kernels.jit import kernel
from notchcast_kernels.state import Fixed, Scratch
from notchcast_kernels.transmit.weights import Aperture

MAX_TRACKS = 16 + 8  # every track of bearings, and every one of positions
LEFT_OUT, UNLIMITED = -1, 99  # in place of a rung


class Ladder(NamedTuple):
    nodes: C128  # (rungs, most nodes) in the unit disc, besides the centre; padded with 0
    reach: F64  # (rungs,) the radius in cosines over which each keeps the depth
    slack: F64  # (rungs,) a node that is already this deep needs no null


class Plan(NamedTuple):
    """What the nulls were last asked to be. With the waveform and look, it fixes the weights."""

    tracks: I64  # (1,) how many; the other arrays of tracks have room for MAX_TRACKS
    ids: F64
    centres: C128  # times the carrier's ratio
    radii: F64  # about each centre: the track's uncertainty, and squint
    powers: F64
    order: I64  # tracks by priority
    recalled: I64  # the rung that each was held to before, so that no null flaps
    limits: I64  # and the one that it is held to now
    look_u: F64  # (1,)
    look_v: F64  # (1,)
    carrier_ratio: F64  # (1,) to the config's carrier; 0 before the first plan


class Answer(NamedTuple):
    """What came of the plan, besides the aperture's basis and weights."""

    solved: NDArray[np.bool_]  # (1,) clear it whenever the plan or the covariance is replaced
    look: C128  # (1,) the plan's, until a plane's beam is turned under the same nulls
    flags: I64  # (1,)
    rows: I64  # (1,) of the basis; that row of the weights is the answer
    nulled: U8  # (MAX_TRACKS,)
    widths: F64  # (MAX_TRACKS,) the radius over which each null keeps the depth


class Beams(NamedTuple):
    aperture: Aperture
    ladder: Fixed[Ladder]
    plan: Plan
    answer: Scratch[Answer]
    planar: bool  # else a line along x, which sees only u
    broadside_deg: float  # the angle convention: azimuth = sense·(angle − broadside)
    sense: float
    elevation_sense: float
    sigmas: float
    squint: float  # B / 2f: the band's edges see direction d at d·(carrier's ratio ± squint)
    floor: float  # the least look gain
    same_look: float  # a beam that moves less than this, in cosines, is still the same beam
    mimo: Fixed[NDArray[np.bool_]]  # (1,) the waveform in force is a full-rank matrix
    covariance: Fixed[C64]  # (Q, Q) of its rows


def new_plan() -> Plan:
    def zeros(kind: type, length: int = MAX_TRACKS) -> np.ndarray:
        return np.zeros(length, kind)

    return Plan(
        zeros(int, 1), zeros(float), zeros(complex), zeros(float), zeros(float),
        zeros(int), zeros(int), zeros(int), zeros(float, 1), zeros(float, 1), zeros(float, 1),
    )  # fmt: skip


def new_answer() -> Answer:
    nulled, widths = np.zeros(MAX_TRACKS, np.uint8), np.zeros(MAX_TRACKS)
    solved, look = np.zeros(1, np.bool_), np.zeros(1, complex)
    return Answer(solved, look, np.zeros(1, int), np.zeros(1, int), nulled, widths)


@kernel
def direction(beams: Beams, bearing_deg: float, elevation_deg: float) -> complex:
    u = beams.sense * math.sin(math.radians(bearing_deg - beams.broadside_deg))
    if elevation_deg == 0:
        return complex(u, 0.0)
    up = beams.elevation_sense * math.radians(elevation_deg)
    return complex(u * math.cos(up), math.sin(up) if beams.planar else 0.0)
