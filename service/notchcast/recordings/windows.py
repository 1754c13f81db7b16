"""Rows regrouped into windows of one size, so that no result depends on how a file was read."""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from notchcast.errors import InputError
from notchcast.recordings.clock import Clock
from notchcast.recordings.reading import Reading, Rows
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

    def __iter__(self) -> Iterator[tuple[I64, Rows]]:
        for rows in chain([self.first], self._rest):
            yield self.clock.pulses(rows.stamps), rows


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
            rows, whole = _join(waiting), count - count % size
            for start in range(0, whole, size):
                yield Rows(*(part[start : start + size] for part in rows))
            waiting, count = [Rows(*(part[whole:] for part in rows))], count - whole
    if count:
        yield _join(waiting)


def _join(blocks: list[Rows]) -> Rows:
    stamps, power, bearings = zip(*blocks, strict=True)
    return Rows(np.concatenate(stamps), np.concatenate(power), stack_bearings(list(bearings)))
