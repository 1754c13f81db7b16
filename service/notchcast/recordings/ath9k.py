"""athspectralscan's dump: the card's time in µs, MHz, noise, RSSI, then dBm for each subcarrier.

Newer versions put the host's time in front. It stamps a whole buffer, so the card's time is used.
"""

from collections.abc import Iterator

import numpy as np

from notchcast.recordings.reading import Band, Hints, Reading, Rows, Timing
from notchcast.recordings.units import NAMES, from_db
from notchcast.tables import Table
from notchcast.tables.cells import is_number, number

_BINS, _BIN_HZ = (56, 128), 312_500.0  # of a 20 MHz and a 40 MHz channel
_REPORTS = 4
_MOST_HOST_COLUMNS = 2  # a date and a time


def recognises(table: Table, hints: Hints) -> bool:
    first = _first_column(table)
    if first is None or table.header or hints.skip_columns not in (None, first + _REPORTS):
        return False
    cells = table.head.rows[0][first : first + _REPORTS]
    if len(cells) < _REPORTS or not all(map(is_number, cells)):
        return False
    _, center_mhz, noise_dbm, _ = (number(cell, table.layout.decimal or ".") for cell in cells)
    return 2300 < center_mhz < 6200 and noise_dbm < 0


def read(table: Table) -> Reading:
    first = _first_column(table) or 0
    bins = range(first + _REPORTS, table.width)
    center_mhz = table.head.numbers([first + 1])[0, 0]

    def rows() -> Iterator[Rows]:
        for block in table.blocks():
            times_us, tuned_mhz = block.numbers([first, first + 1]).T
            for row in np.flatnonzero(tuned_mhz != center_mhz):
                cause = f"the receiver moves from {center_mhz:g} to {tuned_mhz[row]:g} MHz"
                raise block.error(row, f"{cause}; keep the rows of one channel")
            power = from_db(block.numbers(bins), block.error)
            yield Rows(times_us, power, np.empty((len(block), 0, 3)))

    offsets_hz = (np.arange(len(bins)) - (len(bins) - 1) / 2) * _BIN_HZ
    return Reading(
        table.path,
        "ath9k spectral scan",
        rows(),
        lambda: table.progress,
        Timing(1e-6, counts=False),
        table.notes,
        bins=len(bins),
        band=Band(center_mhz * 1e6 + offsets_hz, _BIN_HZ),
        units=NAMES["db"],
    )


def _first_column(table: Table) -> int | None:
    """That of the card's time."""
    firsts = (table.width - bins - _REPORTS for bins in _BINS)
    return next((first for first in firsts if 0 <= first <= _MOST_HOST_COLUMNS), None)
