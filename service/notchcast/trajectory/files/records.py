"""What a file holds: its records as written, and the fixes that they mean."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from notchcast.errors import InputError
from notchcast.tables.cells import number
from notchcast.trajectory.files.units import factor, name_and_unit
from notchcast_kernels.arrays import F64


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
    error: Callable[[int, str], InputError]  # names the place of a row
    decimal: str = "."

    def find(self, names: str) -> int | None:
        have = [name_and_unit(title)[0] for title in self.header]
        found = next((name for name in names.split() if name in have), None)
        if found is None:
            return None
        column = have.index(found)
        if list(self.header).count(self.header[column]) > 1:
            raise InputError(f"two columns are named {self.header[column]!r}; rename one")
        return column

    def unit(self, column: int) -> str:
        return name_and_unit(self.header[column])[1]

    def parse(self, column: int, cells: Sequence[str]) -> F64:
        values = np.empty(len(cells))
        for row, cell in enumerate(cells):
            try:
                values[row] = number(cell, self.decimal)
            except ValueError as cause:
                raise self.error(row, f"{self.header[column]!r} = {cell[:40]!r} {cause}") from None
        return values

    def convert(
        self,
        column: int,
        values: F64,
        factors: dict[str, float],
        usual: str,
        notes: list[str],
        chosen: str | None = None,
    ) -> F64:
        """From the unit that the user chose, or else the header's, or else the usual one."""
        title, stated = self.header[column], chosen or self.unit(column)
        notes.append(f"{title!r} is {'in' if stated else 'taken as'} {stated or usual}.")
        if np.isnan(values).all():
            raise InputError(f"{title!r} has no values")
        return values * factor(title, stated or usual, factors)
