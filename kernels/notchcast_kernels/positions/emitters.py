"""Up to eight emitters, reported by position and forecast as bearings.

Time is in pulses or, with timestamps, in the ticks of `engine/timing.py`.
"""

import math
from typing import NamedTuple

import numpy as np

from notchcast_kernels.arrays import F64, I64
from notchcast_kernels.jit import kernel
from notchcast_kernels.positions import forecaster
from notchcast_kernels.positions.forecaster import GAUSSIAN_WIDTH, Forecaster, Model
from notchcast_kernels.positions.imm import variance
from notchcast_kernels.positions.platform import NO_MOVE_M, RESTART, SETTLED, USED, steps_since_fix
from notchcast_kernels.state import Fixed, Scratch
from notchcast_kernels.tracks import BEARING_DEG, ELEVATION_DEG, ID, POWER, SIGMA_DEG, TRACK_COLUMNS

SLOTS = 8  # emitters followed at once
HISTORY = 1024  # fixes kept for training, which bounds its time
FIRST_TRAINING = 64  # fixes: enough to tune the filter
NOBODY = NO_FIX = -1
X, Y, Z, COLUMNS = range(TRACK_COLUMNS, TRACK_COLUMNS + 4)  # a position follows a track's columns
_COAST_INTERVALS = 5.0  # of silence, so that a few lost reports do not end a track
_INTERVAL_DECAY = 0.9  # a report, so that one long silence is soon forgotten
_LONGEST_GAP = 1 << 31  # a longer one counts as unknown, which keeps the clock exact
_FINEST = 1e-15  # of the clock: a step that still moves it
_WIDEST_DEG = 90.0  # a line array sees no further to either side


class Slots(NamedTuple):
    """Arrays have a row for each slot, except the clock."""

    clock: F64  # (1,)
    ids: I64
    reported_at: F64  # when it was last reported
    interval: F64  # the longest recent silence; 0 until a second report
    statuses: Scratch[I64]  # of this pulse's fixes
    logged: I64  # fixes written to `history`, ever
    train_at: I64
    history: F64  # (SLOTS, HISTORY, 4) rings of time, x, y, z


class Emitters(NamedTuple):
    slots: Slots
    forecasters: tuple[Forecaster, ...]
    models: tuple[Model, ...]  # one for each slot, then the untrained one; stored as parcels
    trained_for: I64  # (SLOTS,) the id that each slot's model was trained on
    ahead: Scratch[F64]  # (1,) from this pulse to the decided one
    pulse: Scratch[F64]  # (1,) the usual interval between pulses
    coast_pulses: Fixed[float]
    first_coast_pulses: Fixed[float]
    first_sigma_deg: Fixed[float]
    broadside_deg: float  # the angle convention: bearing = broadside + sense · azimuth
    sense: float
    elevation_sense: float
    planar: bool  # a line sees only the cone asin(x / range), so it gets that as a level bearing


def new_slots() -> Slots:
    return Slots(
        clock=np.zeros(1),
        ids=np.full(SLOTS, NOBODY),
        reported_at=np.zeros(SLOTS),
        interval=np.zeros(SLOTS),
        statuses=np.full(SLOTS, NO_FIX),
        logged=np.zeros(SLOTS, np.int64),
        train_at=np.full(SLOTS, FIRST_TRAINING),
        history=np.zeros((SLOTS, HISTORY, 4)),
    )


@kernel
def observe(
    emitters: Emitters,
    elapsed: float,
    ahead: float,
    interval: float,
    positions: F64,
    ids: I64,
    out: F64,
) -> int:
    """Take a pulse's reports and fill `out[0]` for the decided pulse. Returns its rows."""
    slots = emitters.slots
    known = 0 < elapsed < _LONGEST_GAP
    emitters.ahead[0], emitters.pulse[0] = ahead, interval
    slots.clock[0] += max(elapsed, _FINEST * slots.clock[0]) if known else _LONGEST_GAP
    for slot in range(SLOTS):
        slots.statuses[slot] = NO_FIX
        if not known:
            emitters.forecasters[slot].platform.fixes[0] = 0
    for report in range(len(positions)):
        slot = _slot(emitters, ids[report])
        if slot != NOBODY and slots.statuses[slot] == NO_FIX:
            state, now = emitters.forecasters[slot], slots.clock[0]
            if state.platform.fixes[0]:
                silence = now - slots.reported_at[slot]
                slots.interval[slot] = max(silence, _INTERVAL_DECAY * slots.interval[slot])
            slots.reported_at[slot] = now
            point, z = complex(positions[report, 0], positions[report, 1]), positions[report, 2]
            slots.statuses[slot] = forecaster.take(state, _model(emitters, slot), now, point, z)
    return tabulate(emitters, emitters.ahead, out)


@kernel
def tabulate(emitters: Emitters, ahead: F64, out: F64) -> int:
    """Fill `out`, (pulses, SLOTS, COLUMNS), at the times `ahead`. Returns the emitters."""
    slots, count = emitters.slots, 0
    for slot in range(SLOTS):
        if _is_present(emitters, slot):
            state, model = emitters.forecasters[slot], _model(emitters, slot)
            for pulse in range(len(out)):
                steps = steps_since_fix(
                    state.platform, slots.clock[0] + min(ahead[pulse], _LONGEST_GAP)
                )
                point, z = forecaster.locate(state, model, steps)
                bearing_deg, elevation_deg = _angles_deg(emitters, point, z)
                sigma_deg = emitters.first_sigma_deg
                if state.platform.fixes[0] >= SETTLED and not state.platform.stopped[0]:
                    sigma_deg = _sigma_deg(state, model, steps, point, z, emitters.planar)
                out[pulse, count, ID] = -1.0 - slots.ids[slot]  # bearing tracks count up from 0
                out[pulse, count, BEARING_DEG] = bearing_deg
                out[pulse, count, ELEVATION_DEG] = elevation_deg
                out[pulse, count, SIGMA_DEG], out[pulse, count, POWER] = sigma_deg, 1.0
                out[pulse, count, X], out[pulse, count, Y] = point.real, point.imag
                out[pulse, count, Z] = z
            count += 1
    return count


