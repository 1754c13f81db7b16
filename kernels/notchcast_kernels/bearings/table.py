"""The table of tracks that a decision is made from."""

import math

from notchcast_kernels.arrays import F64
from notchcast_kernels.bearings import sphere
from notchcast_kernels.bearings.records import SETTLED_AGE, Globe, Outlook, Track, Tracks
from notchcast_kernels.jit import kernel
from notchcast_kernels.tracks import BEARING_DEG, ELEVATION_DEG, ID, POWER, SIGMA_DEG

STRONGER = 2.0  # a smaller ratio of powers may be fading, and tracks would swap to and fro
_CERTAIN_ODDS = 1e7  # beyond what false bearings reach by chance


@kernel
def wrapped(angle_deg: float) -> float:
    """The same direction in [-180, 180)."""
    return angle_deg if -180.0 <= angle_deg < 180.0 else (angle_deg + 180.0) % 360.0 - 180.0


@kernel
def _answer(track: Track, outlook: Outlook) -> tuple[float, float]:
    """The angle, and its sigma."""
    bearing, variance = outlook.coasted, outlook.coasted_variance
    if track.seen and track.acceptance > 0.0:
        gain = max(outlook.gain, 1.0) if track.outside_gate else outlook.gain * track.acceptance
        bearing, variance = outlook.measured + gain * track.innovation, outlook.measured_variance
        if track.hits <= SETTLED_AGE:  # its noise and rate are guesses; the innovation is a fact
            # The second bearing's innovation is all the motion since birth.
            pulses = track.clock / track.round_pulses
            fading = pulses**2 if track.hits == 2.0 else math.sqrt(track.hits)
            variance += (track.acceptance * track.innovation) ** 2 / fading
    # A stated error that does not show as scatter is a bias, which no averaging removes.
    variance += max(track.usual_stated_variance - 2.0 * track.noise, 0.0)
    return bearing, min(math.sqrt(variance), 180.0)


@kernel
def fill_row(track: Track, outlook: Outlook, table: F64, row: int) -> None:
    """As if the track were level."""
    bearing, table[row, SIGMA_DEG] = _answer(track, outlook)
    table[row, ID], table[row, POWER] = track.id, track.power
    table[row, BEARING_DEG], table[row, ELEVATION_DEG] = wrapped(bearing), 0.0


@kernel
def raise_row(rise: Track, outlook: Outlook, globe: Globe, table: F64, row: int) -> None:
    """Add the second angle to a filled row. Its sigma becomes the RMS angle off, in any way."""
    latitude, sigma = _answer(rise, outlook)
    bearing, elevation = sphere.convert(globe, sphere.OUTWARD, table[row, BEARING_DEG], latitude)
    table[row, BEARING_DEG], table[row, ELEVATION_DEG] = wrapped(bearing), elevation
    table[row, SIGMA_DEG] = min(math.sqrt(table[row, SIGMA_DEG] ** 2 + sigma**2), 180.0)


@kernel
def outranks(track: Track, other: Track) -> bool:
    """The surer first; then the one that is clearly stronger; then the older."""
    standing = track.confirmed + (track.odds > _CERTAIN_ODDS)
    others = other.confirmed + (other.odds > _CERTAIN_ODDS)
    if standing != others:
        return standing > others
    if track.power > STRONGER * other.power or other.power > STRONGER * track.power:
        return track.power > other.power
    return track.id < other.id


@kernel
def fill_table(tracks: Tracks) -> int:
    """Show the tracks that are more likely real than not, oldest first. Returns how many."""
    slots, shown, table, count = tracks.slots, tracks.shown, tracks.table, 0
    for slot in range(int(tracks.scene[0].slots_used)):
        track = slots[slot]
        if track.hits > 0.0 and (track.confirmed or (track.odds > 1.0 and not track.misses)):
            shown[count], count = slot, count + 1
    for row in range(count):
        for later in range(row + 1, count):
            if slots[shown[later]].id < slots[shown[row]].id:
                shown[row], shown[later] = shown[later], shown[row]
        track, rise = slots[shown[row]], tracks.rises[shown[row]]
        fill_row(track, track.outlook, table, row)
        if rise.hits:
            raise_row(rise, rise.outlook, tracks.globes[shown[row]], table, row)
    return count
