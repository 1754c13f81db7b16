"""Which bearings get a null, and how wide, within what the look direction may lose.

Every track gets a null on its bearing, strongest first, before any null is widened. A wide null is
several point nulls, on the nodes of a polynomial in the direction cosines; each rung of the ladder
has more nodes and reaches further.
"""

from notchcast_kernels.arrays import F64
from notchcast_kernels.jit import kernel
from notchcast_kernels.transmit import flags
from notchcast_kernels.transmit.beams import LEFT_OUT, UNLIMITED, Beams
from notchcast_kernels.transmit.plan import make_plan, still_serves
from notchcast_kernels.transmit.rows import inner, rescale
from notchcast_kernels.transmit.weights import (
    add_null,
    fill_peak,
    lower_peak,
    magnitude,
    solve_weights,
    steer,
)

MIN_LOOK_GAIN = 0.1  # if protected sectors leave less, the look direction is as good as inside one
_POINT_SLACK = 1e-6  # −120 dB, near the rounding of float32 weights: a null would add nothing
_TIGHTER = 1.01  # on the look gain, so that each attempt must give something up
_RETURN_MARGIN = 1.05  # 0.4 dB to spare after scaling, for what was refused on the last pulse
_SLOPE_RUNG = 1
_LEAST_ROOM = 1.3  # a plane's null reaches this much further than its track needs, to last a while


@kernel
def place_nulls(
    beams: Beams, tracks: F64, look: complex, carrier_ratio: float, share: float
) -> None:
    """Fill `beams.answer`. A plane keeps the last, until a track has used `share` of its room.

    A restored plan is solved again first, so that the engine goes on exactly as it would have.
    """
    solved, stale = beams.answer.solved, not beams.planar
    while True:
        if stale:
            make_plan(beams, tracks, look, carrier_ratio)
        if stale or not solved[0]:
            _solve(beams)
            solved[0] = True
        if stale or (still_serves(beams, tracks, carrier_ratio, share) and _turn(beams, look)):
            return
        stale = True


@kernel
def _turn(beams: Beams, look: complex) -> bool:
    """Point the beam under the nulls in hand, if they were all granted freely and still fit."""
    aperture, plan, answer = beams.aperture, beams.plan, beams.answer
    if look == answer.look[0]:
        return True
    if answer.flags[0] or aperture.phase_only or beams.mimo[0]:
        return False
    for k in range(plan.tracks[0]):
        if plan.recalled[k] != UNLIMITED:
            return False
    _aim_beam(beams, look)
    return not answer.rows[0] or fill_peak(aperture, answer.rows[0], beams.floor)


@kernel
def _solve(beams: Beams) -> None:
    """Nulls raise the weights' peak, and scaling it back costs the look direction again.

    If that breaks the budget, they are chosen anew under a tighter one. A plane's wide nulls are
    dear, so where it is short, every track gets its slopes nulled before any gets more.
    """
    aperture, plan, floor, slopes_first = beams.aperture, beams.plan, beams.floor, False
    _aim_beam(beams, complex(plan.look_u[0], plan.look_v[0]))
    while True:
        for k in range(plan.tracks[0]):
            plan.limits[k], beams.answer.nulled[k] = plan.recalled[k], False
        raised, rows, gain, returned = _choose(beams, floor, slopes_first)
        if beams.planar and not slopes_first and raised & flags.NULL_NARROWED:
            slopes_first = True
            continue
        if raised & flags.PROTECTION_UNMET or not rows or aperture.phase_only or beams.mimo[0]:
            break
        wanted = beams.floor * (_RETURN_MARGIN if returned else 1.0)
        if beams.planar:
            fits = fill_peak(aperture, rows, wanted)
        else:
            fits = lower_peak(aperture, rows, wanted)
        if fits:
            break
        if rows == aperture.protected:
            raised |= flags.PROTECTION_COSTS_LOOK
            break
        floor = max(floor, gain) * _TIGHTER
    beams.answer.flags[0], beams.answer.rows[0] = raised, rows


