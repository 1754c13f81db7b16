"""An engine between two events."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from notchcast.engine.parcel import Parcel
from notchcast.errors import InputError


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


class LiveArrays:
    """An engine's arrays, while they are still untrained."""

    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        self._own = {**arrays, **split_records(arrays)}
        self._untrained = {name: array.copy() for name, array in arrays.items()}

    def matched(self, given: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """What to `write`, in order. Records are split only if they were laid out otherwise."""
        writes = dict(self._untrained)
        for name, array in given.items():
            if self._fits(name, array):
                writes[name] = array
                continue
            for part, field in split_records({name: array}).items():
                if not self._fits(part, field):
                    raise InputError(f"its array {part} does not fit this config")
                writes[part] = field
        return writes

    def write(self, matched: Mapping[str, np.ndarray]) -> None:
        for name, array in matched.items():
            self._own[name][...] = array

    def _fits(self, name: str, array: np.ndarray) -> bool:
        own = self._own.get(name)
        return own is not None and own.shape == array.shape and own.dtype == array.dtype
