"""What a user should know before trusting which sub-channels read busy."""

from collections.abc import Iterator

import numpy as np

from notchcast.recordings.sub_channels import SubChannels, to_db
from notchcast_kernels.arrays import F64

_CARRIER_DB = 6.0  # over the rest of its sub-channel
_CARRIER_SPREADS = 8.0  # of those bins, which noise alone does not reach
_FEWEST_BINS = 8  # to measure that spread by
_SHAPE_DB = 5.0  # more than a tilt or ripple leaves between the two
_FALL_DB = 6.0  # more than a receiver drifts


def on_steady_band(busy_share: F64) -> Iterator[str]:
    if 2 * np.sum(busy_share > 0.98) > len(busy_share):
        yield (
            "Most sub-channels are always busy. If that is the receiver's own floor, and the "
            "rest lie outside its filter, give a --threshold-db above it."
        )


def on_shaped_floor(floor: F64) -> Iterator[str]:
    """No test tells a filter's passband from a noise-like emitter that fills it throughout."""
    if not floor.size:
        return
    lowest_db, usual_db = to_db(np.quantile(floor, [0.05, 0.7]))
    if usual_db > lowest_db + _SHAPE_DB:
        yield (
            f"Much of the floor is {usual_db - lowest_db:.0f} dB above its lowest part, which was "
            "taken for the receiver's filter. If it is a steady emitter, give "
            f"--threshold-db {(lowest_db + usual_db) / 2:.0f}."
        )


def on_falling_floor(first_power: float, last_power: float) -> Iterator[str]:
    first_db, last_db = to_db(np.array([first_power, last_power]))
    if last_db < first_db - _FALL_DB:
        yield (
            f"The noise level falls from {first_db:.1f} dB, so the first rows may hide "
            "interference. --threshold-db sets one threshold for all."
        )


def on_raised_floor(pulses: int) -> Iterator[str]:
    if pulses:
        yield (
            f"For {pulses:,} pulses, a lasting rise of the whole band was taken for noise. If it "
            "is interference, give a --threshold-db below it."
        )


def on_narrow_carrier(first: F64, sub_channels: SubChannels, busy_share: F64) -> Iterator[str]:
    """The strongest steady bin of the `first` spectra in a sub-channel that reads idle."""
    ordered = np.sort(first, axis=0)  # NaN sorts last
    usual_db = to_db(ordered[np.sum(~np.isnan(first), axis=0) // 2, np.arange(first.shape[1])])
    carriers = []
    for channel in np.flatnonzero(busy_share < 0.5):
        bins = sub_channels.members[channel]
        bins = bins[~np.isnan(usual_db[bins])]
        if len(bins) < _FEWEST_BINS:
            continue
        rise_db = usual_db[bins] - np.median(usual_db[bins])
        if rise_db.max() > max(_CARRIER_DB, _CARRIER_SPREADS * np.median(np.abs(rise_db))):
            carriers.append((rise_db.max(), bins[rise_db.argmax()], channel))
    if carriers:
        rise_db, peak, channel = max(carriers)
        yield (
            f"One bin, {peak}, stands {rise_db:.0f} dB up, but sub-channel {channel} as a whole "
            "reads idle. If it is not the receiver's own spur, try more --channels, or a "
            "--threshold-db."
        )
