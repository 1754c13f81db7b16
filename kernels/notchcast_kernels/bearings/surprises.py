"""A bearing far from where it was expected: an outlier, or a real change of course?

The next measurement tells. Until then the bearing is held back, unless the track comes from a
sensor that smooths its bearings, whose jumps are real. A track that has had outliers waits for one
measurement more.
"""

from notchcast_kernels.bearings import samples
from notchcast_kernels.bearings.records import KNOWING_AGE, TINY, Track
from notchcast_kernels.jit import kernel

_SURPRISE_SIGMAS = 4.5
_ALARMING_SHARE = 0.45  # of recent bearings that were surprises
_WARY_ROUNDS = 200.0  # after an outlier


@kernel
def is_surprising(track: Track, ordinary_variance: float) -> bool:
    limit = _SURPRISE_SIGMAS**2 * ordinary_variance
    return track.age >= KNOWING_AGE and track.innovation**2 > limit


@kernel
def is_believed(track: Track) -> bool:
    """Whether to follow a surprise at once."""
    if track.resumed or (track.smoothness > samples.SMOOTH_SHARE and not track.wariness):
        return True
    return track.held > min(track.wariness, 1.0) and _goes_on(track)


@kernel
def _goes_on(track: Track) -> bool:
    return 0.5 < track.innovation / track.doubt < 4.0


@kernel
def review(track: Track) -> None:
    """Discard the bearings that were held back, unless this one goes on from them."""
    track.wariness = max(track.wariness - 1.0, 0.0)
    if track.held and not _goes_on(track):
        samples.drop_newest(track, int(track.held))
        track.held, track.wariness = 0.0, _WARY_ROUNDS
    track.doubt = track.innovation
    track.surprise_share += (track.surprised - track.surprise_share) / 8 + TINY
    if track.surprise_share > _ALARMING_SHARE:  # the noise itself has changed: learn it afresh
        track.age = track.noise_count = track.surprise_share = track.held = 0.0
        track.belief, track.sample_count = 1.0, min(track.sample_count, 3.0)
