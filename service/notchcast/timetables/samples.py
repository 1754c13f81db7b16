"""What was sensed, and when."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from notchcast_kernels.arrays import F64, I8, U64
from notchcast_kernels.timetables.records import WORD_CHANNELS

_LONGEST_PAUSES = 8  # times the pulses' own span; more would leave a grid too coarse for them


def median(values: F64) -> float:
    """Several times faster than NumPy's, on the short arrays that a search has many of."""
    ordered = np.sort(values, axis=None)
    return float(ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2


@dataclass(frozen=True)
class Samples:
    times: F64  # (N,) rising
    cells: I8  # (M, N): 1 busy, −1 idle, 0 if not sensed or already explained

    @classmethod
    def from_log(cls, rows: U64, channels: int) -> Self:
        cells = np.empty((channels, len(rows)), np.int8)
        for first in range(0, channels, WORD_CHANNELS):
            words = np.ascontiguousarray(rows[:, 1 + first // WORD_CHANNELS])
            octets = np.ascontiguousarray(words.view(np.int8).reshape(-1, 8).T)
            for bit in range(min(WORD_CHANNELS, channels - first)):
                busy, idle = octets[bit // 8], octets[(WORD_CHANNELS + bit) // 8]
                cells[first + bit] = (busy >> bit % 8 & 1) - (idle >> bit % 8 & 1)
        return cls(rows[:, 0].copy().view(np.float64), cells)

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, pulses: slice) -> "Samples":
        return Samples(self.times[pulses], self.cells[:, pulses])

    @property
    def span(self) -> float:
        return float(self.times[-1] - self.times[0])

    @cached_property
    def interval(self) -> float:
        """The usual one."""
        return median(np.diff(self.times[-512:]))

    @property
    def is_even(self) -> bool:
        """Whether the pulses keep to one interval, though some may be missing."""
        steps = np.diff(self.times) / self.interval
        return bool(np.abs(steps - steps.round()).max() <= 0.01)

    def latest(self, pulses: int, span: float = 0.0) -> "Samples":
        """At least so many pulses, and so long a time, if there are."""
        since = int(np.searchsorted(self.times, self.times[-1] - span))
        return self[max(min(len(self) - pulses, since - 1), 0) :]

    def without_long_pause(self) -> "Samples":
        reach = _LONGEST_PAUSES * len(self) * self.interval
        return self[int(np.searchsorted(self.times, self.times[-1] - reach)) :]

    def thinned(self, most_cells: int) -> "Samples":
        return self[:: -(-self.cells.size // most_cells)]

    def busy_rates(self) -> F64:
        sensed = np.array([np.count_nonzero(row) for row in self.cells])
        return (0.5 * (sensed + self.cells.sum(axis=1, dtype=np.int32)) + 0.1) / (sensed + 1)

    def fold(self, period: float, origin: float) -> "Fold":
        cycles = (self.times - origin) / period
        phases = (cycles - np.floor(cycles)) * period
        order = np.argsort(phases)
        cells = self.cells.take(order, axis=1)
        return Fold(period, origin, order, phases[order], self.times[order] - origin, cells)


@dataclass(frozen=True)
class Fold:
    """Samples in the order of their phase."""

    period: float
    origin: float
    order: np.ndarray
    phases: F64
    ages: F64  # times from the origin
    cells: I8

    def phase_at(self, ranks: np.ndarray) -> F64:
        """Ranks may run on into the next period, or back into the last."""
        laps, within = np.divmod(ranks, len(self.phases))
        return self.phases[within] + laps * self.period

    def rank_at(self, phases: F64) -> np.ndarray:
        laps, within = np.divmod(phases, self.period)
        return np.searchsorted(self.phases, within) + laps.astype(int) * len(self.phases)

    def covered(self, channels: np.ndarray, starts: F64, ends: F64) -> np.ndarray:
        """Which cells lie in any of these stretches of phase."""
        count, inside = len(self.phases), np.zeros(self.cells.shape, bool)
        firsts, stops = self.rank_at(starts), self.rank_at(ends)
        firsts, stops = firsts % count, firsts % count + np.maximum(stops - firsts, 0)
        for row, first, stop in np.column_stack((channels, firsts, stops)).tolist():
            inside[row, first:stop] = True
            if stop > count:
                inside[row, : stop - count] = True
        return inside

    def in_time_order(self, folded: np.ndarray) -> np.ndarray:
        ranks = np.empty_like(self.order)
        ranks[self.order] = np.arange(len(ranks))
        return folded.take(ranks, axis=-1)
