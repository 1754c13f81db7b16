"""The units that a column's title may state."""

import re

from numpy import pi

from notchcast.errors import InputError

_SPELLINGS = {
    "s": "sec secs second seconds",
    "ms": "msec millis milliseconds",
    "us": "µs usec micros microseconds",
    "ns": "nsec nanos nanoseconds",
    "min": "minutes",
    "h": "hours",
    "d": "days",
    "m": "meter meters metre metres",
    "km": "kilometers kilometres",
    "cm": "",
    "mm": "",
    "ft": "feet foot",
    "nmi": "nm",
    "deg": "degrees °",
    "rad": "radians",
}
_UNITS = {word: unit for unit, words in _SPELLINGS.items() for word in [unit, *words.split()]}
SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "min": 60.0, "h": 3600.0, "d": 86400.0}
METRES = {"m": 1.0, "km": 1e3, "cm": 1e-2, "mm": 1e-3, "ft": 0.3048, "nmi": 1852.0}
DEGREES = {"deg": 1.0, "rad": 180 / pi}

_DATUMS = {"msl", "amsl", "asl", "wgs84", "hae", "ellipsoid"}
_REMARKS = _DATUMS | {"utc", "gmt", "agl", "gps"}


def name_and_unit(title: str) -> tuple[str, str]:
    """`Alt (feet)`, `alt_msl_ft` and `alt/ft` are all `alt` in `ft`."""
    name, _, bracketed = title.lower().replace("[", "(").partition("(")
    words = [word for word in re.findall(r"[^\W_]+|°", name) if word not in _DATUMS]
    stated = re.findall(r"[^\W_]+|°", bracketed)
    if len(words) > 1 and words[-1] in _UNITS:
        stated = [words.pop()]
    known = [_UNITS[word] for word in stated if word in _UNITS]
    return "".join(words), next(iter(known + [w for w in stated if w not in _REMARKS]), "")


def factor(title: str, unit: str, factors: dict[str, float]) -> float:
    if unit not in factors:
        raise InputError(f"{title!r} is in {unit!r}; the units known are {', '.join(factors)}")
    return factors[unit]
