"""Dates and times of day, as seconds."""

import re
from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import NDArray

from notchcast.errors import InputError
from notchcast.tables.cells import is_missing

_CLOCK = re.compile(r"(?:(\d+):)?(\d+):(\d\d(?:\.\d*)?)(?: ?([AP]M))?")
_MONTH_NAME = re.compile(r"\d\d?[- ][A-Za-z]")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)\b")


def to_seconds(
    columns: Iterable[list[str]], error: Callable[[int, str], InputError]
) -> NDArray[np.float64]:
    """Of a column of times, or a date column and a time column. NaN where one is missing."""
    cells = [" ".join(parts).strip() for parts in zip(*columns, strict=True)]
    places = {cell: place for place, cell in enumerate(dict.fromkeys(cells))}
    try:
        seconds = _parse(list(places))[[places[cell] for cell in cells]]
    except ValueError as cause:
        raise error(0, f"{cells[0]!r} {cause}") from None
    for row in np.flatnonzero(np.isnan(seconds)).tolist():
        if not is_missing(cells[row]):
            raise error(row, f"{cells[row][:40]!r} is not a time like those around it")
    return seconds


def _parse(cells: list[str]) -> NDArray[np.float64]:
    """NaN for a cell that is no time. Raises ValueError if day and month cannot be told apart."""
    cells = [cell.replace(",", ".") for cell in cells]
    if any(map(_CLOCK.fullmatch, cells[:8])):
        return np.array([_since_midnight(cell) for cell in cells])
    import pandas as pd  # slow to import, and most tables have no dates

    dates = [date for cell in cells if (date := _YEAR_LAST.match(cell))]
    if dates:
        times = pd.to_datetime(
            cells, format="mixed", dayfirst=_day_first(dates), errors="coerce", utc=True
        )
    else:
        form = "mixed" if any(map(_MONTH_NAME.match, cells[:8])) else "ISO8601"
        times = pd.to_datetime(cells, format=form, errors="coerce", utc=True)
    return np.array((times - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(seconds=1))


def _since_midnight(cell: str) -> float:
    if not (clock := _CLOCK.fullmatch(cell)):
        return np.nan
    hours = int(clock[1] or 0)
    if clock[4]:
        hours = hours % 12 + 12 * (clock[4] == "PM")
    return 3600 * hours + 60 * int(clock[2]) + float(clock[3])


def _day_first(dates: list[re.Match[str]]) -> bool:
    firsts, seconds = ({int(date[part]) for date in dates} for part in (1, 3))
    if dates[0][2] == "." or max(firsts) > 12:
        return True
    # Within one day the order cannot change an interval.
    if max(seconds) > 12 or len(firsts) == len(seconds) == 1:
        return False
    raise ValueError("may be day/month or month/day; write dates as YYYY-MM-DD")
