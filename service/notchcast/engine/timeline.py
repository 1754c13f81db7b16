"""Where an observation falls in the controller's count of pulses. Only this judges order."""

from dataclasses import dataclass, field

from notchcast.engine.timing import Clock
from notchcast_protocol.limits import pulses_between

UNKNOWN = 0  # the elapsed pulses, when the count starts again

_REORDER_PULSES = 64  # further behind than this is a new count, not a late message
_LATE_IN_A_ROW = 2  # and so is a longer rising series of late pulses
_LONGEST_GAP = 2**62  # the kernels count in int64


@dataclass(slots=True)
class Timeline:
    pulse: int | None = None
    run: int | None = None
    late_pulse: int = 0
    late_count: int = 0
    clock: Clock = field(default_factory=Clock)

    def elapsed(self, pulse: int, run: int | None, time_ns: int | None = None) -> int | None:
        """Pulses since the last one accepted: UNKNOWN in a new count, None if this one is late.

        A time that repeats or goes back counts as a pulse number that does.
        """
        if self.pulse is None or run != self.run:
            return UNKNOWN
        if (ahead := pulse - self.pulse) != 1:  # the usual case is spared two calls
            ahead = min(pulses_between(self.pulse, pulse), _LONGEST_GAP)
        if ahead <= 0:
            far_back = ahead < -_REORDER_PULSES
        elif time_ns is None or self.clock.time_ns is None or time_ns > self.clock.time_ns:
            return ahead
        else:
            back_s = 1e-9 * (self.clock.time_ns - time_ns)
            far_back = back_s > _REORDER_PULSES * self.clock.interval_s
        return UNKNOWN if far_back or self._count_late(pulse) > _LATE_IN_A_ROW else None

    def accept(self, pulse: int, run: int | None) -> None:
        self.pulse, self.run, self.late_count = pulse, run, 0

    def is_late(self, pulse: int, run: int | None) -> bool:
        """Whether this is a duplicate, or was overtaken."""
        if self.pulse is None or run != self.run:
            return False
        return 0 <= pulses_between(pulse, self.pulse) <= _REORDER_PULSES

    def is_near(self, pulse: int, run: int | None) -> bool:
        """Whether this can only be of the same count."""
        apart = 0 if self.pulse is None else abs(pulses_between(self.pulse, pulse))
        return run == self.run and apart <= _REORDER_PULSES

    def follows_on(self, pulse: int) -> bool:
        return self.pulse is not None and 0 < pulses_between(self.pulse, pulse) <= _REORDER_PULSES

    def has_passed(self, pulse: int) -> bool:
        return self.pulse is not None and pulses_between(self.pulse, pulse) <= 0

    def reaches(self, target: int, pulse: int) -> bool:
        """One absurd `pulse` does not reach `target`. After a real jump, the second pulse does."""
        past = pulses_between(target, pulse)
        return past >= 0 and (past <= _REORDER_PULSES or self.follows_on(pulse))

    @staticmethod
    def split_gap(missing: int) -> tuple[int, int]:
        """Pulses lost for sure, and pulses lost only if the next one follows on."""
        return (missing, 0) if missing <= _REORDER_PULSES else (0, missing)

    def _count_late(self, pulse: int) -> int:
        rising = pulses_between(self.late_pulse, pulse) > 0
        self.late_pulse, self.late_count = pulse, self.late_count + 1 if rising else 1
        return self.late_count
