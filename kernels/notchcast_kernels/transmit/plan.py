"""The disc that each track's null should cover, and how long one plan serves.

A line plans afresh for every pulse. A plane's nulls take several times the constraints, on many
times the elements, so they are made roomy and kept until a track nears the edge of its own.
"""

import math

from notchcast_kernels.arrays import F64, I64
from notchcast_kernels.jit import kernel
from notchcast_kernels.tracks import BEARING_DEG, ELEVATION_DEG, ID, POWER, SIGMA_DEG
from notchcast_kernels.transmit.beams import LEFT_OUT, UNLIMITED, Beams, direction
from notchcast_kernels.transmit.weights import magnitude

_SURER = 0.7  # of its planned radius: a track this much surer may fit a cheaper null
_STRONGER = 2.0  # a smaller change of power may be fading, and displaces no track


@kernel
def make_plan(beams: Beams, tracks: F64, look: complex, carrier_ratio: float) -> None:
    """Recall each track's limit, and order the tracks: strongest first, then surest."""
    plan = beams.plan
    order, recalled = plan.order, plan.recalled
    same_beam = magnitude(look - complex(plan.look_u[0], plan.look_v[0])) < beams.same_look
    for k in range(len(tracks)):
        recalled[k] = UNLIMITED
        for old in range(plan.tracks[0] if same_beam else 0):
            if plan.ids[old] == tracks[k, ID]:
                recalled[k] = plan.limits[old]
        place, priority = k, _priority(tracks, recalled, k)
        while place and priority > _priority(tracks, recalled, order[place - 1]):
            order[place] = order[place - 1]
            place -= 1
        order[place] = k
    for k in range(len(tracks)):
        plan.ids[k], plan.powers[k] = tracks[k, ID], tracks[k, POWER]
        plan.centres[k], plan.radii[k] = _disc(beams, tracks, k, carrier_ratio)
    plan.tracks[0], plan.carrier_ratio[0] = len(tracks), carrier_ratio
    plan.look_u[0], plan.look_v[0] = look.real, look.imag


@kernel
def still_serves(beams: Beams, tracks: F64, carrier_ratio: float, share: float) -> bool:
    """Whether the solved plan is for this carrier, and no track is past `share` of its room."""
    plan, answer = beams.plan, beams.answer
    if carrier_ratio != plan.carrier_ratio[0] or len(tracks) != plan.tracks[0]:
        return False
    for k in range(len(tracks)):
        centre, radius = _disc(beams, tracks, k, carrier_ratio)
        power, width = tracks[k, POWER], answer.widths[k]
        if not answer.nulled[k]:
            room = radius
        else:  # a narrowed null promises only the bearing, which should stay near its middle
            room = width - radius if width >= plan.radii[k] else width / 2
        if tracks[k, ID] != plan.ids[k] or magnitude(centre - plan.centres[k]) > share * room:
            return False
        faded = max(power, plan.powers[k]) > _STRONGER * min(power, plan.powers[k])
        if radius < _SURER * plan.radii[k] or (faded and answer.flags[0]):
            return False
    return True


@kernel
def _disc(beams: Beams, tracks: F64, k: int, carrier_ratio: float) -> tuple[complex, float]:
    """A track's direction, and a bound on how far its uncertainty and squint can move it."""
    centre = direction(beams, tracks[k, BEARING_DEG], tracks[k, ELEVATION_DEG])
    radius, off_axis = math.radians(beams.sigmas * tracks[k, SIGMA_DEG]), magnitude(centre)
    if not beams.planar:  # toward its ends, a line's cones crowd together
        radius *= math.sqrt(1 - off_axis * off_axis) + off_axis * radius / 2
    radius = min(2.0, radius)  # cosines span 2
    return centre * carrier_ratio, radius * carrier_ratio + (off_axis + radius) * beams.squint


@kernel
def _priority(tracks: F64, limits: I64, k: int) -> tuple[float, float]:
    """A track that lost out last time must be twice as strong, or as sure, to displace another."""
    power, sigma = tracks[k, POWER], tracks[k, SIGMA_DEG]
    if limits[k] == UNLIMITED:
        return power, -sigma
    handicap = _STRONGER if limits[k] == LEFT_OUT else 1.5  # less if it was only narrowed
    return (power if power == 1 else power / handicap), -sigma * handicap  # 1: no power was given
