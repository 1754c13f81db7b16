"""Tables whose columns are successive time slots of one channel, a row for each frame."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from notchcast.errors import InputError
from notchcast.recordings.clock import Clock
from notchcast.recordings.reading import Reading, Rows, Timing
from notchcast.tables import Table
from notchcast.tables.cells import is_number, number

# The InSecTT TDMA interference data set (Silicon Austria Labs and JKU Linz).
_INSECTT_SLOT_S, _INSECTT_FRAME_S, _INSECTT_BUSY_DBM = 0.9e-3, 0.1, -90.0


def is_insectt(table: Table) -> bool:
    labels = [number(name, ".") for name in table.names if is_number(name)]
    return table.names[:1] == ("sf",) and labels == list(range(100))


def as_insectt(reading: Reading) -> Reading:
    reading.notes.append(
        "The header SF,0,…,99 is the InSecTT layout: one channel, in 100 slots of 0.9 ms in each "
        "100 ms superframe. If the columns are frequencies, rename SF."
    )
    return replace(
        as_one_channel(reading, _INSECTT_FRAME_S / _INSECTT_SLOT_S, _INSECTT_SLOT_S),
        format="InSecTT time slots",
        timing=Timing(_INSECTT_SLOT_S),
        threshold_db=_INSECTT_BUSY_DBM,
    )


def as_one_channel(reading: Reading, slots_per_row: float, slot_s: float | None = None) -> Reading:
    """A frame lasts `slots_per_row` slots; those past the last column were not observed."""
    if slots_per_row < reading.bins:
        raise InputError(f"{reading.path}: --slots-per-row is less than its {reading.bins} columns")
    rows = _rows(reading, slots_per_row, slot_s)
    return replace(
        reading,
        format="time slots",
        rows=rows,
        timing=Timing(),
        bins=1,
        band=None,
        has_bearings=False,
    )


def _rows(frames: Reading, slots_per_row: float, slot_s: float | None) -> Iterator[Rows]:
    clock = None
    for rows in frames.rows:
        clock = clock or Clock(frames, rows.stamps)
        slot_s = slot_s or (clock.interval_s and clock.interval_s / slots_per_row)
        starts = clock.pulses(rows.stamps)[:, None] * slots_per_row  # need not be whole slots
        slots = (np.floor(starts + 0.5) + np.arange(frames.bins, dtype=float)).ravel()
        times_s = slot_s * (starts + np.arange(frames.bins)).ravel() if slot_s else None
        yield Rows(slots, rows.power.reshape(-1, 1), np.empty((len(slots), 0, 3)), times_s)
