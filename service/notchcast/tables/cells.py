"""What one cell means."""

import math
import re
from collections.abc import Iterable

# The last group is how Microsoft's printf writes inf and nan: -1.#J, 1.#INF, -nan(ind).
_MISSING = re.compile(r"|-+|\?|#?n/?a|null|none|[-+]?(1[.,]#\w+|nan\(\w*\))", re.IGNORECASE)
_DATE = r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|\d\d?[- ][A-Za-z]{3,9}[- ]\d{2,4}"
_CLOCK = r"\d+:\d\d[\d:.,]*( ?[AP]M)?( ?(Z|UTC|GMT|[-+]\d\d:?\d\d))?"
_TIME = re.compile(rf"({_DATE})([T ]{_CLOCK})?|{_CLOCK}")
_EITHER_MARK = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([., '’\xa0\u202f])\d{3}(\1\d{3})*((?!\1)[.,]\d*)?")
_FRACTION = re.compile(r"[-+−]?(\d*|\d[\d.,]*\d{3})(?P<mark>[.,])\d+([eE][-+]?\d+)?")


def number(cell: str, decimal: str) -> float:
    """A cell's value, NaN if it is missing. Raises ValueError with the cause.

    `decimal` is the file's decimal mark, or "" if it has shown none. It settles only `1,234` and
    `1.234`: every other spelling has one meaning.
    """
    if decimal != ",":
        try:
            return float(cell)
        except ValueError:
            pass
    cell = cell.strip().replace("−", "-")
    if _MISSING.fullmatch(cell):
        return math.nan
    if cell.lower() in ("true", "false"):
        return float(cell.lower() == "true")
    if _EITHER_MARK.fullmatch(cell):
        if not decimal and "," in cell:
            raise ValueError("has a decimal comma or a thousands mark; save with decimal points")
        if cell[-4] != (decimal or "."):
            return float(cell[:-4] + cell[-3:])
    elif grouped := _GROUPED.fullmatch(cell):
        cell = cell.replace(grouped[1], "")
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        raise ValueError("is not a number") from None


def is_missing(cell: str) -> bool:
    return bool(_MISSING.fullmatch(cell))


def is_time(cell: str) -> bool:
    """Whether the cell is a date, a time of day or both."""
    return bool(_TIME.fullmatch(cell))


def is_number(cell: str) -> bool:
    try:
        number(cell, ".")
    except ValueError:
        return False
    return not is_missing(cell)


def is_value(cell: str) -> bool:
    return is_number(cell) or is_time(cell)


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The marks that these cells show to be decimal."""
    return {
        match["mark"]
        for cell in cells
        if (match := _FRACTION.fullmatch(cell))
        and cell.count(match["mark"]) == 1
        and not _EITHER_MARK.fullmatch(cell)
    }
