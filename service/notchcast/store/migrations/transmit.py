"""From each version of the transmit stage's stored state to the next, starting at version 1."""

import numpy as np

from notchcast.config import Config
from notchcast.store.migrations.migration import Fields, Migration


def _room_for_24_tracks(old: Fields, _: Config) -> Fields:
    return old | {name: np.pad(old[name], (0, 8)) for name in old.keys() & {"ids", "limits"}}


MIGRATIONS = [Migration(_room_for_24_tracks)]
