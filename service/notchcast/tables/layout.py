"""Finds a table's delimiter, decimal mark and header from its first lines."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from math import isnan

from notchcast.tables.cells import decimal_marks, is_missing, is_number, is_time, is_value, number

SPACES = " "
_DELIMITERS = (";", "\t", "|", ",")
_COMMENT = re.compile(r"""[" \t]*(%|//|#(?!N/A|[A-Z/0]+[!?]))""")  # but not a spreadsheet's #DIV/0!
_HAS_VALUE = re.compile(r"\d|\b(true|false)\b", re.IGNORECASE)
_SAMPLE_CELLS = 64  # of a row: enough to tell delimiters apart
_UNIT = re.compile(
    r"|-|[(\[].*[)\]]|[kdcmunµ]?[sm]|(kilo|centi|milli)?(met(er|re)|sec(ond)?)s?|min|h|ft|feet"
    r"|n?mi|deg\w*|rad|°|db\w*|[kmg]?hz|(k?m|ft)/(s|h|min)|kts?|%|utc",
    re.IGNORECASE,
)
_SPOILT = re.compile(r"\d[.,\uff0e]\d+$|^#|^[-+]?\d+[.,]\d+ ?[^\d\s]{1,3}$(?<![Hh]z)")
_DECIMAL_COMMA = re.compile(r"[-+]?\d+(,\d+)?([eE][-+]?\d+)?")
_NEVER_TWO_INTEGERS = re.compile(r"-0,.*|.*,0\d.*|.*[eE].*")


@dataclass(frozen=True)
class Layout:
    delimiter: str
    decimal: str  # "" if the file has shown none
    width: int
    header: tuple[str, ...]  # as written; empty if there is none
    start: int  # the index of the first line of data


def split(line: str, delimiter: str) -> list[str]:
    if '"' in line:
        line = line.replace("\t", " ").strip() if delimiter == SPACES else line
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    else:
        cells = line.split(None if delimiter == SPACES else delimiter)
    return [cell.strip() for cell in cells]


def is_comment(line: str) -> bool:
    return bool(_COMMENT.match(line))


