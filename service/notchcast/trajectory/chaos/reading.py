"""One evenly sampled series from a table or a .npy file."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from notchcast.errors import InputError
from notchcast.tables import Block, Table, open_source, open_table
from notchcast.tables.cells import is_number
from notchcast.trajectory.files.clock import is_unix, unit_by_size, unwind
from notchcast.trajectory.files.units import SECONDS, factor, name_and_unit
from notchcast_kernels.arrays import F64

_TIME_NAMES = {"t", "time", "timestamp", "seconds", "date", "datetime"}
_COUNTER_NAMES = {"", "index", "sample", "step", "row"}


class Series(NamedTuple):
    values: F64
    step: float | None = None  # between samples, if the file has a time column
    notes: tuple[str, ...] = ()
    step_s: float | None = None  # if the unit of time is known too


def read_series(path: Path, column: str | None = None, time_unit: str | None = None) -> Series:
    """`column` is a name or a number from 1. It is needed only among several columns of data."""
    if ".npy" in (suffix.lower() for suffix in path.suffixes):
        return Series(_read_npy(path, column))
    with open_table(path) as table:
        block = table.read()
    data = [each for each in range(table.width) if _is_data(table, each)]
    chosen = _choose(path, column, table.names, table.width, data)
    values = block.numbers([chosen])[:, 0]
    if table.head.rows[0] == ["0"] and (np.all(values[1:] > 0) or np.all(values[1:] < 0)):
        values[0] = np.nan  # how pandas heads an unnamed series

    present = np.flatnonzero(~np.isnan(values))
    rows = np.arange(present[0], present[-1] + 1) if present.size else np.arange(len(block))
    for row in rows[np.isnan(values[rows])]:
        raise block.error(row, "no finite value; the analysis needs a series without gaps")
    notes = tuple(table.notes)
    name = table.header[chosen] if table.header else ""
    if name and (table.layout.start > 1 or any(map(str.isdigit, "".join(table.header)))):
        # A spoilt first value looks just like a name under a title, or one with a number in it.
        notes += (
            f"{name[:40]!r} was taken as a name; values start on line {block.line_numbers[0]}.",
        )
    if blank := len(block) - rows.size:
        notes += (f"Rows at either end left out for want of a value: {blank}.",)

    timed = [each for each, name in enumerate(table.names) if _is_time_name(name)]
    if len(timed) != 1 or chosen in timed or rows.size < 2:
        return Series(values[rows], None, notes)
    times = block.seconds(timed[0])[rows]
    try:
        unit_s = _unit_s(table, timed[0], times, time_unit)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    changes: list[str] = []
    step = _even_step(block, rows, unwind(times, changes) if unit_s == 1 else times)
    step_s = abs(step) * unit_s if unit_s else None
    return Series(values[rows[:: 1 if step > 0 else -1]], abs(step), (*notes, *changes), step_s)


def _is_time_name(name: str) -> bool:
    return name_and_unit(name)[0] in _TIME_NAMES


def _unit_s(table: Table, column: int, times: F64, chosen: str | None) -> float | None:
    """None for a bare number: a simulation's time need have no unit."""
    if table.head.is_time(column):
        return 1.0
    title = table.header[column]
    if chosen:
        return factor(title, chosen, SECONDS)
    if stated := name_and_unit(title)[1]:
        return SECONDS.get(stated)
    unit_s = SECONDS[unit_by_size(title, times)]
    return unit_s if is_unix(times * unit_s) else None


def _read_npy(path: Path, column: str | None) -> F64:
    with open_source(path) as source:
        try:
            array = np.squeeze(np.lib.format.read_array(source.stream, allow_pickle=False))
        except (ValueError, EOFError, MemoryError) as error:
            raise InputError(f"{path}: not a readable .npy file ({error})") from None
    if array.ndim != 2:
        return array
    width = array.shape[1]
    return array[:, _choose(path, column, (), width, list(range(width)))]


def _is_data(table: Table, column: int) -> bool:
    """Whether a column holds numbers, and does more than time or count the rows."""
    head, name = table.head, table.names[column] if table.names else None
    if not any(is_number(cell.replace(",", "")) for cell in head.text(column)):
        return False
    if table.width == 1:
        return True
    if head.is_time(column) or _is_time_name(name or ""):
        return False
    return column > 0 or not (name in _COUNTER_NAMES or _rises_evenly(head.numbers([0])[:, 0]))


def _rises_evenly(values: F64) -> bool:
    steps = np.diff(values)
    return bool(steps.size and steps[0] > 0 and np.allclose(steps, steps[0], rtol=0.01))


def _choose(
    path: Path, column: str | None, names: tuple[str, ...], width: int, data: list[int]
) -> int:
    if column is None:
        if not data:
            raise InputError(f"{path}: no column of values")
        if len(data) == 1:
            return data[0]
    elif names.count(column.lower()) == 1:
        return names.index(column.lower())
    elif column.isdecimal() and 1 <= int(column) <= width:
        return int(column) - 1
    cause = f"{len(data)} columns of data" if column is None else f"no one column is {column!r}"
    choices = ", ".join(map(repr, names[:12])) + " or " if names else ""
    raise InputError(f"{path}: {cause}; give --column one of {choices}1 to {width}")


def _even_step(block: Block, rows: np.ndarray, times: F64) -> float:
    """Negative if the newest row comes first."""
    steps = np.diff(times)
    usual = np.nanmedian(steps)
    for row in rows[1:][~(np.abs(steps - usual) < 0.5 * abs(usual))]:
        raise block.error(row, f"the time breaks its step of {usual:g}; resample the series evenly")
    return float(steps.mean())
