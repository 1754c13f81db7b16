"""Which fields of a record are the time and the position, and in what units."""

from dataclasses import replace

import numpy as np

from notchcast.errors import InputError
from notchcast.trajectory.files.clock import is_unix, unit_by_size, unwind
from notchcast.trajectory.files.records import Fixes, Records
from notchcast.trajectory.files.units import DEGREES, METRES, SECONDS, name_and_unit
from notchcast.trajectory.track import FARTHEST_M
from notchcast_kernels.arrays import F64

# Names, best first, without case or punctuation.
_TIME = "t time timestamp datetime utc timeutc utctime unixtime epoch ts gpstime seconds elapsed"
_TIME += " now date"
_X, _Y = "x east easting posx positionx px tx", "y north northing posy positiony py ty"
_LATITUDE, _LONGITUDE = "latitude lat", "longitude lon lng long"
_BOTH_ANGLES = "position latlon latlng"
_Z = "z up posz positionz pz tz"
_ALTITUDE = "altitude alt geoaltitude baroaltitude altgeom altbaro gpsalt height elevation ele"
_PLATFORM = "icao24 icao hex mmsi trackid flightid"
_AVIATION = {"icao24", "icao", "hex", "callsign", "squawk"}

_ADSB_STEP_FT = 25.0
_DEGREE_M = 111e3
_CRAWL_M_S = 0.5  # above an airliner's speed when its milliseconds are taken for seconds


def interpret(records: Records, time_unit: str | None, altitude_unit: str | None) -> Fixes:
    notes: list[str] = []
    _require_one_platform(records)
    geodetic = records.find(_X) is None or records.find(_Y) is None
    pair = list(map(records.find, (_LATITUDE, _LONGITUDE) if geodetic else (_X, _Y)))
    plane = [records.find(_BOTH_ANGLES)] if None in pair else pair
    up = records.find(f"{_ALTITUDE} {_Z}" if geodetic else f"{_Z} {_ALTITUDE}")
    time = records.find(_TIME)
    has_others = len(records.header) > sum(column is not None for column in (*plane, up, time))
    if None in plane or (has_others and None in (up, time)):
        wanted = "position columns" if None in (*plane, up) else "a time column"
        raise InputError(
            f"{wanted} not found among {', '.join(map(repr, records.header[:12]))}; "
            "name them t, x, y, z or time, latitude, longitude, altitude"
        )

    level = _level(records, [column for column in plane if column is not None], geodetic, notes)
    if up is None:
        notes.append("There is no height column: the track is taken as level.")
        height = np.zeros(len(level))
    else:
        height = _height(records, up, altitude_unit, notes)
    if time is None:
        notes.append("There is no time column: rows are taken as 1 s apart.")
        time_s = np.arange(len(height), dtype=float)
    else:
        rough_m = np.column_stack([level * (_DEGREE_M if geodetic else 1.0), height])
        time_s = _seconds(records, time, time_unit, rough_m, notes)
    return Fixes(time_s, np.column_stack([level, height]), geodetic, notes)


def _level(records: Records, columns: list[int], geodetic: bool, notes: list[str]) -> F64:
    if len(columns) == 1:
        notes.append(f"{records.header[columns[0]]!r} is taken as latitude,longitude in deg.")
        parts = [cell.partition(",") for cell in records.text(columns[0])]
        if not any(comma for _, comma, _ in parts):
            raise InputError(f"{records.header[columns[0]]!r} is not latitude,longitude")
        pointed = replace(records, decimal=".")
        axes = [pointed.parse(columns[0], [part[side] for part in parts]) for side in (0, 2)]
    else:
        factors, usual = (DEGREES, "deg") if geodetic else (METRES, "m")
        axes = [records.convert(c, records.numbers(c), factors, usual, notes) for c in columns]
    return np.column_stack(axes)


def _height(records: Records, column: int, chosen: str | None, notes: list[str]) -> F64:
    cells = records.text(column)
    ground = np.array([cell.lower() == "ground" for cell in cells])
    if ground.any():  # ADS-B has no height there, and the nearest one is about the runway's
        values = records.parse(column, np.where(ground, "", cells).tolist())
        known = np.flatnonzero(np.isfinite(values))
        latest = (np.searchsorted(known, np.flatnonzero(ground)) - 1).clip(0)
        values[ground] = values[known[latest]] if known.size else 0.0
        notes.append(f"Rows on the ground, given the height next to them: {ground.sum()}.")
    else:
        values = records.numbers(column)
    usual = "" if chosen or records.unit(column) else _height_unit(records, column, values)
    return records.convert(column, values, METRES, usual, notes, chosen)


def _height_unit(records: Records, column: int, values: F64) -> str:
    """ADS-B reports feet. OpenSky converts them to metres, not always under another name."""
    names = [name_and_unit(title)[0] for title in records.header]
    if names[column] in ("altbaro", "altgeom"):
        return "ft"
    if names[column] not in ("altitude", "alt") or _AVIATION.isdisjoint(names):
        return "m"
    heights = values[np.isfinite(values)]
    if _in_steps(heights, _ADSB_STEP_FT * METRES["ft"]) and not _in_steps(heights, _ADSB_STEP_FT):
        raise InputError(
            f"{records.header[column]!r} has ADS-B's 25 ft steps if it is in metres, but is "
            "usually in feet; give --altitude-unit m or --altitude-unit ft"
        )
    return "ft"


def _in_steps(values: F64, step: float) -> bool:
    """Whether nearly all are multiples of the step, perhaps rounded to whole numbers."""
    return bool((np.abs(values - step * np.rint(values / step)) <= 0.5).sum() > 0.9 * len(values))


def _seconds(
    records: Records, column: int, chosen: str | None, rough_m: F64, notes: list[str]
) -> F64:
    date, dated = records.find("date"), records.dates(column)
    if dated is None:
        title, values = records.header[column], records.numbers(column)
        usual = "" if chosen or records.unit(column) else unit_by_size(title, values)
        time_s = records.convert(column, values, SECONDS, usual, notes, chosen)
        if usual and _crawls(time_s, rough_m):
            raise InputError(
                f"if {title!r} is in {usual}, the platform all but stands still; it may count "
                f"ms or µs since a start, so give --time-unit us, ms or {usual}"
            )
        return time_s
    if date not in (None, column) and np.nanmax(dated) < 2 * 86400:
        with_date = records.dates(date, column)
        return dated if with_date is None else with_date
    return dated


def _crawls(time_s: F64, position_m: F64) -> bool:
    """Whether steps are long and moves short, as when a clock's ticks are taken for seconds."""
    whole = np.isfinite(time_s) & (np.abs(position_m) < FARTHEST_M).all(axis=1)
    steps_s = np.abs(np.diff(unwind(time_s[whole], notes=[])))
    moves_m, known = np.linalg.norm(np.diff(position_m[whole], axis=0), axis=1), steps_s > 0
    # A moored ship reports Unix time every few minutes; a microsecond clock steps by thousands.
    if not known.any() or np.median(steps_s[known]) < (1000 if is_unix(time_s) else 10):
        return False
    return bool(np.quantile(moves_m[known] / steps_s[known], 0.9) < _CRAWL_M_S)


def _require_one_platform(records: Records) -> None:
    column = records.find(_PLATFORM)
    names = [] if column is None else sorted(set(records.text(column)) - {""})
    if column is not None and len(names) > 1:
        raise InputError(
            f"{records.header[column]!r} names {len(names)} platforms, such as {names[0][:20]!r} "
            f"and {names[1][:20]!r}; keep the rows of one"
        )
