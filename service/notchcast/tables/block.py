"""Consecutive rows of a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from notchcast.errors import InputError
from notchcast.tables.cells import is_missing, is_time, number
from notchcast.tables.layout import SPACES, Layout, split
from notchcast.tables.times import to_seconds


@dataclass(frozen=True)
class Block:
    path: Path
    layout: Layout
    lines: list[str]
    line_numbers: list[int]

    def __len__(self) -> int:
        return len(self.lines)

    @cached_property
    def rows(self) -> list[list[str]]:
        return [split(line, self.layout.delimiter) for line in self.lines]

    def error(self, row: int | np.integer, cause: str) -> InputError:
        """An error that names the file and the line of one of these rows."""
        return InputError(f"{self.path}, line {self.line_numbers[row]}: {cause}")

    def text(self, column: int) -> list[str]:
        delimiter = self.layout.delimiter
        if delimiter == SPACES or any('"' in line for line in self.lines):
            return [_cell(row, column) for row in self.rows]
        padding = delimiter * column  # a short row gives an empty cell
        return [
            (line + padding).split(delimiter, column + 1)[column].strip() for line in self.lines
        ]

    def numbers(self, columns: Sequence[int] | None = None) -> NDArray[np.float64]:
        """(rows, columns) values. A cell that is missing or not finite is NaN."""
        columns = range(self.layout.width) if columns is None else columns
        try:
            values = self._plain_numbers(columns)
        except ValueError:
            values = np.array([self._row_numbers(row, columns) for row in range(len(self))])
        values[np.isinf(values)] = np.nan
        return values

    def is_time(self, column: int) -> bool:
        """Whether a column holds dates or times of day rather than numbers."""
        delimiter = self.layout.delimiter
        cells = (_cell(split(line, delimiter), column) for line in self.lines)
        return is_time(next((cell for cell in cells if not is_missing(cell)), ""))

    def seconds(self, *columns: int) -> NDArray[np.float64]:
        """A column of times, or a date column and a time column. Plain numbers stay as they are.

        Dates count from 1970 in UTC, and a bare time of day from midnight.
        """
        if not self.is_time(columns[0]):
            return self.numbers(columns[:1])[:, 0]
        return to_seconds(map(self.text, columns), self.error)

    def _plain_numbers(self, columns: Sequence[int]) -> NDArray[np.float64]:
        lines, delimiter = self.lines, self.layout.delimiter
        if self.layout.decimal == ",":
            if delimiter == "," or any("." in line for line in lines):
                raise ValueError("commas cannot simply become points")
            lines = [line.replace(",", ".") for line in lines]
        return np.loadtxt(
            lines,
            delimiter=None if delimiter == SPACES else delimiter,
            usecols=columns,
            comments=None,
            quotechar='"',
            ndmin=2,
        )

    def _row_numbers(self, row: int, columns: Sequence[int]) -> list[float]:
        cells, values = self.rows[row], []
        for column in columns:
            try:
                values.append(number(_cell(cells, column), self.layout.decimal))
            except ValueError as error:
                name = _cell(self.layout.header, column)
                where = f"column {column + 1}" + (f" ({name[:40]!r})" if name else "")
                raise self.error(row, f"{cells[column][:40]!r} in {where} {error}") from None
        return values


def _cell(cells: Sequence[str], column: int) -> str:
    return cells[column] if column < len(cells) else ""