@kernel
def learn(emitters: Emitters) -> None:
    slots = emitters.slots
    for slot in range(SLOTS):
        status = slots.statuses[slot]
        if status == USED:
            forecaster.check_forecasts(emitters.forecasters[slot], _model(emitters, slot))
        if status in (USED, RESTART):
            platform = emitters.forecasters[slot].platform
            newest = (platform.fixes[0] - 1) % len(platform.recent)
            for column in range(4):
                value = platform.recent[newest, column]
                slots.history[slot, slots.logged[slot] % HISTORY, column] = value
            slots.logged[slot] += 1


@kernel
def due_for_training(emitters: Emitters) -> int:
    for slot in range(SLOTS):
        if emitters.slots.logged[slot] >= emitters.slots.train_at[slot]:
            return slot
    return NOBODY


@kernel
def _model(emitters: Emitters, slot: int) -> Model:
    trained = emitters.trained_for[slot] == emitters.slots.ids[slot]
    return emitters.models[slot if trained else SLOTS]


@kernel
def _is_present(emitters: Emitters, slot: int) -> bool:
    slots = emitters.slots
    if slots.ids[slot] == NOBODY or emitters.forecasters[slot].platform.fixes[0] == 0:
        return False
    pulse = emitters.pulse[0]
    coast = max(emitters.coast_pulses * pulse, _COAST_INTERVALS * slots.interval[slot])
    silence = slots.clock[0] - slots.reported_at[slot]
    return silence <= (coast if slots.interval[slot] else emitters.first_coast_pulses * pulse)


@kernel
def _slot(emitters: Emitters, emitter: int) -> int:
    """Its own slot; else the longest silent of those absent or reported only once; else NOBODY."""
    slots, free, oldest = emitters.slots, NOBODY, np.inf
    for slot in range(SLOTS):
        if slots.ids[slot] == emitter:
            return slot
    for slot in range(SLOTS):
        reported_at = -1.0 if slots.ids[slot] == NOBODY else slots.reported_at[slot]
        unproven = (
            slots.interval[slot] == 0
            and reported_at < slots.clock[0] - emitters.coast_pulses * emitters.pulse[0]
        )
        if reported_at < oldest and (unproven or not _is_present(emitters, slot)):
            free, oldest = slot, reported_at
    if free != NOBODY:
        slots.ids[free], slots.interval[free] = emitter, 0.0
        slots.logged[free], slots.train_at[free] = 0, FIRST_TRAINING
        _forget(emitters.forecasters[free])
    return free


@kernel
def _forget(state: Forecaster) -> None:
    """The first fixes overwrite the rest."""
    platform = state.platform
    platform.fixes[0] = platform.stopped[0] = state.filed[0] = 0
    platform.miss_m[0], platform.finest_m[0] = 0.0, NO_MOVE_M
    platform.level.mean[-1, 1] = platform.height.mean[-1, 1] = 0j
    for plane in range(2):
        state.line_fit[plane, 0] = state.line_fit[plane, 1] = 0.0
    for k in range(len(state.checked)):
        state.checked[k], state.extra_width[k] = 0, 1.0
        for plane in range(2):
            state.extra_trust[k, plane] = state.miss_power[k, plane] = 0.0


@kernel
def _angles_deg(emitters: Emitters, point: complex, z: float) -> tuple[float, float]:
    x, y, up = point.real, point.imag, 0.0
    if emitters.planar:
        up = emitters.elevation_sense * math.atan2(z, math.sqrt(x * x + y * y))
    else:
        y = math.sqrt(y * y + z * z)
    bearing_deg = emitters.broadside_deg + emitters.sense * math.degrees(math.atan2(x, y))
    return bearing_deg - 360.0 if bearing_deg > 180.0 else bearing_deg, math.degrees(up)


@kernel
def _sigma_deg(
    state: Forecaster, model: Model, steps: float, point: complex, z: float, planar: bool
) -> float:
    """The position's variance along the bearing's gradient, scaled as the bounds have been.

    A plane sees the way around the cone too. The sum of both bounds the worst direction's.
    """
    platform = state.platform
    ahead = variance(platform.level, model.level, np.int64(0), steps, 0.0)
    aside = variance(platform.level, model.level, np.int64(1), steps, 0.0)
    upward = variance(platform.height, model.height, np.int64(0), steps, 0.0)
    abeam_m = math.sqrt(point.imag * point.imag + z * z) + 1e-9
    square = point.real * point.real + abeam_m * abeam_m
    tilt, turn = -point.real / (abeam_m * square), platform.level.heading[0].conjugate()
    gradient = complex(abeam_m / square, tilt * point.imag) * turn
    total = (tilt * z) ** 2 * upward + gradient.real**2 * ahead + gradient.imag**2 * aside
    if planar:
        around = point.imag**2 * upward + z * z * (turn.imag**2 * ahead + turn.real**2 * aside)
        total += around / (abeam_m * abeam_m * square)
    k = 0
    while k + 1 < len(model.horizons) and model.horizons[k] < steps:
        k += 1
    width = model.width[k] * state.extra_width[k] / GAUSSIAN_WIDTH
    return min(math.degrees(width * math.sqrt(total)), _WIDEST_DEG)
