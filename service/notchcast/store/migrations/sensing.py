"""From each version of the sensing stage's stored state to the next, starting at version 1."""

import numpy as np

from notchcast.config import Config
from notchcast.store.migrations.migration import Fields, Migration


def _give_the_floor_a_shape(old: Fields, _: Config) -> Fields:
    """The next spectrum starts the shape. A level that a dip left behind must not look old."""
    moved = "bin_variance", "pairs", "earlier", "pulses"
    kept = old.keys() - {"busy", "stated"}
    fields = {"scatter." * (name in moved) + name: old[name] for name in kept}
    if fields["noise.hidden"][0]:  # its count ran on for 27 pulses after the floor had risen
        fields["noise.pulses"] = np.maximum(fields["noise.pulses"] - 27, 1)
    return fields


MIGRATIONS = [Migration(_give_the_floor_a_shape)]
