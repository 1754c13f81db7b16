"""A pulse's bearings given to their tracks, and the birth and death of tracks."""

from types import SimpleNamespace

import numba
import numpy as np

from notchcast_kernels.arrays import F64
from notchcast_kernels.bearings import UNTRACKED_BEARINGS, gate, sphere
from notchcast_kernels.bearings.matching import MISS_CHANCE, pair_off, stated
from notchcast_kernels.bearings.records import SLOTS, TINY, UNKNOWN_MOTION_VARIANCE, Track, Tracks
from notchcast_kernels.bearings.samples import relative_noise
from notchcast_kernels.bearings.table import STRONGER, fill_table, outranks, wrapped
from notchcast_kernels.jit import kernel

# An example for `specialised`. None crosses into a kernel faster than an empty array does.
ARRAY_OR_NONE = SimpleNamespace(_numba_type_=numba.optional(numba.float64[::1]))

_BIRTHS = 0.01  # new emitters a round, a priori
_CLUTTER_PRIOR = 0.5  # false bearings that the rounds so far may have left uncounted
_CLUTTER_MEMORY = 100  # rounds: enough to see a rate as low as that of births
_ARRIVAL_SECTOR_DEG = 120.0  # new emitters tend to appear on the same side as the others
_LATER_MISS_CHANCE = 0.6  # after a first miss, the emitter may be one that is seldom on
_CONFIRMING_HITS, _CONFIRMING_ODDS = 3, 300.0  # any two bearings fit some rate
_MOST_ODDS = 1e9  # or a long life would outweigh any run of misses
_LAST_MISS_ODDS = 1e-6  # what is left of the odds when a track has had all its misses
_CANDIDATE_MISSES = 10  # time for a second sighting of emitters that blink in turn
_FIRST_NOISE = 0.15**2  # until it is stated or measured
_STATED_NOISE_COUNT = 4.0  # a stated sigma is worth this many measured differences


@kernel
def observe(
    tracks: Tracks,
    bearings: F64 | None,
    sigmas: F64 | None,
    powers: F64 | None,
    elevations: F64 | None,
) -> tuple[int, int]:
    """Take one pulse's bearings, if any were measured, and fill the table: its rows, and flags."""
    if bearings is not None:
        none = tracks.taken[:0]
        _take(
            tracks,
            _or(bearings, none),
            _or(sigmas, none),
            _or(powers, none),
            _or(elevations, none),
        )
    return fill_table(tracks), UNTRACKED_BEARINGS if tracks.scene[0].overfull else 0


@kernel
def _or(given: F64 | None, otherwise: F64) -> F64:
    return otherwise if given is None else given[:]  # the slice tells Numba that it is not None


@kernel
def _take(tracks: Tracks, bearings: F64, sigmas: F64, powers: F64, elevations: F64) -> None:
    """`sigmas`, `powers` and `elevations` may be empty."""
    slots, scene, match = tracks.slots, tracks.scene[0], tracks.work[0].match
    scene.rounds = min(scene.rounds + 1.0, _CLUTTER_MEMORY)
    surplus = max(bearings.size - SLOTS, 0)  # a flood counts at once
    density = (scene.clutter + surplus + _CLUTTER_PRIOR / scene.rounds) / 360.0
    strays = density + scene.arrivals / _ARRIVAL_SECTOR_DEG
    pair_off(tracks, bearings, sigmas, elevations, strays)
    false = arrived = 0.0
    for slot in range(int(scene.slots_used)):
        track, found = slots[slot], int(match[slot])
        if found >= 0:
            arrived += track.hits == 1.0 and scene.rounds > 2.0  # not there from the start
            variance, elevation = stated(sigmas, elevations, found)
            evidence = tracks.work[0].likelihood[slot] / density
            _hit(tracks, slot, bearings[found], variance, elevation, evidence)
            track.power = powers[found] if powers.size else track.power
        elif track.hits > 0.0:
            false += track.hits == 1.0 and track.misses == 0.0
            _miss(track, tracks.drop_after_misses)
    scene.clutter += (false + TINY - scene.clutter) / scene.rounds
    scene.arrivals += (arrived + TINY - scene.arrivals) / scene.rounds
    clutter = scene.clutter + (surplus if scene.rounds > 1.0 else 0)  # no flood begins a scene
    scene.overfull = _start_tracks(tracks, bearings, sigmas, powers, elevations, clutter)


