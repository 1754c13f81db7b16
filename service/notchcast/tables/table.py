"""A delimited text file, opened for one pass."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TextIO

from notchcast.errors import InputError
from notchcast.tables.block import Block
from notchcast.tables.cells import is_number
from notchcast.tables.layout import SPACES, find_layout, is_comment, split
from notchcast.tables.source import Source, open_source

MAX_LINE_CHARS = 1 << 24  # over a million bins
_BLOCK_CHARS = 1 << 18
_SAMPLE_LINES = 256
_BLANK = ' \t\n,;|"\xa0\x1a'
_EMPTY_CELL = '""\n'  # how a table of one column tells a missing value from a blank row
_OPEN_QUOTE = re.compile(r"""(^|[,;\t])"([^"]|"")*$""")
_NAME_AND_UNIT = re.compile(r"(.*?)\s*(?:[(\[](.*)[)\]])?", re.DOTALL)

Line = tuple[int, str]


class Table:
    """`names` and `units` are the header's, in lower case: `X (km)` is `x` in `km`.

    Both are empty if there is no header. `head` is the first rows, for a look before the pass, and
    `notes` says what the pass has left out. `title` is the text above the rows.
    """

    def __init__(self, path: Path, source: Source, text: TextIO) -> None:
        self.path = path
        self.notes: list[str] = []
        self._source = source
        self._lines = self._read_lines(text)
        sample = _take(self._lines, _BLOCK_CHARS, at_least=16)
        if any("\0" in line for _, line in sample[:4]):
            raise InputError(f"{path}: not UTF-8 text; save it as a CSV file in UTF-8")
        layout = find_layout([line for _, line in sample[:_SAMPLE_LINES]])
        if layout is None:
            raise InputError(
                f"{path}: " + ("no rows of numbers" if sample else "the file is empty")
            )
        self.layout = layout
        self.width = layout.width
        self.header = layout.header
        parts = [_NAME_AND_UNIT.fullmatch(name.lower()) for name in layout.header]
        self.names = tuple(part[1] for part in parts if part)
        self.units = tuple(part[2] or "" for part in parts if part)
        self._above = {line.strip() for _, line in sample[: layout.start]}
        self.title = "".join(line for _, line in sample[: layout.start])
        # A header may have room for remarks that few rows fill.
        self._room = len(split(sample[layout.start - 1][1], layout.delimiter)) if self.header else 0
        self._ahead = [line for line in sample[layout.start :] if self._is_data(line[1])]
        self._next = next((line for line in self._lines if self._is_data(line[1])), None)
        if self._next is None:
            self._drop_cut_line(self._ahead)
        self.head = self._block(self._ahead)

    @property
    def progress(self) -> float:
        return self._source.progress

    def find(self, *names: str) -> int | None:
        """The column with the first of these names that the header has."""
        for name in names:
            if self.names.count(name) > 1:
                raise InputError(f"{self.path}: two columns are named {name!r}; rename one")
            if name in self.names:
                return self.names.index(name)
        return None

    def require(self, *names: str) -> int:
        column = self.find(*names)
        if column is None:
            found = f"has {', '.join(map(repr, self.header[:12]))}" if self.header else "is missing"
            raise InputError(f"{self.path}: no column {names[0]!r}; the header {found}")
        return column

    def skip_first_row(self) -> None:
        """For a header of numbers only, which a caller that knows the format may recognise."""
        del self._ahead[0]
        self.head = self._block(self._ahead)

    def blocks(self) -> Iterator[Block]:
        """Every row once, in blocks of bounded size."""
        rest = (line for line in self._lines if self._is_data(line[1]))
        lines = self._ahead
        while lines:
            block = self._block(lines)
            self._check_widths(block)
            yield block
            if self._next is None:
                return
            lines = _take(chain([self._next], rest), _BLOCK_CHARS)
            self._next = next(rest, None)
            if self._next is None:
                self._drop_cut_line(lines)

    def read(self, check_rows: Callable[[int], None] = lambda count: None) -> Block:
        """Every row, as one block. `check_rows` may refuse a table as it grows."""
        lines: list[Line] = []
        for block in self.blocks():
            lines += zip(block.line_numbers, block.lines, strict=True)
            check_rows(len(lines))
        return self._block(lines)

    def _read_lines(self, text: TextIO) -> Iterator[Line]:
        lines = enumerate(iter(partial(text.readline, MAX_LINE_CHARS), ""), 1)
        try:
            for number, line in lines:
                while '"' in line and line.count('"') % 2 and _OPEN_QUOTE.search(line):
                    if not line.endswith("\n"):  # the last line, cut short
                        break
                    _, more = next(lines, (0, ""))  # a quoted cell may hold line breaks
                    line = f"{line.rstrip()} {more}"
                    if len(line) > _BLOCK_CHARS or not more:
                        raise InputError(f"{self.path}, line {number}: a quote is not closed")
                if len(line) == MAX_LINE_CHARS:
                    raise InputError(f"{self.path}, line {number}: over {len(line)} characters")
                if line.lstrip(_BLANK) or line == _EMPTY_CELL:
                    yield number, line
        except EOFError:
            self.notes.append("The gzip data is cut short; it was read up to its last whole line.")

    def _is_data(self, line: str) -> bool:
        if line == _EMPTY_CELL:
            return self.width == 1
        # Files joined end to end repeat their header.
        return line[0].isdigit() or not (
            is_comment(line) or line.strip("\ufeff \t\n") in self._above
        )

    def _block(self, lines: list[Line]) -> Block:
        return Block(self.path, self.layout, [text for _, text in lines], [n for n, _ in lines])

    def _check_widths(self, block: Block) -> None:
        delimiter = self.layout.delimiter
        for row, line in enumerate(block.lines):
            if delimiter != SPACES and line.count(delimiter) == self.width - 1 and '"' not in line:
                continue
            cells = split(line, delimiter)
            if len(cells) < self.width or (len(cells) > self._room and any(cells[self.width :])):
                raise block.error(row, f"{len(cells)} cells, where other rows have {self.width}")

    def _drop_cut_line(self, lines: list[Line]) -> None:
        """A writer that was stopped leaves too few cells, or too few digits in the last one."""
        number, line = lines[-1]
        if number == self._ahead[0][0]:
            return
        cells = split(line, self.layout.delimiter)[: self.width]
        cut = len(cells) < self.width
        if not cut and not line.endswith("\n"):
            others = (lines[:-1] or self._ahead)[-32:]
            rows = [split(text, self.layout.delimiter)[: self.width] for _, text in others]
            peers = [row[-1] for row in rows]
            if len(peers) < 3:  # too few to show a fixed format, so ask the column before too
                peers += [cell for row in (*rows, cells) for cell in row[-2:-1] if is_number(cell)]
            cut = all(map(is_number, peers)) and _lacks_digits(cells[-1], peers)
        if cut:
            self.notes.append(f"Line {number}, the last, is cut short and was left out.")
            lines.pop()


@contextmanager
def open_table(path: Path | str) -> Iterator[Table]:
    # A title in another encoding does no harm, and a spoilt number is still refused.
    with (
        open_source(Path(path)) as source,
        io.TextIOWrapper(source.stream, encoding="utf-8-sig", errors="replace") as text,
    ):
        try:
            yield Table(Path(path), source, text)
        except csv.Error as error:
            raise InputError(f"{path}: not a table ({error})") from None


def _take(lines: Iterator[Line], chars: int, at_least: int = 1) -> list[Line]:
    taken = []
    for line in lines:
        taken.append(line)
        chars -= len(line[1]) + 16  # short lines cost more than their characters
        if chars <= 0 and len(taken) >= at_least:
            break
    return taken


def _lacks_digits(cell: str, peers: list[str]) -> bool:
    if not is_number(cell):
        return True
    own, places = _decimal_places(cell), set(map(_decimal_places, peers))
    fixed_format, lost_fraction = len(peers) > 2 and len(places) == 1, len(peers) > 7 and not own
    return own < min(places) and (fixed_format or lost_fraction)


def _decimal_places(cell: str) -> int:
    return len(cell.replace(",", ".").partition(".")[2])
