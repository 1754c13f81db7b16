"""Which bearings get a null, and how wide, within what the look direction may lose.

Every track gets a null on its bearing, strongest first, before any null is widened. A wide null is
several point nulls on Chebyshev nodes; each rung of the ladder has more nodes and reaches further.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from notchcast_kernels.arrays import C64, F64, I64, U8
from notchcast_kernels.jit import kernel
from notchcast_kernels.state import Fixed, Scratch
from notchcast_kernels.tracks import BEARING_DEG, ID, POWER, SIGMA_DEG
from notchcast_kernels.transmit import flags
from notchcast_kernels.transmit.weights import (
    FIRST_ROW,
    Aperture,
    add_null,
    inner,
    lower_peak,
    magnitude,
    solve_weights,
    steer,
)

MAX_TRACKS = 16 + 8  # every track of bearings, and every one of positions
MIN_LOOK_GAIN = 0.1  # if protected sectors leave less, the look direction is as good as inside one
_LEFT_OUT, _UNLIMITED = -1, 99  # in place of a rung
_POINT_SLACK = 1e-6  # −120 dB, near the rounding of float32 weights: a null would add nothing
_TIGHTER = 1.01  # on the look gain, so that each attempt must give something up
_RETURN_MARGIN = 1.05  # 0.4 dB to spare after scaling, for what was refused on the last pulse


class Ladder(NamedTuple):
    nodes: F64  # (rungs, most nodes) on [−1, 1], besides the centre; padded with 0
    reach: F64  # (rungs,) the half-width in u over which each keeps the depth
    slack: F64  # (rungs,) a node that is already this deep needs no null


class Memory(NamedTuple):
    """The last pulse's choices, so that a null on the edge of the budget does not flap."""

    ids: F64  # (MAX_TRACKS,)
    limits: I64  # (MAX_TRACKS,) the rung that each track was held to
    tracks: I64  # (1,)
    look_u: F64  # (1,)


class Beams(NamedTuple):
    aperture: Aperture
    ladder: Fixed[Ladder]
    memory: Memory
    broadside_deg: float  # the angle convention: u = sense·sin(angle − broadside)
    sense: float
    sigmas: float
    squint: float  # B / 2f: the band's edges see direction u at u·(1 ± squint)
    floor: float  # the least look gain
    same_look_u: float  # a beam that moves less than this is still the same beam
    mimo: Fixed[NDArray[np.bool_]]  # (1,) the waveform in force is a full-rank matrix
    covariance: Fixed[C64]  # (Q, Q) of its rows
    order: Scratch[I64]  # (MAX_TRACKS,) tracks by priority
    limits: Scratch[I64]  # (MAX_TRACKS,) each track's entry in the memory


@kernel
def place_nulls(beams: Beams, tracks: F64, look_deg: float, nulled: U8) -> tuple[int, int]:
    """Returns flags, and the rows of the basis in use; that row of the weights is the answer.

    Nulls also raise the weights' peak, and scaling it back costs the look direction again. If that
    breaks the budget, they are chosen anew under a tighter one.
    """
    aperture, floor = beams.aperture, beams.floor
    look_u = _direction(beams, look_deg)
    _aim_beam(beams, look_u)
    while True:
        _rank(beams, tracks, look_u)
        raised, rows, gain, returned = _choose(beams, tracks, floor, nulled)
        if raised & flags.PROTECTION_UNMET:
            return raised, rows
        if not rows or aperture.phase_only or beams.mimo[0]:
            break
        if lower_peak(aperture, rows, beams.floor * (_RETURN_MARGIN if returned else 1.0)):
            break
        if rows == aperture.protected:
            raised |= flags.PROTECTION_COSTS_LOOK
            break
        floor = max(floor, gain) * _TIGHTER
    _remember(beams, tracks, look_u)
    return raised, rows


@kernel
def _choose(beams: Beams, tracks: F64, floor: float, nulled: U8) -> tuple[int, int, float, bool]:
    """Returns flags, rows, the look gain, and whether a null has what it was last refused."""
    aperture, limits, count = beams.aperture, beams.limits, len(tracks)
    rows, returned = aperture.protected, False
    gain = solve_weights(aperture, FIRST_ROW, rows, MIN_LOOK_GAIN)
    if not gain >= MIN_LOOK_GAIN:
        return flags.PROTECTION_UNMET, rows, gain, returned
    raised = flags.PROTECTION_COSTS_LOOK if rows and gain < beams.floor else 0
    if count and count + rows >= len(aperture.look):
        raised |= flags.TOO_MANY_BEARINGS

    for place in range(count):
        k = beams.order[place]
        more = add_null(aperture, rows, _direction(beams, tracks[k, BEARING_DEG]), _POINT_SLACK)
        after = solve_weights(aperture, rows, more, floor)
        nulled[k] = more == rows or _affordable(gain, after, floor, limits[k] == _LEFT_OUT)
        if nulled[k]:
            returned |= more > rows and limits[k] == _LEFT_OUT
            rows, gain = more, after
            limits[k] = max(limits[k], 0)
        else:
            costly_alone = after * after < gain * gain * beams.floor  # over half of the budget
            raised |= flags.MAIN_BEAM if costly_alone or count == 1 else flags.TOO_MANY_BEARINGS
            limits[k] = _LEFT_OUT
    for place in range(count):
        k = beams.order[place]
        if nulled[k]:
            limit, before = limits[k], rows
            rows, gain, narrowed = _widen(beams, tracks, k, rows, gain, floor)
            returned |= rows > before and limits[k] > limit
            raised |= flags.NULL_NARROWED if narrowed else 0
    return raised, rows, gain, returned


