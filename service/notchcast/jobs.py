"""The slow work that is done away from the pulse path."""

from importlib import import_module

import numpy as np

from notchcast.config import Config
from notchcast.engine.parcel import Parcel

# Imported when needed: few runs train a model of positions, which brings much of SciPy.
_PREPARERS = {
    "occupancy": "notchcast.timetables",
    "positions": "notchcast.trajectory.live",
    "transmit": "notchcast.engine.transmit",
}


def prepare(config: Config, parcel: Parcel) -> Parcel:
    """Turn a new waveform, or what `Engine.request` gave, into what `Engine.install` takes."""
    return import_module(_PREPARERS[parcel.stage]).prepare(config, parcel)


def warm_up() -> None:
    """Load what a run's first searches and designs need, before there are pulses to delay."""
    from notchcast.engine.transmit.designer import design

    import_module(_PREPARERS["occupancy"])
    masks = np.eye(1, (config := Config()).band.channels, dtype=np.uint8)
    design(config, {"built_in": np.array([True])}, masks, [])
