"""Puts the rows of a separate bearing log onto the pulses of a spectrum."""

from collections.abc import Iterator

import numpy as np

from notchcast.recordings.reading import Rows
from notchcast.recordings.windows import Windows, stack_bearings
from notchcast_kernels.arrays import F64, I64

_SAME_CLOCK_S = 900.0  # starts further apart than the smallest time zone are different clocks


class Alignment:
    """Each pulse takes the latest row of the log within half an interval of it."""

    def __init__(self, spectrum: Windows, log: Windows) -> None:
        self._spectrum, self._log = spectrum, log
        self._interval_s = spectrum.clock.interval_s if log.clock.interval_s else None
        self._shift = 0.0
        if not self._interval_s:
            how = "row by row, as the files do not both have times"
        else:
            starts = [
                self._places(file, np.zeros(1, int), file.first)[0] for file in (spectrum, log)
            ]
            how = "by time"
            if not abs(starts[0] - starts[1]) * self._interval_s < _SAME_CLOCK_S:
                self._shift = starts[0] - starts[1]
                how = "by the time since each file's start, as their clocks differ"
        log.reading.notes.append(f"Bearings are matched to the spectrum {how}.")
        self._rows = self._log_rows()
        self._next = next(self._rows, None)

    def take(self, pulses: I64, rows: Rows) -> tuple[F64, np.ndarray]:
        """The bearings of each of these pulses, and whether it has a row of the log."""
        none = np.empty((1, 0, 3))
        taken = [none] * len(pulses)
        for row, place in enumerate(self._places(self._spectrum, pulses, rows).tolist()):
            while self._next and self._next[0] < place + 0.5:
                if self._next[0] >= place - 0.5:
                    taken[row] = self._next[1]
                self._next = next(self._rows, None)
        return stack_bearings(taken), np.array([bearings is not none for bearings in taken])

    def _log_rows(self) -> Iterator[tuple[float, F64]]:
        for pulses, rows in self._log:
            places = self._places(self._log, pulses, rows) + self._shift
            for row in np.flatnonzero(~np.isnan(places)):
                yield places[row], rows.bearings[row : row + 1]

    def _places(self, file: Windows, pulses: I64, rows: Rows) -> F64:
        """Times, counted in intervals of the spectrum."""
        if not self._interval_s:
            return pulses.astype(float)
        stamps = rows.stamps
        if not np.diff(file.first.stamps).all():  # a clock too coarse to tell rows apart
            stamps = file.first.stamps[0] + pulses * file.clock.step
        return stamps * ((file.reading.timing.unit_s or 0) / self._interval_s)
