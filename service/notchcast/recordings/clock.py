"""From a file's times or counters to pulse numbers."""

import re
from typing import NamedTuple

import numpy as np

from notchcast.errors import InputError
from notchcast.recordings.reading import Reading, Timing
from notchcast.tables import Block, Table
from notchcast_kernels.arrays import F64, I64

# In order of trust: a sender's counter shows losses exactly, and a row number hides them.
_SENT = r"(pulse|seq|sequence|sf|superframe|frame|sweep|scan)([ _]?(no|nr|num|number|id|index))?"
_TIME = r"(unix|epoch|elapsed|utc|gps|rel)?[ _]?(t|ts|tsf|time|date ?_?time|time ?_?stamp|)"
_TIME_UNIT = r"[ _/]*(?P<unit>[mµun]?s|sec|secs|seconds|min)?"
_ROW = r"(sample|row|time)?[ _]?(index|idx|n|i|k|no|nr|#|step|sample|row|unnamed: 0)"
_NAMES = [re.compile(pattern) for pattern in (_SENT, _TIME + _TIME_UNIT, _ROW)]
_UNIT_S = {"ms": 1e-3, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ns": 1e-9, "min": 60.0}
_DAY_S = 86400.0
_LONGEST_GAP = 2**32


class StampColumns(NamedTuple):
    """Where a table keeps its times: no column, one, or a date and a time."""

    columns: tuple[int, ...] = ()
    timing: Timing = Timing()
    clock: "StampColumns | None" = None  # where the stamps are a counter, the times beside it

    def read(self, block: Block, rows_before: int) -> F64:
        if self.columns:
            return block.seconds(*self.columns)
        return np.arange(rows_before, rows_before + len(block), dtype=float)

    def times_s(self, block: Block) -> F64 | None:
        if self.clock and self.clock.timing.unit_s:
            return self.clock.read(block, 0) * self.clock.timing.unit_s
        return None


def named_stamps(table: Table) -> list[list[int]]:
    """The columns named as a sender's counter, as a time, and as a row number."""
    lettered = sum(len(name) == 1 and name.isalpha() for name in table.names) > 5  # a, b, c, ...
    names = {i: name for i, name in enumerate(table.names) if len(name) > lettered}
    return [[i for i, name in names.items() if pattern.fullmatch(name)] for pattern in _NAMES]


def find_stamps(table: Table) -> StampColumns:
    """The column of times or counts that the header names, or that holds dates."""
    head = table.head
    sent, timed, numbered = named_stamps(table)
    columns = range(table.width)
    dated = list(filter(head.is_time, sorted({*columns[:8], *columns[-8:], *timed})))
    times = StampColumns()
    if dated:
        pair = len(dated) > 1 and ":" not in head.text(dated[0])[0]
        times = StampColumns(tuple(dated[: 1 + pair]), Timing(1.0, counts=False))
    elif timed:
        named = _NAMES[1].fullmatch(table.names[timed[0]])
        unit = table.units[timed[0]] or (named and named["unit"])
        timing = guess_timing(head.numbers(timed[:1])[:, 0])
        times = StampColumns((timed[0],), Timing(_UNIT_S.get(unit, 1.0), False) if unit else timing)
    if not sent:
        return times if times.columns else StampColumns(tuple(numbered[:1]))
    counts, clock = (np.diff(each.read(head, 0)) for each in (StampColumns((sent[0],)), times))
    onward = (counts >= 0) & (clock >= 0)
    whole = _whole_batches(clock[onward])
    count, span = counts[onward][whole].sum(), clock[onward][whole].sum()
    unit_s = span * (times.timing.unit_s or 0) / count if count else 0
    return StampColumns((sent[0],), Timing(float(unit_s) if unit_s > 0 else None), times)


def guess_timing(stamps: F64) -> Timing:
    """Unix time shows its unit by its size, and fractions are seconds. Otherwise it is unknown."""
    stamps = stamps[np.isfinite(stamps)]
    for unit_s in (1.0, 1e-3, 1e-6, 1e-9):
        if len(stamps) and 9e8 < stamps[0] * unit_s < 4e9:
            return Timing(unit_s, counts=False)
    if np.any(stamps % 1):
        seconds = np.diff(stamps) * _DAY_S
        whole = np.all(np.abs(seconds - seconds.round()) < 0.01)
        if len(seconds) and 3e4 < stamps[0] < 6e4 and whole and 0.5 < np.median(seconds) < 200:
            return Timing(_DAY_S, counts=False)  # a spreadsheet's days since 1900
        return Timing(1.0, counts=False)
    return Timing(counts=bool(np.any(np.diff(stamps) == 1)))


def _ticks(steps: F64) -> I64:
    """The steps at which the clock moves on. Rows stamped as one batch lie much closer."""
    return np.flatnonzero(steps > 0.1 * np.percentile(steps, 99, method="lower"))


def _whole_batches(steps: F64) -> slice:
    """The first and last batches are partial, and would bias a rate."""
    ticks = _ticks(steps) if len(steps) else steps
    return slice(ticks[0] + 1, ticks[-1] + 1) if 2 < len(ticks) < 0.7 * len(steps) else slice(None)


class Clock:
    """Numbers rows as pulses at a uniform interval, so that a gap in the stamps is lost pulses."""

    def __init__(self, reading: Reading, first_stamps: F64) -> None:
        self.lost = self.set_back = 0
        self._stamp, self._pulse = np.nan, -1
        steps = np.diff(first_stamps)
        if np.sum(steps < 0) > max(1, int(np.sum(steps > 0))):
            raise InputError(f"{reading.path}: time runs backwards; sort the rows oldest first")
        timing, steps = reading.timing, steps[steps >= 0]
        self.step, self._longest = np.nan, np.inf  # the usual step, and the longest without a loss
        self._tick = np.nan  # the usual step from one batch of rows to the next
        if steps.any() and timing.counts:
            self.step = float(np.gcd.reduce(steps.clip(max=2**53).astype(np.int64)) or 1)
            self._longest = self._tick = self.step
        elif steps.any():
            low, usual, high = np.percentile(steps, [25, 50, 75], method="lower")
            # A clock that shows whole seconds, or the same time twice, is only that precise.
            tick = 0.0 if steps.all() else np.percentile(steps[steps > 0], 25, method="lower")
            if timing.unit_s == 1 and first_stamps[0] > 1e4 and not np.any(steps % 1):
                tick = max(tick, 1.0)
            doubt = 1.01 * max(tick, high - low, timing.late)
            self._longest = max(1.5 * max(usual, tick), usual + doubt)
            steps = steps[steps <= self._longest]
            self.step = float(steps[_whole_batches(steps)].mean())
            self._tick = float(steps[_ticks(steps)].mean())
        known = timing.unit_s and self.step > 0
        self.interval_s = self.step * timing.unit_s if timing.unit_s and known else None

    def pulses(self, stamps: F64) -> I64:
        steps = np.diff(stamps, prepend=self._stamp)
        elapsed = np.ones(len(stamps), np.int64)
        gaps = steps > self._longest
        elapsed[gaps] += (
            np.rint((steps[gaps] - self._tick) / self.step).clip(0, _LONGEST_GAP).astype(int)
        )
        pulses = self._pulse + np.cumsum(elapsed)
        self.lost += int(elapsed.sum()) - len(stamps)
        self.set_back += int(np.sum(steps < 0))
        self._stamp, self._pulse = stamps[-1], int(pulses[-1])
        return pulses
