"""What a track has not shown yet: the same flight with turns, climbs and changes of speed.

A filter tuned on a straight cruise alone learns that nothing ever turns, and is then lost in the
first turn. The bent copy keeps the track's own speed, clock and noise.
"""

import numpy as np

from notchcast.trajectory.track import Track
from notchcast_kernels.arrays import F64

SAMPLES = 120  # bent in all: four manoeuvres
_ENOUGH_RAD = 20.0  # three circles, far more than the copies add
_STRIDE = 4  # samples to a leg, so that noise seldom counts as turning
_FIRST, _EVERY = 10, 30  # samples: the filter settles before each manoeuvre
# A usual size for each step, and a usual length in steps: an airliner's, reported every 10 s.
_TURN_RAD, _SPEED_SHARE, _SLOPE = (0.09, 4), (0.012, 8), (0.03, 10)


def with_manoeuvres(track: Track) -> list[Track]:
    """Bent copies of the track's end, about SAMPLES in all. None if it turns enough itself."""
    x, y, _ = np.diff(track.position_m[::_STRIDE], axis=0).T
    if np.abs(np.diff(np.unwrap(np.arctan2(y, x)))).sum() > _ENOUGH_RAD:
        return []
    end, rng = track[-SAMPLES:], np.random.default_rng(0)
    return [_bend(end, rng) for _ in range(round(SAMPLES / len(end)))]


def _bend(track: Track, rng: np.random.Generator) -> Track:
    turn, faster, slope = (
        _bursts(len(track), *kind, rng) for kind in (_TURN_RAD, _SPEED_SHARE, _SLOPE)
    )
    x, y, z = np.diff(track.position_m, axis=0, prepend=track.position_m[:1]).T
    level = (x + 1j * y) * np.exp(np.cumsum(faster + 1j * turn))
    moves = np.column_stack([level.real, level.imag, z + slope * np.median(np.abs(level))])
    return Track.of(track.time_s, moves.cumsum(axis=0))


def _bursts(count: int, size: float, length: int, rng: np.random.Generator) -> F64:
    rates = np.zeros(count)
    for start in range(_FIRST, count, _EVERY):
        end = start + int(length * rng.uniform(0.4, 1.6))
        rates[start:end] = size * rng.choice([-1, 1]) * rng.uniform(0.3, 1.5)
    return np.convolve(rates, [0.5, 0.5])[:count]  # a manoeuvre starts between two samples
