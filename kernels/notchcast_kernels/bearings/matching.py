"""Which bearing belongs to which track."""

import math

from notchcast_kernels.arrays import F64
from notchcast_kernels.bearings import sphere
from notchcast_kernels.bearings.records import Track, Tracks, Workspace
from notchcast_kernels.bearings.samples import LEAST_NOISE
from notchcast_kernels.bearings.table import wrapped
from notchcast_kernels.jit import kernel

MISS_CHANCE = 0.1  # assumed of an emitter that is on the air
_CANDIDATE_STANDING = 0.05  # so that a confirmed track has the first choice of bearings
_JUMP_CHANCE, _JUMP_VARIANCE = 0.02, 2.0**2  # of a bearing that is far off, yet its track's own
_MOST_LIKELIHOOD = 0.22  # over the degrees off: no level track's is more, whatever its variance
_ELEVATION_SPAN_DEG = 90.0  # over which stray bearings are taken to spread


@kernel
def stated(sigmas: F64, elevations: F64, index: int) -> tuple[float, float]:
    """A bearing's variance and elevation. Zero stands for not stated."""
    variance = min(max(sigmas[index] ** 2, LEAST_NOISE), 180.0**2) if sigmas.size else 0.0
    return variance, elevations[index] if elevations.size else 0.0


@kernel
def _off_deg(track: Track, angle: float) -> float:
    return abs(wrapped(angle - track.slid_deg - track.expected))


@kernel
def _likelihood(
    tracks: Tracks, slot: int, bearing: float, stated_variance: float, elevation: float
) -> float:
    """Density a degree: Student's t with 3 degrees of freedom, and a wider one for jumps.

    Off the level it is that t in two dimensions, over a stray bearing's density in elevation.
    """
    track, rise = tracks.slots[slot], tracks.rises[slot]
    worse, jump = max(stated_variance - track.usual_stated_variance, 0.0), 3.0 * _JUMP_VARIANCE
    usual = 3.0 * (track.ordinary_variance + worse)
    if elevation == 0.0 and rise.hits == 0.0:
        square, wide = _off_deg(track, bearing) ** 2, usual + jump
        near = usual * math.sqrt(usual) / (usual + square) ** 2
        return 2 / math.pi * (near + _JUMP_CHANCE * wide * math.sqrt(wide) / (wide + square) ** 2)
    longitude, latitude = sphere.convert(tracks.globes[slot], sphere.INWARD, bearing, elevation)
    east = _off_deg(track, longitude)
    north = latitude - rise.slid_deg - rise.expected
    upward = 3.0 * (rise.ordinary_variance + worse) if rise.hits else usual
    near, far = _peak(east, usual, north, upward), _peak(east, usual + jump, north, upward + jump)
    return _ELEVATION_SPAN_DEG * 3 / (2 * math.pi) * (near + _JUMP_CHANCE * far)


@kernel
def _peak(east: float, east_scale: float, north: float, north_scale: float) -> float:
    distance = 1.0 + east * east / east_scale + north * north / north_scale
    return 1.0 / (distance * distance * math.sqrt(distance * east_scale * north_scale))


@kernel
def pair_off(tracks: Tracks, bearings: F64, sigmas: F64, elevations: F64, density: float) -> None:
    """The likeliest first, while a hit is likelier than a miss and a stray bearing.

    `density` is that of bearings that belong to no track: false ones and new emitters. The longer
    a track has been missed, the likelier it is off the air, and the less it may reach for them.
    """
    work, taken, used = tracks.work[0], tracks.taken, int(tracks.scene[0].slots_used)
    for index in range(bearings.size):
        taken[index] = 0.0
    for slot in range(used):
        _choose(tracks, slot, bearings, sigmas, elevations, density)
    slot = _best_fit(work, used)
    while slot >= 0:
        choice = int(work.match[slot])
        if taken[choice]:
            _choose(tracks, slot, bearings, sigmas, elevations, density)
        else:
            taken[choice], work.fit[slot] = 1.0, 0.0
        slot = _best_fit(work, used)


@kernel
def _best_fit(work: Workspace, used: int) -> int:
    found, best = -1, 0.0
    for slot in range(used):
        if work.fit[slot] > best:
            found, best = slot, work.fit[slot]
    return found


@kernel
def _choose(
    tracks: Tracks, slot: int, bearings: F64, sigmas: F64, elevations: F64, density: float
) -> None:
    """Claim the likeliest free bearing. The nearest is tried first, since it rules most out."""
    track, work, taken = tracks.slots[slot], tracks.work[0], tracks.taken
    is_level, nearest = not (tracks.rises[slot].hits or elevations.size), _nearest(track, bearings)
    best, work.match[slot] = (MISS_CHANCE + track.misses) * density, -1.0
    for turn in range(bearings.size if track.hits else 0):
        index = nearest if turn == 0 else turn - (turn <= nearest)
        if taken[index] or (
            is_level and best * _off_deg(track, bearings[index]) > _MOST_LIKELIHOOD
        ):
            continue
        variance, elevation = stated(sigmas, elevations, index)
        found = _likelihood(tracks, slot, bearings[index], variance, elevation)
        if found > best:
            best, work.match[slot] = found, index
    standing = (1.0 if track.confirmed else _CANDIDATE_STANDING) / (1.0 + track.misses) ** 2
    work.likelihood[slot] = best
    work.fit[slot] = best * standing if work.match[slot] >= 0.0 else 0.0


@kernel
def _nearest(track: Track, bearings: F64) -> int:
    found, least = 0, math.inf
    for index in range(bearings.size):
        off_deg = _off_deg(track, bearings[index])
        if off_deg < least:
            found, least = index, off_deg
    return found