@kernel
def _choose(beams: Beams, floor: float, slopes_first: bool) -> tuple[int, int, float, bool]:
    """Returns flags, rows, the look gain, and whether a null has what it was last refused."""
    aperture, plan, nulled = beams.aperture, beams.plan, beams.answer.nulled
    limits, count, rows, returned = plan.limits, plan.tracks[0], aperture.protected, False
    gain = solve_weights(aperture, 0, rows, MIN_LOOK_GAIN)
    if not gain >= MIN_LOOK_GAIN:
        return flags.PROTECTION_UNMET, rows, gain, returned
    raised = flags.PROTECTION_COSTS_LOOK if rows and gain < beams.floor else 0
    if count and count + rows >= len(aperture.gains):
        raised |= flags.TOO_MANY_BEARINGS

    for place in range(count):
        k = plan.order[place]
        more = add_null(aperture, rows, plan.centres[k], _POINT_SLACK)
        after = solve_weights(aperture, rows, more, floor)
        nulled[k] = more == rows or _affordable(gain, after, floor, limits[k] == LEFT_OUT)
        if nulled[k]:
            returned |= more > rows and limits[k] == LEFT_OUT
            rows, gain = more, after
        else:
            costly_alone = after * after < gain * gain * beams.floor  # over half of the budget
            raised |= flags.MAIN_BEAM if costly_alone or count == 1 else flags.TOO_MANY_BEARINGS
            limits[k] = LEFT_OUT
    if slopes_first:
        rows, gain = _flatten_squint(beams, rows, gain, floor)
    for turn in range(2 if slopes_first else 1):
        most = _SLOPE_RUNG if slopes_first and not turn else UNLIMITED
        if turn and not limits[:count].all():  # one still lacks its slopes
            break
        for place in range(count):
            k, before = plan.order[place], rows
            if nulled[k] and (not turn or limits[k] == _SLOPE_RUNG):
                rows, gain = _widen(beams, k, turn * _SLOPE_RUNG, most, rows, gain, floor)
                grew = rows > before and limits[k] > max(plan.recalled[k], 0)
                returned |= grew and most != _SLOPE_RUNG
    for k in range(count):
        raised |= flags.NULL_NARROWED if nulled[k] and beams.answer.widths[k] < plan.radii[k] else 0
    return raised, rows, gain, returned


@kernel
def _flatten_squint(beams: Beams, rows: int, gain: float, floor: float) -> tuple[int, float]:
    """Null each track's outward slope, along which the band's edges move it. Returns rows, gain."""
    aperture, ladder, plan = beams.aperture, beams.ladder, beams.plan
    step = ladder.nodes[_SLOPE_RUNG, 1] * ladder.reach[_SLOPE_RUNG]
    for k in plan.order[: plan.tracks[0]]:
        if beams.answer.nulled[k]:
            toward = plan.centres[k] + step * _outward(plan.centres[k])
            more = add_null(aperture, rows, toward, ladder.slack[_SLOPE_RUNG])
            after = solve_weights(aperture, rows, more, floor)
            if after >= floor:
                rows, gain = more, after
    return rows, gain


@kernel
def _outward(centre: complex) -> complex:
    return centre / magnitude(centre) if centre else 1 + 0j


@kernel
def _widen(
    beams: Beams, k: int, held: int, most: int, rows: int, gain: float, floor: float
) -> tuple[int, float]:
    """From rung `held`, take the highest that track k needs and can afford. Returns rows, gain."""
    aperture, ladder, plan = beams.aperture, beams.ladder, beams.plan
    wanted, needed = plan.radii[k] * (_LEAST_ROOM if beams.planar else 1.0), 0
    while needed < len(ladder.reach) - 1 and ladder.reach[needed] < wanted:
        needed += 1
    rung = min(needed, most)
    while True:
        more, width = rows, ladder.reach[rung] if beams.planar else min(wanted, ladder.reach[rung])
        if rung == held:
            break
        facing = _outward(plan.centres[k]) if beams.planar and rung == _SLOPE_RUNG else 1 + 0j
        for node in ladder.nodes[rung]:
            if node != 0:
                toward = plan.centres[k] + node * width * facing
                more = add_null(aperture, more, toward, ladder.slack[rung])
        after = solve_weights(aperture, rows, more, floor)
        refused = rung > plan.recalled[k] and most != _SLOPE_RUNG  # slopes are worth a flap
        if more == rows or _affordable(gain, after, floor, refused):
            rows, gain = more, after
            break
        rung -= 1
    plan.limits[k], beams.answer.widths[k] = rung if rung < needed else UNLIMITED, width
    return rows, gain


@kernel
def _affordable(before: float, after: float, floor: float, refused_last: bool) -> bool:
    """What was refused on the last pulse must fit at twice its cost in dB."""
    return (after * after / before if refused_last else after) >= floor


@kernel
def _aim_beam(beams: Beams, toward: complex) -> None:
    """Set the plain beam, weights[0], and the vector that measures gain that way.

    For a MIMO matrix X the beam is XXᴴ·conj(a): nulls cost it what they cost the field aᵀX.
    """
    aperture, covariance = beams.aperture, beams.covariance
    look, plain, elements = aperture.look, aperture.weights[0], len(aperture.gains)
    beams.answer.look[0] = toward
    steer(aperture, toward * beams.plan.carrier_ratio[0], look)
    for q in range(elements):
        keep = aperture.taper[q] / magnitude(look[q])
        plain[q] = complex(look[q].real * keep, look[q].imag * keep)
    for q in range(elements if beams.mimo[0] else 0):
        beam = 1e-9 * look[q]  # a matrix may send nothing this way
        for p in range(elements):
            beam += covariance[q, p] * look[p]
        plain[q] = beam
    rescale(look, 1 / inner(look, plain).real, look)
