"""When to search for timetables. The worker's time may come out of the pulses', so seldom."""

from notchcast.engine.pulse_log import PulseLog

_CHECK_PULSES = 256  # between looks at whether a search is due
_GROWTH = 0.25  # a search is due when its window has grown by this share
_USUAL_PULSES = 2048  # the memory of the usual error
_SETTLING_PULSES = 4096  # a rise in errors belongs to the last one, and an allowance lasts, so long
_ALLOWED_ERROR = 5e-4  # for each burst's start, where counting pulses leaves no more to gain
_BARREN_SEARCHES, _BARREN_PULSES = 8, 1024  # after so many found nothing, new counts wait so long


class Searches:
    """Ever more seldom, over the whole log, and likewise over the pulses since errors last rose."""

    def __init__(self, barren: int = 0) -> None:
        """For one count. `barren` searches in a row have left no timetable."""
        self.barren = barren
        self.check_at = _CHECK_PULSES // 4  # soon, for the phases of known emitters
        self._checked_at = self._changed_at = self._searched_at = self._whole_at = 0
        self._error = self._usual_error = self._unsearched_error = 0.0

    def due(self, log: PulseLog, error: float, timed: bool) -> int:
        """How many pulses to search, if any. `error` is the sum of squares so far."""
        pulse = log.written
        passed, added = pulse - self._checked_at, error - self._error
        self._watch_for_rise(pulse, passed, added / passed)
        self._checked_at, self.check_at, self._error = pulse, pulse + _CHECK_PULSES, error
        excused = not timed and pulse - self._whole_at < log.capacity
        allowed = _ALLOWED_ERROR * log.onset_rate(_CHECK_PULSES) if excused else 0.0
        self._unsearched_error = max(
            self._unsearched_error + added - allowed * passed, -allowed * _SETTLING_PULSES
        )
        if self._unsearched_error < 1.0 or not (pulses := self._grown(pulse, log.capacity)):
            return 0
        self._searched_at, self._unsearched_error = pulse, 0.0
        return pulses

    def _watch_for_rise(self, pulse: int, passed: int, recent: float) -> None:
        usual = self._usual_error
        sigma = ((usual + 2 / passed) / passed) ** 0.5
        if recent > 1.1 * usual + 4 * sigma and pulse - self._changed_at > _SETTLING_PULSES:
            self._changed_at = self._searched_at = self._checked_at
        self._usual_error += (recent - usual) * min(passed / min(pulse, _USUAL_PULSES), 1.0)

    def _grown(self, pulse: int, capacity: int) -> int:
        """The window that has grown enough since it was searched, if either has."""
        least = _BARREN_PULSES if self.barren >= _BARREN_SEARCHES else 0
        if pulse - self._whole_at >= max(_GROWTH * min(self._whole_at, capacity), least):
            self._whole_at = pulse
            return capacity
        is_due = pulse - self._searched_at >= _GROWTH * (self._searched_at - self._changed_at)
        return pulse - self._changed_at if self._changed_at and is_due else 0
