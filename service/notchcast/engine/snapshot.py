"""An engine between two events."""

from typing import Any, NamedTuple

import numpy as np

from notchcast.engine.parcel import Parcel


class Snapshot(NamedTuple):
    arrays: dict[str, np.ndarray]
    parcels: tuple[Parcel, ...] = ()
    timeline: tuple[Any, ...] = ()  # without it, the engine expects a new count of pulses
