"""Bearing logs: a table with named columns, or a KrakenSDR log."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from notchcast.errors import InputError
from notchcast.recordings.clock import StampColumns, find_stamps, guess_timing
from notchcast.recordings.emitters import Emitters
from notchcast.recordings.reading import Reading, Rows, Timing
from notchcast.recordings.units import from_db
from notchcast.tables import Block, Table
from notchcast.tables.cells import is_number
from notchcast_kernels.arrays import F64
from notchcast_protocol.limits import MAX_BEARINGS

_ANGLES = ("doa", "aoa", "bearings?", "azimuth|az", "theta", "angle", "direction")  # by preference
_SUFFIX = r"[ _]?\d*[ _]?(deg|degrees|°|rad|radians)?[ _]?\d*"
_SPREAD = r"sigma|std|stdev|stddev|sd"
_BEARINGS = [re.compile(rf"(measured[ _])?({angle}){_SUFFIX}") for angle in _ANGLES]
# Failing those, a name such as `emitter_bearing` or `doa_est_deg`.
_BEARINGS.append(
    re.compile(
        rf"(?!.*({_SPREAD}|err|conf|qual|power|rate|valid))"
        rf"(.*[ _.])?({'|'.join(_ANGLES[:4])})([ _.].*)?"
    )
)
_SIGMA = re.compile(rf"(({'|'.join(_ANGLES)})[ _]?\d*[ _]?)?({_SPREAD}){_SUFFIX}")
_POWER = re.compile(r"(doa_)?power[ _]?\d*[ _]?(dbm?)?|rssi[ _]?(dbm)?")
_KRAKEN_FIELDS = 17  # before its 360 spectrum values


class BearingColumns(NamedTuple):
    degrees: list[int]
    sigmas: list[int]  # none, or one for each bearing
    powers: list[int]
    scale: float = 1.0  # to degrees
    powers_in_db: bool = True

    @property
    def columns(self) -> list[int]:
        return self.degrees + self.sigmas + self.powers

    def read(self, block: Block) -> F64:
        bearings = np.full((len(block), len(self.degrees), 3), np.nan)
        if self.degrees:
            degrees = block.numbers(self.degrees) * self.scale
            for row, column in np.argwhere(np.abs(degrees) > 720):
                cause = "is not a bearing; leave the cell empty if none was seen"
                raise block.error(row, f"{degrees[row, column] / self.scale:g} {cause}")
            bearings[..., 0] = wrap(degrees)
        if self.sigmas:
            sigmas = block.numbers(self.sigmas) * abs(self.scale)
            bearings[..., 1] = np.where(sigmas > 0, sigmas.clip(max=360), np.nan)
        if self.powers:
            powers = block.numbers(self.powers)
            in_db = self.powers_in_db
            bearings[..., 2] = from_db(powers, block.error) if in_db else powers.clip(min=0)
        return bearings


def wrap(degrees: F64) -> F64:
    """Into [−180, 180)."""
    return (degrees + 180) % 360 - 180


def find_bearings(table: Table) -> BearingColumns:
    def named(pattern: re.Pattern[str]) -> list[int]:
        return [column for column, name in enumerate(table.names) if pattern.fullmatch(name)]

    def label(column: int) -> str:
        return table.names[column] + table.units[column]

    degrees = next(filter(None, map(named, _BEARINGS)), [])
    if not degrees:
        return BearingColumns([], [], [])
    if len(degrees) > MAX_BEARINGS:
        raise InputError(f"{table.path}: more than {MAX_BEARINGS} columns of bearings")
    sigmas, powers = (c if len(c) == len(degrees) else [] for c in map(named, (_SIGMA, _POWER)))
    in_db = bool(powers) and (
        bool(re.search("db|rssi", label(powers[0]))) or bool(np.any(table.head.numbers(powers) < 0))
    )
    scale = np.degrees(1.0) if "rad" in label(degrees[0]) else 1.0
    return BearingColumns(degrees, sigmas, powers, scale, in_db)


def is_kraken(table: Table) -> bool:
    """Unix ms, bearing, confidence, dB, Hz, array type, and so on, with no header."""
    if table.width < _KRAKEN_FIELDS:
        return False
    row = table.head.rows[0]
    return row[5:6] in (["UCA"], ["ULA"], ["Custom"]) and all(map(is_number, row[:2]))


def read(table: Table) -> Reading:
    if is_kraken(table):
        name, stamps = "KrakenSDR log", StampColumns((0,), Timing(1e-3, counts=False))
        columns = BearingColumns([1], [], [3], scale=-1.0)
        table.notes.append("KrakenSDR logs 360° − θ; bearings here are θ.")
    else:
        name, stamps, columns = "bearing log", find_stamps(table), find_bearings(table)
        if not columns.degrees:
            stamps, columns = _unnamed_columns(table, stamps)
        elif used := [table.header[i] for i in (*stamps.columns, *columns.columns)]:
            table.notes.append(f"Columns used: {', '.join(used)}.")
    return Reading(
        table.path,
        name,
        Emitters(table, stamps).join(_rows(table, stamps, columns)),
        lambda: table.progress,
        stamps.timing,
        table.notes,
        has_bearings=True,
    )


def _unnamed_columns(table: Table, stamps: StampColumns) -> tuple[StampColumns, BearingColumns]:
    """Degrees alone, or a time and degrees."""
    if table.width == 2 and not stamps.columns:
        stamps = StampColumns((0,), guess_timing(table.head.numbers([0])[:, 0]))
    if table.width != len(stamps.columns) + 1:
        raise InputError(f"{table.path}: no column of bearings; name it 'doa_deg' in a header")
    column = next(i for i in range(table.width) if i not in stamps.columns)
    return stamps, BearingColumns([column], [], [])


def _rows(
    table: Table, stamps: StampColumns, columns: BearingColumns
) -> Iterator[tuple[Block, Rows]]:
    done = 0
    for block in table.blocks():
        power, bearings = np.empty((len(block), 0)), columns.read(block)
        yield block, Rows(stamps.read(block, done), power, bearings, stamps.times_s(block))
        done += len(block)
