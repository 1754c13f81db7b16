"""Each kind of file, as records or as fixes."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from aerofiles.igc.reader import LowLevelReader

from notchcast.errors import InputError
from notchcast.tables import Table, open_source
from notchcast.tables.cells import is_time, number
from notchcast.tables.times import to_seconds
from notchcast.trajectory.files.fields import Fixes, Records
from notchcast_kernels.arrays import F64

MAX_ROWS = 2_000_000
MAX_BYTES = 1 << 29


def table_records(table: Table) -> Records:
    whole = table.read(_require_within_limit)
    header = [
        title if unit in title.lower() else f"{title} ({unit})"
        for title, unit in zip(table.header, table.units, strict=True)
    ]
    if not header:
        if table.width not in (3, 4):
            raise InputError(f"{table.width} columns and no header; add one, such as t,x,y,z")
        header = list("txyz"[-table.width :])
        table.notes.append(f"There is no header: the columns are taken as {', '.join(header)}.")
    return Records(
        header,
        numbers=lambda column: whole.numbers([column])[:, 0],
        text=whole.text,
        dates=lambda *columns: whole.seconds(*columns) if whole.is_time(columns[0]) else None,
    )


def json_records(path: Path) -> Records:
    records = _list_of_records(_read_text(path))
    _require_within_limit(len(records))
    keys = list(dict.fromkeys(key for record in records for key in record))

    def error(row: int, cause: str) -> InputError:
        return InputError(f"record {row}: {cause}")

    def text(column: int) -> list[str]:
        values = (record.get(keys[column]) for record in records)
        return ["" if value is None else str(value).strip() for value in values]

    def numbers(column: int) -> F64:
        values = np.empty(len(records))
        for row, cell in enumerate(text(column)):
            try:
                values[row] = np.nan if cell == "ground" else number(cell, ".")
            except ValueError as cause:
                raise error(row, f"{keys[column]!r} = {cell[:40]!r} {cause}") from None
        return values

    def dates(*columns: int) -> F64 | None:
        if not is_time(next((cell for cell in text(columns[0]) if cell), "")):
            return None
        return to_seconds(map(text, columns), error)

    return Records(keys, numbers, text, dates)


def igc_fixes(path: Path) -> Fixes:
    lines = [line for line in map(str.strip, _read_text(path).splitlines()) if line.startswith("B")]
    _require_within_limit(len(lines))
    if not lines:
        raise InputError("no fixes (B records) in this IGC file")
    table = np.array([_igc_fix(line) for line in lines])
    # Pressure altitude is the smoother, but a logger without the sensor writes zeros.
    opening = table[np.isfinite(table[:, 0])][:30]
    column, source = (3, "pressure") if opening[:, 3].any() else (4, "GNSS")
    note = f"The altitude is the {source} altitude, in m."
    return Fixes(table[:, 0], table[:, [1, 2, column]], geodetic=True, notes=[note])


def _igc_fix(line: str) -> tuple[float, ...]:
    try:
        fix = LowLevelReader.decode_B_record(line) if len(line) >= 35 else None
    except ValueError:
        fix = None
    if fix is None or fix["time"] is None:
        return (np.nan,) * 5
    seconds = 3600 * fix["time"].hour + 60 * fix["time"].minute + fix["time"].second
    return seconds, fix["lat"], fix["lon"], fix["pressure_alt"], fix["gps_alt"]


def _read_text(path: Path) -> str:
    with open_source(path) as source:
        try:
            data = source.stream.read(MAX_BYTES + 1)
        except EOFError:
            raise InputError("the gzip data is cut short") from None
    if len(data) > MAX_BYTES:
        raise InputError(f"over {MAX_BYTES >> 20} MB; split the track")
    if not data.strip():
        raise InputError("the file is empty")
    if b"\0" in data[:64]:
        raise InputError("not UTF-8 text; save it as UTF-8")
    return data.decode("utf-8-sig", errors="replace")


def _list_of_records(text: str) -> list[dict[str, Any]]:
    """A list of records, one record a line, or an object that holds the list or the columns."""
    try:
        try:
            document = json.loads(text)
        except json.JSONDecodeError as error:
            if error.msg != "Extra data":
                raise
            document = json.loads("[" + ",\n".join(filter(str.strip, text.splitlines())) + "]")
    except (ValueError, RecursionError) as error:
        raise InputError(f"not valid JSON ({error})") from None
    if isinstance(document, dict):
        lists = {key: value for key, value in document.items() if isinstance(value, list) and value}
        nested = [value for value in lists.values() if isinstance(value[0], dict)]
        if len(nested) == 1:
            document = nested[0]
        elif document and all(isinstance(column, dict) for column in document.values()):
            labels = dict.fromkeys(label for column in document.values() for label in column)
            _require_within_limit(len(labels) * len(document) // 32)
            document = [{key: cells.get(row) for key, cells in document.items()} for row in labels]
        elif len(set(map(len, lists.values()))) == 1:
            document = [
                dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)
            ]
    if not (isinstance(document, list) and document and all(isinstance(r, dict) for r in document)):
        raise InputError('expected a list of records, such as [{"t": 0, "x": 1, "y": 2, "z": 3}]')
    return document


def _require_within_limit(rows: int) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"over {MAX_ROWS:,} rows; split the track")
