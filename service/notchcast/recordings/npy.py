"""A waterfall saved by NumPy."""

from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from tokenize import TokenError

import numpy as np

from notchcast.errors import InputError
from notchcast.recordings import slots
from notchcast.recordings.clock import guess_timing
from notchcast.recordings.columns import leading_columns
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
    size, done, notes = max(16, BLOCK_CELLS // width), 0, list[str]()

    def block(start: int) -> F64:
        # Mapped anew each time, so that the pages already read are given back.
        values = (
            np.load(plain, mmap_mode="r")[start : start + size].astype(float).reshape(-1, width)
        )
        return np.where(np.isfinite(values), values, np.nan)

    head = block(0)
    skip, stamped = (hints.skip_columns or 0, False)
    if hints.skip_columns is None:
        skip, stamped = leading_columns(head)
    if skip >= width:
        raise InputError(f"{path}: --skip-columns leaves none of its {width} columns")
    if skip:
        notes.append(f"The bins start at column {skip + 1}.")
    units = hints.units or guess_units(head[:, skip:], notes)

    def error(row: int, cause: str) -> InputError:
        return InputError(f"{path}, row {done + row} (from 0): {cause}")

    def rows() -> Iterator[Rows]:
        nonlocal done
        while done < count:
            values = block(done)
            stamps = values[:, 0] if stamped else np.arange(len(values), dtype=float) + done
            power = to_power(values[:, skip:], units, error)
            done += len(values)
            yield Rows(stamps, power, np.empty((len(values), 0, 3)))

    timing = guess_timing(head[:, 0]) if stamped else Timing()
    reading = Reading(
        path,
        "NumPy waterfall",
        rows(),
        lambda: done / count,
        timing,
        notes,
        bins=width - skip,
        units=NAMES[units],
    )
    return slots.as_one_channel(reading, hints.slots_per_row) if hints.slots_per_row else reading


def _shape(path: Path, plain: Path) -> tuple[int, int]:
    try:
        array = np.load(plain, mmap_mode="r")
    except (ValueError, EOFError, SyntaxError, TokenError) as error:
        raise InputError(f"{path}: cut short, or not an array of numbers ({error})") from None
    if array.dtype.kind not in "biuf":
        raise InputError(f"{path}: holds {array.dtype}; save real powers, or IQ samples as SigMF")
    if array.ndim not in (1, 2) or not array.size:
        raise InputError(f"{path}: its shape is {array.shape}; a waterfall's is (times, bins)")
    return len(array), array.size // len(array)
