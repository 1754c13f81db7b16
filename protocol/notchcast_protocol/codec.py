"""Observations to bytes and back. No I/O."""

from collections.abc import Callable
from typing import Any

import msgpack
from numpy import ndarray

from notchcast_protocol.errors import ObservationError
from notchcast_protocol.limits import MAX_ITEMS, MAX_LIST_ITEMS, MAX_OBSERVATION_BYTES, VERSION
from notchcast_protocol.messages import Observation

_TO_WIRE = {key: field.to_wire for key, field in Observation.FIELDS.items()}
_KEYS, _KNOWN, _new_observation = tuple(_TO_WIRE), frozenset(_TO_WIRE), Observation.__new__


def encode_observation(observation: Observation, run: int | None = None) -> bytes:
    """`run` serves where the observation has none of its own."""
    message: dict[str, Any] = {"v": VERSION} if run is None else {"v": VERSION, "run": run}
    for key, value in zip(_KEYS, observation, strict=True):
        if value is not None:
            message[key] = _TO_WIRE[key](value) if type(value) is ndarray else value
    return msgpack.packb(message, buf_size=8192)


def decode_observation(frame: bytes) -> Observation:
    if len(frame) > MAX_OBSERVATION_BYTES:
        raise ObservationError(
            "size", f"the frame has {len(frame)} bytes; the limit is {MAX_OBSERVATION_BYTES}"
        )
    message = decode_map(frame)
    get: Callable[[str], Any] = message.get
    del message["v"]
    try:
        if type(spectrum := get("spectrum")) is not bytes and spectrum is not None:
            raise ObservationError("type", "spectrum must be a bin of little-endian float32")
        if "pulse" in message and _KNOWN.issuperset(message):  # quicker than a look for every key
            return _new_observation(Observation, **message)
        return Observation(*map(get, _KEYS))
    except ObservationError as error:
        error.pulse = get("pulse") if type(get("pulse")) is int else None
        error.run = get("run") if type(get("run")) is int else None
        raise


def decode_map(frame: bytes) -> dict[str, Any]:
    """A message from a controller, of the version spoken here."""
    try:
        if len(frame) <= MAX_ITEMS:  # too short to hold more
            message = msgpack.unpackb(
                frame, max_array_len=MAX_LIST_ITEMS, max_map_len=MAX_LIST_ITEMS
            )
        else:
            message = _unpack_counting(frame)
    except ObservationError:
        raise
    except (ValueError, OverflowError) as error:
        if "exceeds max_" in str(error):
            raise ObservationError("size", f"a list has over {MAX_LIST_ITEMS} items") from None
        cause = str(error)[:80] or type(error).__name__
        raise ObservationError("msgpack", f"not one whole msgpack value: {cause}") from None
    if type(message) is not dict:
        raise ObservationError("type", f"the message must be a map, not {type(message).__name__}")
    if message.get("v") != VERSION or message["v"] is True:
        raise ObservationError("version", f"v must be {VERSION}")
    return message


def _unpack_counting(frame: bytes) -> Any:
    left = MAX_ITEMS

    def counted(items: list[Any]) -> list[Any]:
        nonlocal left
        if (left := left - len(items)) < 0:
            raise ObservationError("size", f"the message has over {MAX_ITEMS} items in all")
        return items

    return msgpack.unpackb(
        frame,
        max_array_len=MAX_LIST_ITEMS,
        max_map_len=MAX_LIST_ITEMS,
        list_hook=counted,
        object_pairs_hook=lambda pairs: dict(counted(pairs)),
    )
