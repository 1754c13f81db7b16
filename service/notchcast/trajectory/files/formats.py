"""Each kind of file, as records."""

import json
import re
from pathlib import Path
from typing import Any

import gpxpy.gpx

from notchcast.errors import InputError
from notchcast.tables import Table, open_source
from notchcast.tables.cells import is_time
from notchcast.tables.times import to_seconds
from notchcast.trajectory.files.records import Records
from notchcast_kernels.arrays import F64

MAX_ROWS = 2_000_000
MAX_BYTES = 1 << 29
_MAYBE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


def table_records(table: Table) -> Records:
    whole = table.read(require_within_limit)
    header = [
        title if unit in title.lower() else f"{title} ({unit})"
        for title, unit in zip(table.header, table.units, strict=True)
    ]
    if not header:
        if table.width not in (3, 4):
            raise InputError(f"{table.width} columns and no header; add one, such as t,x,y,z")
        header = list("txyz"[-table.width :])
        table.notes.append(f"There is no header: the columns are taken as {', '.join(header)}.")

    def numbers(column: int) -> F64:
        # Semicolons come from lands that write 3.000 for 3000, so a point must prove itself.
        if table.layout.delimiter == ";" and not table.layout.decimal:
            for row, cell in enumerate(table.head.text(column)):
                if _MAYBE_THOUSANDS.fullmatch(cell):
                    cause = "may have a thousands mark; save it comma-separated, without any"
                    raise whole.error(row, f"{cell!r} {cause}")
        return whole.numbers([column])[:, 0]

    return Records(
        header,
        numbers=numbers,
        text=whole.text,
        dates=lambda *columns: whole.seconds(*columns) if whole.is_time(columns[0]) else None,
        error=whole.error,
        decimal=table.layout.decimal,
    )


def json_records(path: Path) -> Records:
    return _keyed_records(_list_of_records(read_text(path)))


def gpx_records(path: Path) -> Records:
    try:
        points = gpxpy.parse(read_text(path)).walk(only_points=True)
    except gpxpy.gpx.GPXException as error:
        raise InputError(f"not valid GPX ({error})") from None
    keys = "time", "latitude", "longitude", "elevation"
    records = [
        {key: value for key in keys if (value := getattr(point, key)) is not None}
        for point in points
    ]
    if not records:
        raise InputError("no track points (trkpt) in this GPX file")
    return _keyed_records(records)


def _keyed_records(records: list[dict[str, Any]]) -> Records:
    require_within_limit(len(records))
    keys = list(dict.fromkeys(key for record in records for key in record))

    def error(row: int, cause: str) -> InputError:
        return InputError(f"record {row}: {cause}")

    def text(column: int) -> list[str]:
        values = (record.get(keys[column]) for record in records)
        return ["" if value is None else str(value).strip() for value in values]

    def dates(*columns: int) -> F64 | None:
        if not is_time(next((cell for cell in text(columns[0]) if cell), "")):
            return None
        return to_seconds(map(text, columns), error)

    found: Records = Records(keys, lambda c: found.parse(c, text(c)), text, dates, error)
    return found


def read_text(path: Path) -> str:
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
    if isinstance(document, dict) and {"timestamp", "trace"} <= document.keys():
        document = _readsb_trace(document)
    elif isinstance(document, dict):
        lists = {key: value for key, value in document.items() if isinstance(value, list) and value}
        nested = [value for value in lists.values() if isinstance(value[0], dict)]
        if len(nested) == 1:
            document = nested[0]
        elif document and all(isinstance(column, dict) for column in document.values()):
            labels = dict.fromkeys(label for column in document.values() for label in column)
            require_within_limit(len(labels) * len(document) // 32)
            document = [{key: cells.get(row) for key, cells in document.items()} for row in labels]
        elif len(set(map(len, lists.values()))) == 1:
            document = [
                dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)
            ]
    if not (isinstance(document, list) and document and all(isinstance(r, dict) for r in document)):
        raise InputError('expected a list of records, such as [{"t": 0, "x": 1, "y": 2, "z": 3}]')
    return document


def _readsb_trace(document: dict[str, Any]) -> list[dict[str, Any]]:
    try:
        return [
            {"time": document["timestamp"] + after_s, "lat": lat, "lon": lon, "alt_baro": height}
            for after_s, lat, lon, height, *_ in document["trace"]
        ]
    except (TypeError, ValueError):
        raise InputError("a readsb trace is a list of [seconds, lat, lon, altitude, …]") from None


def require_within_limit(rows: int) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"over {MAX_ROWS:,} rows; split the track")
