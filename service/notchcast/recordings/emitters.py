"""Which rows of a bearing log are several emitters on one pulse."""

import re
from collections.abc import Iterator

import numpy as np

from notchcast.recordings.clock import StampColumns
from notchcast.recordings.reading import Rows, Timing
from notchcast.recordings.windows import join_rows
from notchcast.tables import Block, Table
from notchcast_kernels.arrays import F64, I64
from notchcast_protocol.limits import MAX_BEARINGS

_WHO = "emitter|track|source|station|sensor|receiver|anchor|tag|beacon|device|node|target|vfo"
_NAME = re.compile(rf"id|({_WHO})[ _]?(id|no|nr|name)?")
_SAME_ROUND = 0.6  # of an emitter's interval: two that take even turns are half of it apart
_SAME_TIME = 0.05  # of the longer steps: what it takes to write a row, not to measure again


class Emitters:
    """A pulse ends when an emitter's name comes round again, or when time moves on."""

    def __init__(self, table: Table, stamps: StampColumns) -> None:
        head = table.head
        named = [i for i, name in enumerate(table.names) if _NAME.fullmatch(name)]
        most = min(len(head) - 1, MAX_BEARINGS)  # a column with more values numbers the rows
        self._columns = [i for i in named if len(set(head.text(i))) <= most]
        times = stamps.read(head, 0)
        # A clock that shows only whole seconds cannot say that two rows are simultaneous.
        self._coarse = stamps.timing == Timing(1.0, False) and not np.any(times % 1 > 0)
        if self._columns:
            self._within = _SAME_ROUND * _interval(times, self._names(head))
        elif self._coarse:
            self._within = -1.0
        else:
            steps = np.diff(times[np.isfinite(times)])
            longer = np.percentile(steps, 90, method="higher") if len(steps) else 0
            self._within = 0.0 if stamps.timing.counts else max(0.0, _SAME_TIME * float(longer))
        self._stamp, self._seen = np.nan, set[tuple[str, ...]]()

    def join(self, blocks: Iterator[tuple[Block, Rows]]) -> Iterator[Rows]:
        """One row for each pulse, with the time of its first."""
        held = None  # the last pulse's rows, which the next block may continue
        for block, rows in blocks:
            starts = np.flatnonzero(self._starts_pulse(block, rows.stamps))
            if held is not None:
                starts = np.append(0, starts + len(held.stamps))
                rows = join_rows([held, rows])
            sizes = np.diff(starts, append=len(rows.stamps))
            for pulse in np.flatnonzero(sizes * rows.bearings.shape[1] > MAX_BEARINGS):
                last = starts[pulse] + sizes[pulse] - 1 - (len(rows.stamps) - len(block))
                raise block.error(last, f"over {MAX_BEARINGS} bearings share this row's time")
            held = rows.part(slice(starts[-1], None))
            if len(starts) > 1:
                yield _side_by_side(rows, starts[:-1], sizes[:-1])
        if held is not None:
            yield _side_by_side(held, np.array([0]), np.array([len(held.stamps)]))

    def _names(self, block: Block) -> list[tuple[str, ...]]:
        return list(zip(*map(block.text, self._columns), strict=True))

    def _starts_pulse(self, block: Block, stamps: F64) -> np.ndarray:
        steps = np.abs(np.diff(stamps, prepend=self._stamp))
        starts, self._stamp = ~(steps <= self._within), stamps[-1]
        for row, name in enumerate(self._names(block)):
            if starts[row] or (name in self._seen and (steps[row] or self._coarse)):
                starts[row], self._seen = True, set()
            self._seen.add(name)
        return starts


def _interval(times: F64, names: list[tuple[str, ...]]) -> float:
    """The usual time from one row of an emitter to its next."""
    latest: dict[tuple[str, ...], float] = {}
    steps = []
    for name, time in zip(names, times.tolist(), strict=True):
        if time > latest.get(name, np.inf):
            steps.append(time - latest[name])
        latest[name] = time
    return float(np.median(steps or [0]))


def _side_by_side(rows: Rows, starts: I64, sizes: I64) -> Rows:
    places = np.arange(sizes.max())
    bearings = rows.bearings.take(starts[:, None] + places, axis=0, mode="clip")
    bearings[places >= sizes[:, None]] = np.nan
    return rows.part(starts)._replace(bearings=bearings.reshape(len(starts), -1, 3))
