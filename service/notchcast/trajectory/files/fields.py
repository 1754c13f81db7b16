"""Which fields of a record are the time and the position, and in what units."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from notchcast.errors import InputError
from notchcast_kernels.arrays import F64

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
DEGREES = {"deg": 1.0, "rad": 180 / np.pi}

# Names, best first, without case or punctuation.
_TIME = "t time timestamp datetime utc timeutc utctime unixtime epoch ts gpstime seconds elapsed"
_X, _Y = "x east easting posx positionx px tx", "y north northing posy positiony py ty"
_LATITUDE, _LONGITUDE = "latitude lat", "longitude lon lng long"
_Z = "z up posz positionz pz tz"
_ALTITUDE = "altitude alt geoaltitude baroaltitude altgeom altbaro gpsalt height elevation ele"
_PLATFORM = "icao24 icao hex mmsi trackid flightid"
_AVIATION = {"icao24", "icao", "hex", "callsign", "squawk"}


class Fixes(NamedTuple):
    """One entry for each data row of a file, NaN where it is empty."""

    time_s: F64
    coordinates: F64  # (rows, 3): x, y, z in metres, or two angles in degrees and metres
    geodetic: bool
    notes: list[str]


@dataclass(frozen=True)
class Records:
    """A table's columns or a JSON file's keys."""

    header: Sequence[str]
    numbers: Callable[[int], F64]
    text: Callable[[int], list[str]]
    dates: Callable[..., F64 | None]  # seconds, or None if the column holds plain numbers

    def find(self, names: str) -> int | None:
        have = [_split(title)[0] for title in self.header]
        found = next((name for name in names.split() if name in have), None)
        if found is None:
            return None
        column = have.index(found)
        if list(self.header).count(self.header[column]) > 1:
            raise InputError(f"two columns are named {self.header[column]!r}; rename one")
        return column

    def factor(self, column: int, factors: dict[str, float], unit: str) -> float:
        if unit not in factors:
            raise InputError(
                f"{self.header[column]!r} is in {unit!r}; the units known are {', '.join(factors)}"
            )
        return factors[unit]

    def unit(self, column: int) -> str:
        return _split(self.header[column])[1]


def interpret(records: Records, time_unit: str | None, altitude_unit: str | None) -> Fixes:
    notes: list[str] = []
    _require_one_platform(records)
    geodetic = records.find(_X) is None or records.find(_Y) is None
    first, second = map(records.find, (_LATITUDE, _LONGITUDE) if geodetic else (_X, _Y))
    up = records.find(f"{_ALTITUDE} {_Z}" if geodetic else f"{_Z} {_ALTITUDE}")
    time = records.find(f"{_TIME} date")
    has_others = len(records.header) > 3 - (time is None) + (up is not None)
    if first is None or second is None or (has_others and None in (up, time)):
        wanted = "a time column" if None not in (first, second, up) else "position columns"
        raise InputError(
            f"{wanted} not found among {', '.join(map(repr, records.header[:12]))}; "
            "name them t, x, y, z or time, latitude, longitude, altitude"
        )

    factors, usual = (DEGREES, "deg") if geodetic else (METRES, "m")
    level = [_measure(records, column, factors, usual, None, notes) for column in (first, second)]
    if up is None:
        notes.append("There is no height column: the track is taken as level.")
        height = np.zeros(len(level[0]))
    else:
        height = _measure(records, up, METRES, _height_unit(records, up), altitude_unit, notes)
    if time is None:
        notes.append("There is no time column: rows are taken as 1 s apart.")
        time_s = np.arange(len(height), dtype=float)
    else:
        time_s = _seconds(records, time, time_unit, notes)
    return Fixes(time_s, np.column_stack([*level, height]), geodetic, notes)


def _split(title: str) -> tuple[str, str]:
    """`Alt (feet)`, `alt_ft` and `alt/ft` are all `alt` in `ft`."""
    name, _, bracketed = title.lower().replace("[", "(").partition("(")
    words = re.findall(r"[^\W_]+|°", name)
    stated = re.findall(r"[^\W_]+|°", bracketed)
    if len(words) > 1 and words[-1] in _UNITS:
        stated = [words.pop()]
    known = [_UNITS[word] for word in stated if word in _UNITS]
    remarks = {"utc", "gmt", "msl", "amsl", "agl", "wgs84", "gps"}
    return "".join(words), next(iter(known + [w for w in stated if w not in remarks]), "")


def _measure(
    records: Records,
    column: int,
    factors: dict[str, float],
    usual: str,
    chosen: str | None,
    notes: list[str],
) -> F64:
    stated = chosen or records.unit(column)
    factor = records.factor(column, factors, stated or usual)
    notes.append(
        f"{records.header[column]!r} is {'in' if stated else 'taken as'} {stated or usual}."
    )
    values = records.numbers(column)
    if np.isnan(values).all():
        raise InputError(f"{records.header[column]!r} has no values")
    return values * factor


def _height_unit(records: Records, column: int) -> str:
    """ADS-B reports feet. OpenSky's `geoaltitude` and `baroaltitude` are converted to metres."""
    names = [_split(title)[0] for title in records.header]
    reported = names[column] in ("altitude", "alt") and not _AVIATION.isdisjoint(names)
    return "ft" if reported or names[column] in ("altbaro", "altgeom") else "m"


def _seconds(records: Records, column: int, chosen: str | None, notes: list[str]) -> F64:
    date = records.find("date")
    dated = records.dates(column)
    if dated is None:
        # Only the size of a Unix time tells its unit, and only the first rows may have a say.
        values = records.numbers(column)
        opening = np.resize(values[np.isfinite(values)], 9)
        size, step = abs(np.median(opening)), np.median(np.abs(np.diff(opening)))
        if not (chosen or records.unit(column)) and 25e3 < size < 60e3 and step < 1e-3:
            raise InputError(
                f"{records.header[column]!r} may be a spreadsheet's count of days; "
                "give --time-unit d or --time-unit s"
            )
        usual = "ns" if size > 1e17 else "us" if size > 1e14 else "ms" if size > 1e11 else "s"
        return _measure(records, column, SECONDS, usual, chosen, notes)
    if date not in (None, column) and np.nanmax(dated) < 2 * 86400:
        with_date = records.dates(date, column)
        return dated if with_date is None else with_date
    return dated


def _require_one_platform(records: Records) -> None:
    column = records.find(_PLATFORM)
    names = [] if column is None else sorted(set(records.text(column)) - {""})
    if column is not None and len(names) > 1:
        raise InputError(
            f"{records.header[column]!r} names {len(names)} platforms, such as {names[0][:20]!r} "
            f"and {names[1][:20]!r}; keep the rows of one"
        )
