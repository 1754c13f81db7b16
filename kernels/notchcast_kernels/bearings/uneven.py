"""Uneven pulses. Tracks are planned for the usual interval, before the pulse's own time is known.

A small difference is made up along each track's rate, at the cost of one product. The filters stay
where they are, and the measurement is slid back to them.
"""

from notchcast_kernels.bearings.records import Track, Tracks
from notchcast_kernels.jit import kernel

_FARTHEST_INTERVALS = 0.75  # covers stagger and jitter, but not a lost pulse or a pause
EARLIEST_INTERVALS = 64  # plans further ahead took a pause for the interval, and are not waited for


@kernel
def slide(tracks: Tracks, elapsed: float, ahead: float, interval: float) -> bool:
    """Fit the plans to this pulse's times. False, with nothing changed, if they are too far off."""
    scene = tracks.scene[0]
    late, further = elapsed - scene.step, ahead - scene.ahead
    if (
        max(late, abs(further)) > _FARTHEST_INTERVALS * interval
        or -late > EARLIEST_INTERVALS * interval
    ):
        return False
    scene.late = late
    for slot in range(int(scene.slots_used)):
        if tracks.slots[slot].hits:
            _slide(tracks.slots[slot], late, further)
            _slide(tracks.rises[slot], late, further)
    return True


@kernel
def _slide(track: Track, late: float, further: float) -> None:
    if track.hits > 1.0:
        track.slid_deg = track.rate * late / track.round_pulses
        onward_deg = track.outlook.rate * (late + further) / track.round_pulses
        track.outlook.coasted += onward_deg
        track.outlook.measured += onward_deg
