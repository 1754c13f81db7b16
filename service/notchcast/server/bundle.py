"""Copying a snapshot for the worker, without holding up a pulse."""

import pickle
from typing import Any, ClassVar

import numpy as np

from notchcast.engine.snapshot import Snapshot


class Bundle:
    """A copy of many arrays, made in one pass. It arrives as their dict.

    Pickling a snapshot's arrays one by one would hold up the pulse path for a millisecond.
    """

    _layouts: ClassVar[dict[tuple[Any, ...], bytes]] = {}  # an engine's arrays keep their shapes

    def __init__(self, arrays: dict[str, Any]) -> None:
        self._data = b"".join(arrays.values())
        if (key := (len(self._data), *arrays)) not in self._layouts:
            fields = [(name, array.dtype, array.shape) for name, array in arrays.items()]
            self._layouts[key] = pickle.dumps(np.dtype(fields))
        self._layout = self._layouts[key]

    def __reduce__(self) -> tuple[Any, ...]:
        return _unbundle, (self._layout, pickle.PickleBuffer(self._data))


def _unbundle(layout: bytes, data: Any) -> dict[str, np.ndarray]:
    whole = np.frombuffer(data, pickle.loads(layout))
    return {name: whole[name][0, ...] for name in whole.dtype.names or ()}


def bundled(snapshot: Snapshot) -> Snapshot:
    arrays: Any = Bundle(snapshot.arrays) if snapshot.arrays else {}
    return snapshot._replace(arrays=arrays)