def find_layout(lines: list[str]) -> Layout | None:
    """The layout of a file that starts with these lines, none blank; None if they hold no data."""
    body = [line for line in lines if not is_comment(line) and _HAS_VALUE.search(line)]
    if not body:
        return None
    # Titles come first and a cut line comes last, so the lines just before the last are typical.
    typical = body[len(body) // 2 : -1][-16:] if len(body) > 4 else body[-2:]
    delimiter = _find_delimiter(typical)
    if delimiter == "," and _is_one_column(lines, body):
        delimiter = ";"
    rows = [split(line, delimiter) for line in typical]
    width = Counter(sorted(map(len, rows), reverse=True)).most_common(1)[0][0]
    rows = [row for row in rows if len(row) == width]
    valued = [i for i in range(width) if any(is_value(row[i]) for row in rows)]
    start = _first_data_line(lines, delimiter, valued) if valued else None
    if start is None:
        return None
    header = _header(lines[:start], delimiter, valued)
    rows = [split(line, delimiter) for line in lines[start:] if not is_comment(line)]
    while not any(row[width - 1 : width] not in ([], [""]) for row in (header, *rows)):
        width -= 1  # a delimiter ends each line
    marks = decimal_marks(cell for row in rows for cell in row[:_SAMPLE_CELLS])
    if not marks and delimiter == ";" and not any("." in line for line in lines[start:]):
        marks = {","}
    header = (header + [""] * width)[:width] if header else []
    return Layout(delimiter, marks.pop() if len(marks) == 1 else "", width, tuple(header), start)


def _find_delimiter(lines: list[str]) -> str:
    """The one that yields most values and fewest words. Spaces also stand within cells."""

    def fit(delimiter: str) -> tuple[int, int]:
        cells = [cell for line in lines for cell in split(line, delimiter)[:_SAMPLE_CELLS]]
        return sum(map(is_value, cells)), -sum(map(_is_word, cells))

    best = max(_DELIMITERS, key=fit)
    (values, words), (spaced_values, spaced_words) = fit(best), fit(SPACES)
    if all(best not in line for line in lines):
        dated = all(is_time(line.strip()) for line in lines)
        return SPACES if spaced_values > values and not dated else best
    return SPACES if spaced_values >= values and spaced_words > words else best


def _is_one_column(lines: list[str], body: list[str]) -> bool:
    """Whether lines such as `0,25` are one number each rather than two."""
    numbers = [line.strip() for line in body if _DECIMAL_COMMA.fullmatch(line.strip())]
    if len(numbers) <= len(body) / 2:
        return False
    above = lines[: [line.strip() for line in lines].index(numbers[0])]
    if above and not is_comment(above[-1]):
        return "," not in above[-1]
    return any(map(_NEVER_TWO_INTEGERS.fullmatch, numbers))


def _first_data_line(lines: list[str], delimiter: str, valued: list[int]) -> int | None:
    start = None  # of the run of data that reaches this line: a short first row is not a title
    for index, line in enumerate(lines):
        if is_comment(line):
            continue
        row = split(line, delimiter)
        cells = [row[i] for i in valued if i < len(row)]
        values, words = sum(map(is_value, cells)), sum(map(_is_word, cells))
        if values <= words or (start is None and _labels_columns(row, valued)):
            if words:
                start = None
            elif start is None and len(cells) == len(valued) and index and "-" not in cells:
                start = index  # every cell is missing; dashes are a row of units
            continue
        start = index if start is None else start
        if len(cells) == len(valued):
            break
    if start and start > 1 and _is_spoilt_data(lines[start - 2 : start], delimiter, valued):
        return start - 1
    return start


def _is_spoilt_data(lines: list[str], delimiter: str, valued: list[int]) -> bool:
    """Whether these are a header and a bad first row, which must not be taken for the header."""
    header, row = (split(line, delimiter) for line in lines)
    if any(map(is_comment, lines)) or not valued[-1] < len(header) == len(row):
        return False
    looks_like_data = any(is_value(row[i]) or _SPOILT.search(row[i]) for i in valued)
    named = all(_is_word(header[i]) for i in valued)
    return named and looks_like_data and not _labels_columns(row, valued)


def _is_word(cell: str) -> bool:
    return not is_value(cell) and not is_missing(cell)


def _labels_columns(row: list[str], valued: list[int]) -> bool:
    """Whether the row is a header such as `time,2400,2401,2402`, `,0,1,2` or `1,2,3,time`."""
    if row == ["", "0"]:  # how pandas heads an unnamed series
        return True
    numbered = [i for i, cell in enumerate(row) if is_number(cell)]
    if len(numbered) < 2:
        return False
    first, stop = numbered[0], numbered[-1] + 1
    labels = [cell for cell in row[first:stop] if cell]
    leads = any(i < first and not is_value(row[i]) for i in valued)
    trails = len(labels) > 2 and any(stop <= i < len(row) and _is_word(row[i]) for i in valued)
    if not (leads or trails) or any(map(is_time, row)) or len(labels) > len(numbered):
        return False
    values = [number(label, ".") for label in labels]
    steps = [b - a for a, b in pairwise(values)]
    if max(values) < 0 or any(map(isnan, values)):  # readings, beside a spoilt cell
        return False
    if not any(map(_is_word, row[:first])):  # without a name in front, only even steps show it
        sizes = steps if steps[0] > 0 or leads else [-step for step in steps]
        return min(sizes) > 0 and max(sizes) < 1.01 * min(sizes)
    return min(steps) > 0 or max(steps) < 0


def _header(above: list[str], delimiter: str, valued: list[int]) -> list[str]:
    """The last full row above the data, joined to a row of units if there is one."""
    plain = [line for line in above if not is_comment(line)]
    units: list[str] = []
    for line in [*reversed(plain), *(line.lstrip("#%/ ") for line in above[-1:])]:
        row = split(line, delimiter)
        if len(row) <= valued[-1] or 2 * sum(bool(row[i]) for i in valued) < len(valued):
            continue
        if len(valued) > 1 and sum(map(bool, row)) == 1 and row[0]:
            continue  # a title, padded by a spreadsheet
        if not units and all(map(_UNIT.fullmatch, row)):
            units = [unit.strip("()[]-") for unit in row]
            continue
        units += [""] * len(row)
        return [
            f"{name} [{unit}]" if unit else name for name, unit in zip(row, units, strict=False)
        ]
    return units
