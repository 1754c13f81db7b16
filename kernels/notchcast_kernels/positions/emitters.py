"""Up to eight emitters, reported by position and forecast as bearings. Time is in pulses."""

import math
from typing import NamedTuple

import numpy as np

from notchcast_kernels.arrays import F64, I64
from notchcast_kernels.jit import kernel
from notchcast_kernels.positions.follower import RESTART, SETTLED, USED, steps_since_fix
from notchcast_kernels.positions.forecaster import (
    GAUSSIAN_WIDTH,
    Forecaster,
    Model,
    locate,
    review,
    take,
)
from notchcast_kernels.positions.imm import variance

SLOTS = 8
HISTORY = 1024  # fixes kept for training
FIRST_TRAINING = 64  # fixes; then at every four times as many
NOBODY = -1
NO_FIX = -1
COLUMNS = 7  # id, bearing, sigma, power, x, y, z
_PATIENCE = 5.0  # intervals of silence
_LONGEST_GAP = 1 << 31  # a longer one counts as unknown, which keeps the clock exact
_WIDEST_DEG = 90.0


class Roster(NamedTuple):
    """Arrays have a row for each slot, except the clock."""

    clock: F64  # (1,)
    ids: I64
    heard: F64  # when it was last reported
    interval: F64  # the longest recent silence; 0 until a second report
    fates: I64  # of this pulse's fixes
    logged: I64  # fixes written to `history`, ever
    train_at: I64
    history: F64  # (SLOTS, HISTORY, 4) rings of time, x, y, z


class Emitters(NamedTuple):
    roster: Roster
    forecasters: tuple[Forecaster, ...]
    models: tuple[Model, ...]  # one for each slot, then the untrained one
    trained_for: I64  # (SLOTS,) the id that each slot's model was trained on
    lead: float
    coast_pulses: float
    first_coast_pulses: float
    first_sigma_deg: float
    broadside_deg: float  # the angle convention: bearing = broadside + sense · asin(x / range)
    sense: float


def new_roster() -> Roster:
    return Roster(
        clock=np.zeros(1),
        ids=np.full(SLOTS, NOBODY),
        heard=np.zeros(SLOTS),
        interval=np.zeros(SLOTS),
        fates=np.full(SLOTS, NO_FIX),
        logged=np.zeros(SLOTS, np.int64),
        train_at=np.full(SLOTS, FIRST_TRAINING),
        history=np.zeros((SLOTS, HISTORY, 4)),
    )


@kernel
def observe(emitters: Emitters, elapsed: int, positions: F64, ids: I64, out: F64) -> int:
    """Take a pulse's reports and fill `out[0]` for the decided pulse. Returns its rows."""
    roster = emitters.roster
    known = 0 < elapsed < _LONGEST_GAP
    roster.clock[0] += elapsed if known else _LONGEST_GAP
    for slot in range(SLOTS):
        roster.fates[slot] = NO_FIX
        if not known:
            emitters.forecasters[slot].follower.fixes[0] = 0
    for report in range(len(positions)):
        slot = _slot(emitters, ids[report])
        if slot != NOBODY and roster.fates[slot] == NO_FIX:
            state, now = emitters.forecasters[slot], roster.clock[0]
            if state.follower.fixes[0]:
                roster.interval[slot] = max(now - roster.heard[slot], 0.9 * roster.interval[slot])
            roster.heard[slot] = now
            point, z = complex(positions[report, 0], positions[report, 1]), positions[report, 2]
            roster.fates[slot] = take(state, _model(emitters, slot), now, point, z)
    return tabulate(emitters, out)


@kernel
def tabulate(emitters: Emitters, out: F64) -> int:
    """Fill `out`, (pulses, SLOTS, COLUMNS), from the decided pulse on. Returns the emitters."""
    roster, count = emitters.roster, 0
    for slot in range(SLOTS):
        if _is_present(emitters, slot):
            state, model = emitters.forecasters[slot], _model(emitters, slot)
            for pulse in range(len(out)):
                steps = steps_since_fix(state.follower, roster.clock[0] + emitters.lead + pulse)
                point, z = locate(state, model, steps)
                angle = math.atan2(point.real, math.sqrt(point.imag * point.imag + z * z))
                sigma_deg = emitters.first_sigma_deg
                if state.follower.fixes[0] >= SETTLED and not state.follower.stopped[0]:
                    sigma_deg = _sigma_deg(state, model, steps, point, z)
                out[pulse, count, 0] = -1.0 - roster.ids[slot]
                out[pulse, count, 1] = emitters.broadside_deg + emitters.sense * math.degrees(angle)
                out[pulse, count, 2], out[pulse, count, 3] = sigma_deg, 1.0
                out[pulse, count, 4], out[pulse, count, 5] = point.real, point.imag
                out[pulse, count, 6] = z
            count += 1
    return count


