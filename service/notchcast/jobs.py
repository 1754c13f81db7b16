"""The slow work that is done away from the pulse path."""

from importlib import import_module

from notchcast.config import Config
from notchcast.engine.parcel import Parcel

# Imported when needed: two of them bring Numba, which most workers can do without.
_PREPARERS = {
    "occupancy": "notchcast.timetables",
    "positions": "notchcast.trajectory.live",
    "transmit": "notchcast.engine.transmit",
}


def prepare(config: Config, parcel: Parcel) -> Parcel:
    """Turn a new waveform, or what `Engine.request` gave, into what `Engine.install` takes."""
    return import_module(_PREPARERS[parcel.stage]).prepare(config, parcel)
