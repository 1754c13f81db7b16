"""What the reader of any format hands over."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from notchcast_kernels.arrays import F64

Units = Literal["db", "linear", "bits"]
BLOCK_CELLS = 1 << 18  # read at a time


@dataclass(frozen=True)
class Hints:
    """What a file may not say about itself. None leaves it to be worked out."""

    channels: int | None = None
    units: Units | None = None
    threshold_db: float | None = None
    skip_columns: int | None = None
    slots_per_row: float | None = None
    pulse_samples: int = 1024


class Rows(NamedTuple):
    """Consecutive rows of a file. NaN is no reading."""

    stamps: F64  # (rows,)
    power: F64  # (rows, bins): linear power, or 0 and 1
    bearings: F64  # (rows, emitters, 3): degrees, their sigma, linear power


class Timing(NamedTuple):
    """What the stamps mean."""

    unit_s: float | None = None
    counts: bool = True  # whole steps of a counter, rather than readings of a clock


class Band(NamedTuple):
    centers_hz: F64  # of the bins, ascending
    bin_hz: float

    @property
    def edges_hz(self) -> tuple[float, float]:
        half = self.bin_hz / 2
        return float(self.centers_hz[0] - half), float(self.centers_hz[-1] + half)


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
    artefact_power: float = 0.0  # summed over bins, the most that the format itself may add
    has_bearings: bool = False
