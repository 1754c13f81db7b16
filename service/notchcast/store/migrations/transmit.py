"""From each version of the transmit stage's stored state to the next, starting at version 1."""

import numpy as np

from notchcast.config import Config
from notchcast.engine.parcel import Parcel
from notchcast.engine.transmit.bank import capacity
from notchcast.engine.transmit.waveform import unevenness
from notchcast.store.migrations.migration import Fields, Migration


def _room_for_24_tracks(old: Fields, _: Config) -> Fields:
    return old | {name: np.pad(old[name], (0, 8)) for name in old.keys() & {"ids", "limits"}}


def _paged_designs(old: Parcel, config: Config) -> Parcel:
    """Full scale stays at the samples, as it was sent. A bank of designs becomes one long page."""
    arrays = dict(old.arrays)
    for name in arrays.keys() & {"pieces", "lap", "whole"}:  # they were interleaved floats
        arrays[name] = arrays[name].view(np.complex64)
    if "designs" in arrays:
        arrays["crests"] = np.ones(len(arrays["designs"]))
    if old.kind == "waveform":
        arrays["unevenness"] = unevenness(config, arrays["samples"], arrays["covariance"])
        arrays |= {"built_in": np.zeros(1, bool), "margins": np.ones(config.band.channels + 1)}
        return Parcel(old.kind, arrays)
    columns = "masks", "designs", "crests", "depths_db"
    rows = {name: arrays[name][-capacity(config) :] for name in columns}
    places = {"first": np.zeros(1, np.int64), "uses": np.zeros(len(rows["masks"]), np.int64)}
    return Parcel("designs0", arrays | rows | places)


MIGRATIONS = [Migration(_room_for_24_tracks, _paged_designs)]