@kernel
def _hit(
    tracks: Tracks, slot: int, bearing: float, variance: float, elevation: float, evidence: float
) -> None:
    track, rise, globe = tracks.slots[slot], tracks.rises[slot], tracks.globes[slot]
    evidence *= 0.5 if track.confirmed else 1.0  # its misses are charged lightly too
    globe.bearing, globe.elevation = bearing, elevation
    longitude, latitude = sphere.convert(globe, sphere.INWARD, bearing, elevation)
    _measure(track, longitude, variance)
    if rise.hits:
        _measure(rise, latitude, variance)
    elif latitude:
        _begin(rise, latitude, variance, tracks.lead)
    if not (track.outside_gate or rise.outside_gate):
        track.misses = 0.0
    track.odds = min(track.odds * evidence, _MOST_ODDS)
    if track.hits >= _CONFIRMING_HITS and track.odds > _CONFIRMING_ODDS:
        track.confirmed = 1.0


@kernel
def _measure(track: Track, angle: float, stated_variance: float) -> None:
    track.seen, track.stated_variance = 1.0, stated_variance
    track.innovation = wrapped(angle - track.slid_deg - track.expected)
    noise = track.noise * relative_noise(track)
    track.outside_gate = gate.is_outside(track, max(noise - track.noise, 0.0))
    if track.outside_gate:
        track.acceptance = gate.is_accepted(track)
    else:  # the gain was planned for the usual noise
        track.acceptance = (track.expected_variance + track.noise) / (
            track.expected_variance + noise
        )
    track.hits += 1.0


@kernel
def _miss(track: Track, drop_after_misses: int) -> None:
    """A young track survives only as many misses as it has had hits."""
    track.misses += 1.0
    if track.confirmed:
        track.odds *= _LAST_MISS_ODDS ** (1 / drop_after_misses)
    else:
        track.odds *= MISS_CHANCE if track.misses == 1.0 else _LATER_MISS_CHANCE
    most_misses = min(max(track.hits, _CANDIDATE_MISSES), drop_after_misses)
    if track.misses >= most_misses or (track.confirmed and track.odds < 1.0):
        track.hits = 0.0


@kernel
def _start_tracks(
    tracks: Tracks, bearings: F64, sigmas: F64, powers: F64, elevations: F64, clutter: float
) -> bool:
    """Each bearing that is left over starts a track, the strongest first, while there is room.

    Returns whether an emitter went without, or lost its own.
    """
    slots, scene, taken, displaced = tracks.slots, tracks.scene[0], tracks.taken, False
    while True:
        index = -1
        for other in range(bearings.size):
            if not taken[other] and (index < 0 or (powers.size and powers[other] > powers[index])):
                index = other
        if index < 0:
            return displaced
        power = powers[index] if powers.size else 1.0
        slot = _room(slots, power)
        if slot < 0:
            return True
        track, taken[index] = slots[slot], 1.0
        displaced |= track.hits > 0.0 and track.seen + track.confirmed > 0.0
        track.id, track.power = scene.births, power
        scene.births, scene.slots_used = scene.births + 1.0, max(scene.slots_used, slot + 1)
        track.odds = _BIRTHS / (clutter + _BIRTHS / 2)
        variance, elevation = stated(sigmas, elevations, index)
        rise, globe = tracks.rises[slot], tracks.globes[slot]
        sphere.reset(globe)
        globe.bearing, globe.elevation = bearings[index], elevation
        _begin(track, wrapped(bearings[index]), variance, tracks.lead)
        _begin(rise, elevation, variance, tracks.lead)
        rise.hits = rise.seen = elevation != 0.0


@kernel
def _room(slots: np.ndarray, power: float) -> int:
    """A free slot; else the least likely candidate just missed; else a far weaker track; or -1."""
    missed = weakest = -1
    crowded = True
    for slot in range(SLOTS):
        track = slots[slot]
        if track.hits == 0.0:
            return slot
        crowded = crowded and track.confirmed > 0.0
        if not track.confirmed and not track.seen:
            missed = slot if missed < 0 or track.odds < slots[missed].odds else missed
        elif weakest < 0 or outranks(slots[weakest], track):
            weakest = slot
    if missed >= 0:
        return missed
    spare = crowded or not slots[weakest].confirmed
    return weakest if spare and STRONGER * slots[weakest].power < power else -1


@kernel
def _begin(track: Track, angle: float, stated_variance: float, lead: int) -> None:
    track.hits = track.seen = track.acceptance = track.round_pulses = 1.0
    track.misses = track.confirmed = track.clock = track.age = track.sample_count = 0.0
    track.innovation = track.last_innovation = track.mean_square = track.resolution = 0.0
    track.outside_gate = track.outside_share = track.held = track.outlier_timer = 0.0
    track.smoothness = track.resumed = track.slid_deg = 0.0
    track.expected = track.outlook.measured = angle
    track.stated_variance = stated_variance
    track.noise = stated_variance or _FIRST_NOISE
    track.quiet_count = track.quiet_sum = track.usual_stated_variance = 0.0
    track.noise_count = _STATED_NOISE_COUNT if stated_variance else 0.0
    track.outlook.measured_variance = track.noise + UNKNOWN_MOTION_VARIANCE * lead
