"""Which columns of a waterfall are bins."""

import re
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from notchcast.recordings.reading import Band
from notchcast.recordings.units import MAX_DB
from notchcast.tables.cells import number
from notchcast_kernels.arrays import F64

_NUMBER = re.compile(r"(?:(?<![^\W_])[-+])?\d+(?:[.,]\d+)?(?:e[-+]?\d+)?")
_HZ = re.compile(r"([kmg]?)hz")
_STATED_HZ = re.compile(r"(\d+(?:[.,]\d+)?) ?([kmg]?)hz")
_PREFIXES = {"": 1.0, "k": 1e3, "m": 1e6, "g": 1e9}
_MOST_LEADING = 8
_LEAST_BARE_HZ = 1e5  # a smaller number with no unit may as well be MHz, or a bin's number


class Bins(NamedTuple):
    columns: list[int]  # in ascending frequency
    band: Band | None = None


class Axes(NamedTuple):
    """Of an array of numbers with no names."""

    bins: Bins
    stamps: int | None  # the column of times or counts
    labelled: bool  # whether the first row labels the bins


def find_axes(values: F64, skip_columns: int | None = None, title: str = "") -> Axes:
    labelled = _first_row_is_labels(values[:, skip_columns:])
    below, stop = values[labelled:], values.shape[1]
    start, stamped = leading_columns(below) if skip_columns is None else (skip_columns, False)
    stamps = 0 if stamped else None
    if (
        not stamped
        and len(below) > 8
        and stop > start + 2
        and _counts_up(below[:, -1], below[:, :-1])
    ):
        stamps = stop = stop - 1
    columns = [i for i in range(start, stop) if not (labelled and np.isnan(values[0, i]))]
    bins = _sorted_bins(columns, values[0, columns], None, title) if labelled else Bins(columns)
    return Axes(bins, stamps, labelled)


def runs_down_the_rows(column: F64) -> bool:
    """Whether a column is frequencies in Hz that rise, and then start over."""
    again = np.flatnonzero(column == column[0])
    if len(again) < 2 or again[1] < 3 or column[0] < _LEAST_BARE_HZ:
        return False
    sweep, following = column[: again[1]], column[again[1] : 2 * again[1]]
    return bool(np.mean(np.diff(sweep) > 0) > 0.9 and np.all(following == sweep[: len(following)]))


def numbered_bins(labels: dict[int, str], title: str) -> Bins | None:
    """The largest family of labels that differ only in a number: `ch0`, `2412 MHz`, `2.4e9`."""
    families: dict[str, dict[int, float]] = defaultdict(dict)
    for column, label in labels.items():
        if len(found := _NUMBER.findall(label)) == 1:
            families[_NUMBER.sub("", label)][column] = number(found[0].replace(",", "."), ".")
    pattern = max(families, key=lambda pattern: len(families[pattern]), default="")
    if len(family := families[pattern]) < 2:
        return None
    unit = _HZ.search(pattern)
    values = np.array(list(family.values()))
    return _sorted_bins(list(family), values, unit[1] if unit else None, title)


def _sorted_bins(columns: list[int], labels: F64, prefix: str | None, title: str) -> Bins:
    order = np.argsort(labels, kind="stable")
    columns, labels = [columns[i] for i in order], labels[order]
    if prefix is None:
        prefix = _implied_prefix(labels, title)
    steps = np.diff(labels)
    if prefix is None or not len(steps) or not np.all(steps > 0):
        return Bins(columns)
    scale = _PREFIXES[prefix]
    return Bins(columns, Band(labels * scale, float(np.median(steps)) * scale))


def _implied_prefix(labels: F64, title: str) -> str | None:
    """Bare labels are Hz if large, or in the unit of a title such as `Start: 900 MHz`."""
    if np.abs(labels).max() >= _LEAST_BARE_HZ:
        return ""
    stated = _STATED_HZ.findall(title.lower())
    return next((unit for hz, unit in stated if float(hz.replace(",", ".")) == labels[0] > 1), None)


def _first_row_is_labels(values: F64) -> bool:
    """Whether a row of bin numbers or frequencies heads the readings."""
    if len(values) < 2 or values.shape[1] < 2 or not np.any(values[0, 1:] >= 0):
        return False
    if values.shape[1] == 2:  # any two numbers are evenly spaced
        return bool(0 <= values[0, 0] < values[0, 1] and np.all(values[1:] < 0))
    corner = int(values.shape[1] > 3)  # it may stand over a column of times
    labels, below = values[0, corner:], values[1:, corner:]
    steps = np.diff(labels)
    if not np.all(np.abs(steps - steps[0]) < 0.02 * abs(steps[0])):
        return False
    unlike_readings = not np.any(below >= labels.max())
    return not np.array_equal(labels, below[0]) and (len(labels) > 5 or unlike_readings)


def leading_columns(values: F64) -> tuple[int, bool]:
    """How many unnamed columns come before the bins, and whether the first is a time or count."""
    most, skip = min(_MOST_LEADING, values.shape[1] - 1), 0
    while skip < most and _counts_up(values[:, skip], values[:, skip + 1 :]):
        skip += 1
    stamped = skip > 0
    # A tuning frequency is too large to be dB. Whole numbers after it, where the bins have
    # fractions, are the receiver's other reports.
    if skip < most and np.all(values[:, skip] > MAX_DB) and np.any(values[:, skip:] < 0):
        skip += 1
        if np.mean(values[:, skip:] % 1 > 0) > 0.5:
            while skip < most and np.all(values[:, skip] % 1 == 0):
                skip += 1
    return skip, stamped


def _counts_up(column: F64, others: F64) -> bool:
    steps = np.diff(column[np.isfinite(column)])
    if not len(steps) or (np.isin(column, (0, 1)).all() and not np.all(others < -1)):
        return False
    even = len(steps) > 1 and steps[0] > 0 and np.allclose(steps, steps[0], atol=0)
    if column[0] < 0 and not (even and len(steps) >= 8):
        return False  # a level in dB
    if len(steps) < 8:  # so few readings may rise by chance
        others = others[np.isfinite(others)]
        if np.all(others < 0):
            return bool(np.all(steps >= 0) and steps.any())
        unlike_readings = np.isin(others, (0, 1)).all() or column[0] > max(1, 1e3 * others.max())
        return bool(np.all(steps > 0) and (even or unlike_readings or len(steps) > 5))
    rises, falls = np.sum(steps > 0), np.sum(steps < 0)
    one_way = min(rises, falls) <= max(rises, falls) // 50
    return bool(one_way and (max(rises, falls) >= 8 or column[0] > 9e8))
