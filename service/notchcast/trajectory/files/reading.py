"""From a file to a track in seconds and metres."""

from pathlib import Path

import numpy as np
import pymap3d

from notchcast.errors import InputError
from notchcast.tables import open_table
from notchcast.trajectory.files.clock import unwind
from notchcast.trajectory.files.fields import interpret
from notchcast.trajectory.files.formats import gpx_records, json_records, table_records
from notchcast.trajectory.files.igc import igc_fixes
from notchcast.trajectory.files.records import Fixes
from notchcast.trajectory.track import FARTHEST_M, Track
from notchcast_kernels.arrays import F64, I64

_ZIGZAG = 4.0  # one misplaced row at most triples the length of a path


def read_track(
    path: Path | str, time_unit: str | None = None, altitude_unit: str | None = None
) -> Track:
    """The units, if given, replace those that the header states or implies."""
    path = Path(path)
    try:
        return _to_track(_read_fixes(path, time_unit, altitude_unit))
    except InputError as error:
        named = str(error).startswith(str(path))
        raise InputError(str(error) if named else f"{path}: {error}") from None


def _read_fixes(path: Path, time_unit: str | None, altitude_unit: str | None) -> Fixes:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix == ".igc":
        return igc_fixes(path)
    if suffix == ".gpx":
        return interpret(gpx_records(path), time_unit, altitude_unit)
    if suffix in (".json", ".jsonl", ".ndjson"):
        return interpret(json_records(path), time_unit, altitude_unit)
    with open_table(path) as table:
        fixes = interpret(table_records(table), time_unit, altitude_unit)
        return fixes._replace(notes=fixes.notes + table.notes)


def _to_track(fixes: Fixes) -> Track:
    notes, coordinates = list(fixes.notes), fixes.coordinates
    whole = np.isfinite(fixes.time_s) & (np.abs(coordinates) < FARTHEST_M).all(axis=1)
    if fixes.geodetic:
        latitude, longitude = np.abs(coordinates[:, :2]).T
        off_earth = (latitude > 90) | (longitude > 360)
        if off_earth.mean() > 0.1:
            raise InputError(
                f"row {off_earth.argmax()} and others are off the Earth; "
                "latitude and longitude must be decimal degrees, in that order"
            )
        whole &= ~off_earth & (latitude + longitude > 0)  # a receiver without a fix writes 0, 0
    rows = np.flatnonzero(whole)
    if len(rows) == 0:
        raise InputError("no row has both a time and a whole position")
    if missing := len(whole) - len(rows):
        notes.append(f"Rows left out for want of a time or a position: {missing}.")

    time_s = unwind(fixes.time_s[rows], notes)
    if (np.diff(time_s) < 0).any():
        _require_one_clock(time_s, coordinates[rows, :2], rows)
        notes.append("The rows were put in order of time.")
    time_s, first = np.unique(time_s, return_index=True)
    if repeated := len(rows) - len(first):
        notes.append(f"Rows left out for repeating a time: {repeated}.")
    rows = rows[first]

    position_m, anchor = coordinates[rows], None
    if fixes.geodetic:
        anchor = float(position_m[0, 0]), float(position_m[0, 1])
        position_m = np.column_stack(pymap3d.geodetic2enu(*position_m.T, *anchor, 0.0))
        notes.append(f"x, y, z are east, north, up from {anchor[0]:.6f}°, {anchor[1]:.6f}°, 0 m.")
    return Track(time_s, position_m, rows, len(whole), anchor, tuple(notes))


def _require_one_clock(time_s: F64, level: F64, rows: I64) -> None:
    """Sorting mends rows out of order, but would zigzag between two passes of a restarted clock."""
    as_written, by_time = (
        np.linalg.norm(np.diff(path, axis=0), axis=1).sum()
        for path in (level, level[np.argsort(time_s, kind="stable")])
    )
    if by_time > _ZIGZAG * as_written:
        row = rows[np.diff(time_s).argmin() + 1]
        raise InputError(
            f"the time goes back at row {row}, and then repeats with other positions; "
            "split the file there, or correct its clock"
        )
