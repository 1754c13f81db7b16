"""Checks that turn what a controller gave into the one type that the kernels are compiled for."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from notchcast_protocol.errors import ObservationError
from notchcast_protocol.limits import MAX_BEARINGS, MAX_BINS, MAX_POSITIONS, MAX_PULSE_TIMES

NOT_SENSED = -1
_MOST_BITS = 256  # one for each sub-channel of the finest band

_FLOAT32, _FLOAT64 = np.dtype("<f4"), np.dtype(np.float64)  # NumPy takes these fastest
_LISTED_BITS = {0: 0, 1: 1, None: NOT_SENSED & 0xFF}
_ARRAY_BITS = _LISTED_BITS | {NOT_SENSED: NOT_SENSED & 0xFF}


@dataclass(frozen=True, slots=True)
class Range:
    low: float
    high: float
    meaning: str


ANGLE = Range(-720.0, 720.0, "an angle within ±720 degrees")
ELEVATION = Range(-90.0, 90.0, "an elevation within ±90 degrees")
SPREAD = Range(0.0, 360.0, "from 0 to 360 degrees")
POWER = Range(0.0, 1e300, "finite linear power; a negative value looks like dB")
NOISE = Range(1e-300, 1e300, "finite linear power above 0; a negative value looks like dB")
CARRIER = Range(1e-300, 1e15, "a radio frequency above 0, in Hz")
METRES = Range(-1e9, 1e9, "within ±1e9 metres")


def integer(name: str, value: Any, low: int, high: int) -> int:
    whole: Any = value
    if type(value) is not int:
        # MATLAB sends whole numbers as doubles.
        if isinstance(value, bool) or not isinstance(value, Real) or value % 1 != 0:
            raise _wrong("type", name, "a whole number", value)
        whole = int(value)  # type: ignore[call-overload]
    if not low <= whole <= high:
        raise _wrong("value", name, f"from {low} to {high}", value)
    return whole


def switch(name: str, value: Any) -> bool:
    return value if type(value) is bool else bool(integer(name, value, 0, 1))


def times(name: str, values: Any, low: int, high: int) -> tuple[int, ...]:
    if type(values) is not list or len(values) > MAX_PULSE_TIMES:
        values = _listed(name, values, MAX_PULSE_TIMES)
    for value in values:
        if type(value) is not int or not low <= value <= high:
            return tuple(integer(name, value, low, high) for value in values)
    return tuple(values)


def number(name: str, value: Any, allowed: Range) -> float:
    if type(value) is not float:
        if isinstance(value, bool) or not isinstance(value, Real):
            raise _wrong("type", name, "a number", value)
        value = float(value)
    if not allowed.low <= value <= allowed.high:
        raise _wrong("value", name, allowed.meaning, value)
    return value


def numbers(name: str, values: Any, allowed: Range) -> NDArray[np.float64]:
    if type(values) is not list or len(values) > MAX_BEARINGS:
        values = _listed(name, values, MAX_BEARINGS)
    low, high = allowed.low, allowed.high
    for value in values:
        if type(value) is not float or not low <= value <= high:
            number(name, value, allowed)
    return np.array(values, _FLOAT64)


def one_per_bearing(name: str, values: Any, allowed: Range, bearings: Any) -> NDArray[np.float64]:
    checked = numbers(name, values, allowed)
    if len(checked) != (0 if bearings is None else len(bearings)):
        raise ObservationError("length", f"{name} must have one value for each of doa_deg")
    return checked


def bits(name: str, values: Any) -> NDArray[np.int8]:
    codes = _ARRAY_BITS if isinstance(values, np.ndarray) else _LISTED_BITS
    listed = _listed(name, values, _MOST_BITS)
    try:
        return np.frombuffer(bytearray(map(codes.__getitem__, listed)), np.int8)
    except (KeyError, TypeError):
        raise _wrong("value", name, "a list of 0, 1 or nil", values) from None


def sensed_bits(name: str, values: Any, spectrum: Any) -> NDArray[np.int8]:
    if spectrum is not None:
        raise ObservationError("value", f"give spectrum or {name}, not both")
    return bits(name, values)


def plain_bits(values: NDArray[np.int8]) -> list[Any]:
    """As on the wire, where nil stands for NOT_SENSED."""
    listed = values.tolist()
    return [None if b == NOT_SENSED else b for b in listed] if NOT_SENSED in listed else listed


def powers(name: str, values: Any) -> NDArray[np.float32]:
    """A read-only spectrum. Its values are checked as it is sensed, in the same pass."""
    if type(values) is not bytes:
        array = np.asarray(values)
        if array.ndim != 1 or array.dtype.kind not in "fiu":
            raise _wrong("type", name, "one row of real powers", values)
        values = array.astype(_FLOAT32, copy=False).tobytes()
    if len(values) % 4:
        raise ObservationError("length", f"{name} has {len(values)} bytes: not whole float32s")
    if len(values) > 4 * MAX_BINS:
        raise ObservationError("size", f"{name} has more than {MAX_BINS} bins")
    return np.frombuffer(values, _FLOAT32)


def points(name: str, values: Any) -> NDArray[np.float64]:
    rows = _listed(name, values, MAX_POSITIONS)
    checked = [numbers(name, row, METRES) for row in rows]
    if any(len(row) != 3 for row in checked):
        raise ObservationError("length", f"each of {name} must be [x, y, z]")
    return np.array(checked).reshape(-1, 3)


def point_ids(name: str, values: Any, positions: Any) -> NDArray[np.int64]:
    listed = _listed(name, values, MAX_POSITIONS)
    ids = [integer(name, value, 0, 2**32 - 1) for value in listed]
    if not len(ids) == len(set(ids)) == (0 if positions is None else len(positions)):
        raise ObservationError("length", f"{name} must give each position an id of its own")
    return np.array(ids, np.int64)


def _listed(name: str, values: Any, most: int) -> list[Any] | tuple[Any, ...]:
    if isinstance(values, np.ndarray):
        values = values.tolist()
    if not isinstance(values, (list, tuple)):
        raise _wrong("type", name, "a list", values)
    if len(values) > most:
        raise ObservationError("size", f"{name} has {len(values)} items; the limit is {most}")
    return values


def _wrong(reason: str, name: str, expected: str, value: Any) -> ObservationError:
    # Only numbers are quoted: anything else could be megabytes long.
    found = value if isinstance(value, Real) else f"this {type(value).__name__}"
    return ObservationError(reason, f"{name} must be {expected}, not {found}")
