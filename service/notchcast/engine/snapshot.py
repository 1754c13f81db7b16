"""An engine between two events."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from notchcast.engine.parcel import Parcel


class Snapshot(NamedTuple):
    arrays: dict[str, np.ndarray]  # each named "stage.array"
    parcels: tuple[Parcel, ...] = ()
    timeline: Mapping[str, Any] | None = None  # with any `hold`; without it, a new count is due


def split_records(arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The same memory, with a dotted name for each field of an array of records.

    State is stored and restored by these names, so the order of a record's fields never matters.
    """
    fields: dict[str, np.ndarray] = {}
    for name, array in arrays.items():
        if array.dtype.names:
            fields |= split_records({f"{name}.{part}": array[part] for part in array.dtype.names})
        else:
            fields[name] = array
    return fields
