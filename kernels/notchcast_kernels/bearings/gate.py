"""A bearing outside its track's gate: an outlier, or a real change of course?

The next measurement tells. Until then the bearing is held back, unless the track comes from a
sensor that smooths its bearings, whose jumps are real. A track that has had outliers waits for one
measurement more.
"""

from notchcast_kernels.bearings import samples
from notchcast_kernels.bearings.records import SETTLED_AGE, TINY, Track
from notchcast_kernels.jit import kernel

_GATE_SIGMAS = 4.5  # Gaussian noise falls outside less than once in 100,000
_MOST_OUTSIDE_SHARE = 0.45  # of recent bearings; lone outliers and turns stay below it
_SHARE_ROUNDS = 8  # so that five in a row pass that share
_OUTLIER_ROUNDS = 200.0  # after an outlier, for which more are expected


@kernel
def is_outside(track: Track, extra_noise: float) -> bool:
    limit = _GATE_SIGMAS**2 * (track.ordinary_variance + extra_noise)
    return track.age >= SETTLED_AGE and track.innovation**2 > limit


@kernel
def is_accepted(track: Track) -> bool:
    """Whether to follow a bearing outside the gate at once."""
    if track.resumed or (track.smoothness > samples.SMOOTH_SHARE and not track.outlier_timer):
        return True
    return track.held > min(track.outlier_timer, 1.0) and _continues(track)


@kernel
def _continues(track: Track) -> bool:
    """After a jump the innovation stays the same, and after a turn it about doubles."""
    return 0.5 < track.innovation / track.last_innovation < 4.0


@kernel
def review(track: Track) -> None:
    """Discard the bearings that were held back, unless this one goes on from them."""
    track.outlier_timer = max(track.outlier_timer - 1.0, 0.0)
    if track.held and not _continues(track):
        samples.drop_newest(track, int(track.held))
        track.held, track.outlier_timer = 0.0, _OUTLIER_ROUNDS
    track.last_innovation = track.innovation
    track.outside_share += (track.outside_gate - track.outside_share) / _SHARE_ROUNDS + TINY
    if track.outside_share > _MOST_OUTSIDE_SHARE:  # the noise itself has changed: learn it afresh
        track.age = track.noise_count = track.outside_share = track.held = 0.0
        track.acceptance, track.sample_count = 1.0, min(track.sample_count, 3.0)
