"""What the reader of any format hands over."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from notchcast_kernels.arrays import F64, I64

Units = Literal["db", "linear", "bits"]
BLOCK_CELLS = 1 << 18  # read at a time
_WIDEST_STEP_BINS = 2.1  # within a range: rounded labels may lie two steps apart
DEFAULT_CHANNELS = 16


@dataclass(frozen=True)
class Hints:
    """What a file may not say about itself. None leaves it to be worked out."""

    channels: int | None = None
    units: Units | None = None
    threshold_db: float | None = None
    skip_columns: int | None = None
    slots_per_row: float | None = None
    pulse_samples: int | None = None
    datatype: str | None = None
    sample_rate_hz: float | None = None
    center_hz: float | None = None
    recording: str | None = None  # which of an archive's


class Rows(NamedTuple):
    """Consecutive rows of a file. NaN is no reading."""

    stamps: F64  # (rows,)
    power: F64  # (rows, bins): linear power, or 0 and 1
    bearings: F64  # (rows, emitters, 3): degrees, their sigma, linear power
    times_s: F64 | None = None  # (rows,), where the stamps are a counter

    def part(self, index: slice | I64) -> "Rows":
        times_s = None if self.times_s is None else self.times_s[index]
        return Rows(self.stamps[index], self.power[index], self.bearings[index], times_s)


class Timing(NamedTuple):
    """What the stamps mean."""

    unit_s: float | None = None
    counts: bool = True  # whole steps of a counter, rather than readings of a clock
    late: float = 0.0  # the most by which the format may stamp a row late, in the stamps' unit


class Band(NamedTuple):
    centers_hz: F64  # of the bins, ascending
    bin_hz: float

    @property
    def edges_hz(self) -> tuple[float, float]:
        half = self.bin_hz / 2
        return float(self.centers_hz[0] - half), float(self.centers_hz[-1] + half)

    @property
    def ranges_hz(self) -> list[tuple[float, float]]:
        """The edges of each stretch that was scanned."""
        parts = np.split(self.centers_hz, np.flatnonzero(self._gaps_hz()))
        return [Band(part, self.bin_hz).edges_hz for part in parts]

    def without_gaps(self) -> "Band":
        """Its ranges side by side, so that no sub-channel is spent on what lies between them."""
        return Band(self.centers_hz - np.cumsum(self._gaps_hz()), self.bin_hz)

    def _gaps_hz(self) -> F64:
        steps = np.diff(self.centers_hz, prepend=self.centers_hz[0])
        return np.where(steps > _WIDEST_STEP_BINS * self.bin_hz, steps - self.bin_hz, 0)


@dataclass
class Reading:
    path: Path
    format: str
    rows: Iterator[Rows]
    progress: Callable[[], float]
    timing: Timing
    notes: list[str] = field(default_factory=list)  # grows as the rows are read
    bins: int = 0
    band: Band | None = None
    units: str | None = None  # as stored
    threshold_db: float | None = None  # if the format has one
    rounding_power: float = 0.0  # summed over bins, the most that the format itself may add
    leakage: float = 0.0  # likewise, as a share of each row's power
    has_bearings: bool = False
    pulse_samples: int | None = None
