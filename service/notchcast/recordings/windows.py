"""Rows regrouped into windows of one size, so that no result depends on how a file was read."""

from collections.abc import Iterable, Iterator
from itertools import chain, pairwise

import numpy as np

from notchcast.errors import InputError
from notchcast.recordings.clock import Clock
from notchcast.recordings.reading import Reading, Rows
from notchcast.recordings.times import Timekeeper, Times
from notchcast_kernels.arrays import F64, I64

_MOST_ROWS, _FEWEST_ROWS, _MOST_CELLS = 1024, 4, 1 << 21


class Windows:
    """A file's rows with their pulse numbers. `first` can be looked at before the one pass."""

    def __init__(self, reading: Reading) -> None:
        size = min(_MOST_ROWS, max(_FEWEST_ROWS, _MOST_CELLS // (reading.bins or 1)))
        self._rest = _regroup(reading.rows, size)
        first = next(self._rest, None)
        if first is None:
            raise InputError(f"{reading.path}: no whole row of readings")
        self.first, self.reading = first, reading
        self.clock = Clock(reading, first.stamps)
        self.timekeeper = Timekeeper(reading.timing, first)

    def __iter__(self) -> Iterator[tuple[I64, Rows]]:
        for rows in chain([self.first], self._rest):
            yield self.clock.pulses(rows.stamps), rows

    def with_times(self) -> Iterator[tuple[I64, Rows, Times | None]]:
        """The times reach into the next window, since a decision is for a pulse ahead."""
        if not self.timekeeper.trusted:
            yield from ((pulses, rows, None) for pulses, rows in self)
            return
        timed = ((pulses, rows, self.timekeeper.follow(pulses, rows)) for pulses, rows in self)
        for (pulses, rows, times), after in pairwise(chain(timed, [None])):  # type: ignore[misc]
            yield pulses, rows, times.extended(after[2]) if after else times


def stack_bearings(parts: list[F64]) -> F64:
    """Join (rows, emitters, 3) arrays that differ in their number of emitters."""
    stacked = np.full((sum(map(len, parts)), max(part.shape[1] for part in parts), 3), np.nan)
    start = 0
    for part in parts:
        stacked[start : start + len(part), : part.shape[1]] = part
        start += len(part)
    return stacked


def _regroup(blocks: Iterable[Rows], size: int) -> Iterator[Rows]:
    waiting: list[Rows] = []
    count = 0
    for block in blocks:
        waiting.append(block)
        count += len(block.stamps)
        if count >= size:
            rows, whole = join_rows(waiting), count - count % size
            for start in range(0, whole, size):
                yield rows.part(slice(start, start + size))
            waiting, count = [rows.part(slice(whole, None))], count - whole
    if count:
        yield join_rows(waiting)


def join_rows(blocks: list[Rows]) -> Rows:
    stamps, power, bearings, times = zip(*blocks, strict=True)
    times_s = None if times[0] is None else np.concatenate(times)
    return Rows(
        np.concatenate(stamps), np.concatenate(power), stack_bearings(list(bearings)), times_s
    )