@kernel
def _widen(
    beams: Beams, tracks: F64, k: int, rows: int, gain: float, floor: float
) -> tuple[int, float, bool]:
    """Take the highest rung that track k needs and can afford. Returns rows, gain, "narrowed"."""
    aperture, ladder, limit = beams.aperture, beams.ladder, beams.limits[k]
    u, half = _sector(beams, tracks[k, BEARING_DEG], tracks[k, SIGMA_DEG])
    needed = 0
    while needed < len(ladder.reach) - 1 and ladder.reach[needed] < half:
        needed += 1
    rung = needed
    while rung > 0:
        more, width = rows, min(half, ladder.reach[rung])
        for node in ladder.nodes[rung]:
            if node != 0:
                more = add_null(aperture, more, u + node * width, ladder.slack[rung])
        after = solve_weights(aperture, rows, more, floor)
        if more == rows or _affordable(gain, after, floor, rung > limit):
            rows, gain = more, after
            break
        rung -= 1
    beams.limits[k] = rung if rung < needed else _UNLIMITED
    return rows, gain, ladder.reach[rung] < half


@kernel
def _affordable(before: float, after: float, floor: float, refused_last: bool) -> bool:
    """What was refused on the last pulse must fit at twice its cost in dB."""
    return (after * after / before if refused_last else after) >= floor


@kernel
def _direction(beams: Beams, angle_deg: float) -> float:
    return beams.sense * math.sin(math.radians(angle_deg - beams.broadside_deg))


@kernel
def _sector(beams: Beams, bearing_deg: float, sigma_deg: float) -> tuple[float, float]:
    """A track's direction u, and a bound on how far its uncertainty and squint can move it."""
    u = _direction(beams, bearing_deg)
    spread = math.radians(beams.sigmas * sigma_deg)
    half = min(2.0, math.sqrt(1 - u * u) * spread + abs(u) * spread * spread / 2)  # u spans 2
    return u, half + (abs(u) + half) * beams.squint


@kernel
def _aim_beam(beams: Beams, u: float) -> None:
    """Set the plain beam, weights[0], and the vector that measures gain toward u.

    For a MIMO matrix X the beam is XXᴴ·conj(a): nulls cost it what they cost the field aᵀX.
    """
    aperture, covariance = beams.aperture, beams.covariance
    look, plain = aperture.look, aperture.weights[0]
    steer(aperture, u, look)
    for q in range(len(look)):
        plain[q] = look[q] * (aperture.taper[q] / magnitude(look[q]))
    for q in range(len(look) if beams.mimo[0] else 0):
        plain[q] = 1e-9 * look[q]  # a matrix may send nothing this way
        for p in range(len(look)):
            plain[q] += covariance[q, p] * look[p]
    unit = 1 / inner(look, plain).real
    for q in range(len(look)):
        look[q] *= unit


@kernel
def _rank(beams: Beams, tracks: F64, look_u: float) -> None:
    """Recall each track's limit, and order the tracks: strongest first, then surest."""
    memory, order, limits = beams.memory, beams.order, beams.limits
    recalled = memory.tracks[0] if abs(look_u - memory.look_u[0]) < beams.same_look_u else 0
    for k in range(len(tracks)):
        limits[k] = _UNLIMITED
        for old in range(recalled):
            if memory.ids[old] == tracks[k, ID]:
                limits[k] = memory.limits[old]
        place = k
        while place and _priority(tracks, limits, k) > _priority(tracks, limits, order[place - 1]):
            order[place] = order[place - 1]
            place -= 1
        order[place] = k


@kernel
def _priority(tracks: F64, limits: I64, k: int) -> tuple[float, float]:
    """A track that lost out last time must be twice as strong, or as sure, to displace another."""
    power, sigma = tracks[k, POWER], tracks[k, SIGMA_DEG]
    if limits[k] == _UNLIMITED:
        return power, -sigma
    handicap = 2.0 if limits[k] == _LEFT_OUT else 1.5  # less if it was only narrowed
    return (power if power == 1 else power / handicap), -sigma * handicap  # 1: no power was given


@kernel
def _remember(beams: Beams, tracks: F64, look_u: float) -> None:
    memory = beams.memory
    memory.tracks[0], memory.look_u[0] = len(tracks), look_u
    for k in range(len(tracks)):
        memory.ids[k], memory.limits[k] = tracks[k, ID], beams.limits[k]
