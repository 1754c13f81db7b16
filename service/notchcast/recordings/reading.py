"""What the reader of any format hands over."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, NamedTuple

from notchcast.errors import InputError
from notchcast.tables import open_source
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


def scratch_folder(files: ExitStack) -> Path:
    return Path(files.enter_context(TemporaryDirectory(prefix="notchcast-")))


def unpack(path: Path, target: Path) -> Path:
    """Make the plain bytes of `path` available at `target`, for a reader that must seek."""
    with open_source(path) as source:
        if not source.packed:
            target.symlink_to(path.absolute())
            return target
        with target.open("xb") as plain:
            try:
                shutil.copyfileobj(source.stream, plain)
            except EOFError:
                raise InputError(f"{path}: the gzip data is cut short") from None
    return target