@kernel
def learn(emitters: Emitters) -> None:
    roster = emitters.roster
    for slot in range(SLOTS):
        fate = roster.fates[slot]
        if fate == USED:
            review(emitters.forecasters[slot], _model(emitters, slot))
        if fate in (USED, RESTART):
            follower = emitters.forecasters[slot].follower
            newest = (follower.fixes[0] - 1) % len(follower.recent)
            for column in range(4):
                value = follower.recent[newest, column]
                roster.history[slot, roster.logged[slot] % HISTORY, column] = value
            roster.logged[slot] += 1


@kernel
def due_for_training(emitters: Emitters) -> int:
    for slot in range(SLOTS):
        if emitters.roster.logged[slot] >= emitters.roster.train_at[slot]:
            return slot
    return NOBODY


@kernel
def _model(emitters: Emitters, slot: int) -> Model:
    trained = emitters.trained_for[slot] == emitters.roster.ids[slot]
    return emitters.models[slot if trained else SLOTS]


@kernel
def _is_present(emitters: Emitters, slot: int) -> bool:
    roster = emitters.roster
    if roster.ids[slot] == NOBODY or emitters.forecasters[slot].follower.fixes[0] == 0:
        return False
    patience = max(emitters.coast_pulses, _PATIENCE * roster.interval[slot])
    silence = roster.clock[0] - roster.heard[slot]
    return silence <= (patience if roster.interval[slot] else emitters.first_coast_pulses)


@kernel
def _slot(emitters: Emitters, emitter: int) -> int:
    """Its own slot; else the longest silent of those absent or heard only once; else NOBODY."""
    roster, free, oldest = emitters.roster, NOBODY, np.inf
    for slot in range(SLOTS):
        if roster.ids[slot] == emitter:
            return slot
    for slot in range(SLOTS):
        heard = -1.0 if roster.ids[slot] == NOBODY else roster.heard[slot]
        unproven = roster.interval[slot] == 0 and heard < roster.clock[0] - emitters.coast_pulses
        if heard < oldest and (unproven or not _is_present(emitters, slot)):
            free, oldest = slot, heard
    if free != NOBODY:
        roster.ids[free], roster.interval[free] = emitter, 0.0
        roster.logged[free], roster.train_at[free] = 0, FIRST_TRAINING
        _forget(emitters.forecasters[free])
    return free


@kernel
def _forget(state: Forecaster) -> None:
    """The first fixes overwrite the rest."""
    follower = state.follower
    follower.fixes[0] = follower.stopped[0] = state.made[0] = 0
    follower.miss_m[0], follower.finest_m[0] = 0.0, 1e12
    follower.level.mean[-1, 1] = follower.height.mean[-1, 1] = 0j
    for k in range(len(state.checked)):
        state.checked[k], state.extra_width[k] = 0, 1.0
        for plane in range(2):
            state.extra_trust[k, plane] = state.miss_power[k, plane] = 0.0


@kernel
def _sigma_deg(state: Forecaster, model: Model, steps: float, point: complex, z: float) -> float:
    """The position's variance along the bearing's gradient, scaled as the bounds have been."""
    follower = state.follower
    abeam_m = math.sqrt(point.imag * point.imag + z * z) + 1e-9
    square = point.real * point.real + abeam_m * abeam_m
    tilt = -point.real / (abeam_m * square)
    gradient = complex(abeam_m / square, tilt * point.imag) * follower.level.heading[0].conjugate()
    total = (tilt * z) ** 2 * variance(follower.height, model.height, np.int64(0), steps, 0.0)
    total += gradient.real**2 * variance(follower.level, model.level, np.int64(0), steps, 0.0)
    total += gradient.imag**2 * variance(follower.level, model.level, np.int64(1), steps, 0.0)
    k = 0
    while k + 1 < len(model.horizons) and model.horizons[k] < steps:
        k += 1
    width = model.width[k] * state.extra_width[k] / GAUSSIAN_WIDTH
    return min(math.degrees(width * math.sqrt(total)), _WIDEST_DEG)
