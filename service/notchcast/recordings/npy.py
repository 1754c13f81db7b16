"""A waterfall saved by NumPy."""

from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from tokenize import TokenError

import numpy as np

from notchcast.errors import InputError
from notchcast.recordings import slots
from notchcast.recordings.clock import guess_timing
from notchcast.recordings.columns import find_axes
from notchcast.recordings.reading import BLOCK_CELLS, Hints, Reading, Rows, Timing
from notchcast.recordings.units import NAMES, guess_units, to_power
from notchcast.tables.source import open_source, scratch_folder, unpack
from notchcast_kernels.arrays import F64


def recognises(path: Path) -> bool:
    if path.is_file():  # a look into a pipe would use up its first bytes
        with open_source(path) as source, suppress(EOFError):
            return source.stream.read(6) == np.lib.format.MAGIC_PREFIX
    return False


def read(path: Path, hints: Hints, files: ExitStack) -> Reading:
    plain = unpack(path, scratch_folder(files) / "waterfall.npy")
    count, width = _shape(path, plain)
    size, notes = max(16, BLOCK_CELLS // width), list[str]()

    def block(start: int) -> F64:
        # Mapped anew each time, so that the pages already read are given back.
        values = (
            np.load(plain, mmap_mode="r")[start : start + size].astype(float).reshape(-1, width)
        )
        return np.where(np.isfinite(values), values, np.nan)

    head = block(0)
    if (hints.skip_columns or 0) >= width:
        raise InputError(f"{path}: --skip-columns leaves none of its {width} columns")
    bins, timed_by, labelled = find_axes(head, hints.skip_columns)
    head, done = head[labelled:], int(labelled)
    if labelled:
        notes.append("The first row labels the bins.")
    if len(bins.columns) < width:
        notes.append(f"The bins are columns {min(bins.columns) + 1} to {max(bins.columns) + 1}.")
    units = hints.units or guess_units(head[:, bins.columns], notes)

    def error(row: int, cause: str) -> InputError:
        return InputError(f"{path}, row {done + row} (from 0): {cause}")

    def rows() -> Iterator[Rows]:
        nonlocal done
        while done < count:
            values = block(done)
            numbers = np.arange(len(values), dtype=float) + done
            stamps = numbers if timed_by is None else values[:, timed_by]
            power = to_power(values.take(bins.columns, axis=1), units, error)
            done += len(values)
            yield Rows(stamps, power, np.empty((len(values), 0, 3)))

    timing = Timing() if timed_by is None else guess_timing(head[:, timed_by])
    reading = Reading(
        path,
        "NumPy waterfall",
        rows(),
        lambda: done / count,
        timing,
        notes,
        bins=len(bins.columns),
        band=bins.band,
        units=NAMES[units],
    )
    return slots.as_one_channel(reading, hints.slots_per_row) if hints.slots_per_row else reading


def _shape(path: Path, plain: Path) -> tuple[int, int]:
    try:
        array = np.load(plain, mmap_mode="r")
    except (ValueError, EOFError, SyntaxError, TokenError) as error:
        raise InputError(f"{path}: cut short, or not an array of numbers ({error})") from None
    if array.dtype.kind not in "biuf":
        raise InputError(
            f"{path}: holds {array.dtype}; save real powers, or IQ samples as SigMF or raw"
        )
    if array.ndim not in (1, 2) or not array.size:
        raise InputError(f"{path}: its shape is {array.shape}; a waterfall's is (times, bins)")
    return len(array), array.size // len(array)
