"""A table with time down the rows and frequency across."""

import re
from collections.abc import Iterator
from itertools import chain

import numpy as np

from notchcast.errors import InputError
from notchcast.recordings import bearings, slots
from notchcast.recordings.clock import StampColumns, find_stamps, guess_timing, named_stamps
from notchcast.recordings.columns import (
    Bins,
    find_axes,
    leading_columns,
    numbered_bins,
    runs_down_the_rows,
)
from notchcast.recordings.reading import Hints, Reading, Rows, Units
from notchcast.recordings.units import MAX_DB, NAMES, guess_units, to_power
from notchcast.tables import Block, Table
from notchcast.tables.cells import is_missing, is_number, is_time

_FREQUENCY = re.compile(r"(f|freq|frequency|channel|bin)([ _]?[kmg]?hz)?")
_NOT_A_BIN = re.compile(r"(noise|gain|temp|lat|lon|alt|cent(er|re)|freq|note|comment|id$).*")


def read(table: Table, hints: Hints) -> Reading:
    stamps, doa = find_stamps(table), bearings.find_bearings(table)
    columns = [
        column
        for column in range(hints.skip_columns or 0, table.width)
        if column not in (*stamps.columns, *doa.columns) and _holds_numbers(table.head, column)
    ]
    if table.header:
        bins = _named_bins(table, columns, beside_bearings=bool(doa.degrees))
        if not bins.columns and doa.degrees:
            return bearings.read(table)
        if not stamps.columns and 0 not in bins.columns + doa.columns and 0 in columns:
            stamps = _counter(table) or stamps
    else:
        bins, stamps = _unnamed_bins(table, columns, stamps, hints)
        if not hints.units and _is_compass(table, bins):
            table.notes.append("The values were taken as degrees; if they are not, give --units.")
            return bearings.read(table)
    if not bins.columns:
        raise InputError(f"{table.path}: no column holds readings or bearings")
    units = hints.units or _units(table, bins)
    _note_other_columns(table, [*bins.columns, *doa.columns], stamps)
    reading = Reading(
        table.path,
        "waterfall",
        _rows(table, stamps, bins, units, doa),
        lambda: table.progress,
        stamps.timing,
        table.notes,
        bins=len(bins.columns),
        band=bins.band,
        units=NAMES[units],
        has_bearings=bool(doa.degrees),
    )
    if hints.slots_per_row:
        return slots.as_one_channel(reading, hints.slots_per_row)
    return slots.as_insectt(reading) if slots.is_insectt(table) else reading


def _holds_numbers(head: Block, column: int) -> bool:
    """One spoilt cell does not make a column text: it must be reported, not skipped."""
    cells = [row[column] for row in head.rows[:16] if column < len(row)]
    words = [cell for cell in cells if cell[:1].isalpha() and not is_missing(cell)]
    return 2 * sum(not is_number(word) for word in words) <= len(cells) and not is_time(
        "".join(cells[:1])
    )


def _named_bins(table: Table, columns: list[int], beside_bearings: bool) -> Bins:
    bins = numbered_bins({column: table.header[column].lower() for column in columns}, table.title)
    if beside_bearings:
        return bins or Bins([])
    for column in {0}.intersection(columns) if bins else columns:
        if _FREQUENCY.fullmatch(table.names[column]) and np.ptp(table.head.numbers([column])) > 0:
            raise _long_form(table, repr(table.header[column]))
    if bins:
        return bins
    names, stamps = table.names, set(chain(*named_stamps(table)))
    bins = Bins(
        [i for i in columns if names[i] and i not in stamps and not _NOT_A_BIN.match(names[i])]
    )
    return Bins(bins.columns[1:]) if bins.columns[:1] == [0] and _counter(table) else bins


def _long_form(table: Table, column: str) -> InputError:
    tool = "rtl_power_fftw's output" if "rtl-power-fftw" in table.title else "a list of readings"
    return InputError(
        f"{table.path}: this seems to be {tool}, as the frequency in column {column} runs down "
        "the rows; pivot it to a row for each time and a column for each frequency"
    )


def _counter(table: Table) -> StampColumns | None:
    """The first column, if it counts up."""
    numeric = [i for i in range(table.width) if _holds_numbers(table.head, i)]
    values = table.head.numbers(numeric)
    return StampColumns((0,), guess_timing(values[:, 0])) if leading_columns(values)[1] else None


def _unnamed_bins(
    table: Table, columns: list[int], stamps: StampColumns, hints: Hints
) -> tuple[Bins, StampColumns]:
    if not columns:
        return Bins([]), stamps
    values = table.head.numbers(columns)
    if len(values) == 1 and columns[0] and not stamps.columns and hints.skip_columns is None:
        raise InputError(f"{table.path}: a header, but no rows of readings")
    if runs_down_the_rows(values[:, 0]):
        raise _long_form(table, str(columns[0] + 1))
    skip = None if hints.skip_columns is None else 0  # `columns` already leaves them out
    bins, timed_by, labelled = find_axes(values, skip, table.title)
    if labelled:
        table.skip_first_row()
    if timed_by is not None and not stamps.columns:
        stamps = StampColumns((columns[timed_by],), guess_timing(values[labelled:, timed_by]))
    return Bins([columns[i] for i in bins.columns], bins.band), stamps


def _is_compass(table: Table, bins: Bins) -> bool:
    """Whether one unnamed column reaches too high for dB, yet stays within a circle."""
    if len(bins.columns) != 1:
        return False
    values = table.head.numbers(bins.columns)
    return bool(np.any(values > MAX_DB) and not np.any((values < 0) | (values > 360)))


def _units(table: Table, bins: Bins) -> Units:
    label = table.header[bins.columns[0]].lower() if table.header else ""
    if "db" in label:
        return "db"
    units = guess_units(table.head.numbers(bins.columns), table.notes)
    if len(bins.columns) == 1 and units != "bits" and not re.search("power|rssi|level", label):
        raise InputError(
            f"{table.path}: one column could be bearings or a power; name it 'doa_deg' in a "
            "header, or give --bearings FILE or --units"
        )
    return units


def _note_other_columns(table: Table, readings: list[int], stamps: StampColumns) -> None:
    def listed(columns: list[int]) -> str:
        names = [table.header[i] if table.header else "" for i in columns]
        shown = [name or f"column {i + 1}" for i, name in zip(columns, names, strict=True)]
        return ", ".join(shown[:8]) + ", …" * (len(shown) > 8)

    if stamps.columns:
        table.notes.append(f"Rows are timed by {listed(list(stamps.columns))}.")
    if others := sorted(set(range(table.width)) - {*readings, *stamps.columns}):
        table.notes.append(f"Not read as bins: {listed(others)}.")


def _rows(
    table: Table,
    stamps: StampColumns,
    bins: Bins,
    units: Units,
    doa: bearings.BearingColumns,
) -> Iterator[Rows]:
    done = 0
    for block in table.blocks():
        power = to_power(block.numbers(bins.columns), units, block.error)
        yield Rows(stamps.read(block, done), power, doa.read(block), stamps.times_s(block))
        done += len(block)
