"""From each version of the transmit stage's stored state to the next, starting at version 1."""

import numpy as np

from notchcast.config import Config
from notchcast.engine.parcel import Parcel
from notchcast.engine.transmit.waveform import unevenness
from notchcast.store.migrations.migration import Fields, Migration


def _room_for_24_tracks(old: Fields, _: Config) -> Fields:
    return old | {name: np.pad(old[name], (0, 8)) for name in old.keys() & {"ids", "limits"}}


def _measure_unevenness(old: Parcel, config: Config) -> Parcel:
    if "covariance" not in old.arrays:  # a bank of designs
        return old
    found = unevenness(config, old.arrays["samples"], old.arrays["covariance"])
    return Parcel(old.kind, old.arrays | {"unevenness": found})


MIGRATIONS = [Migration(_room_for_24_tracks, _measure_unevenness), Migration()]
