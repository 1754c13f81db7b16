"""Where an observation falls in the controller's count of pulses."""

from dataclasses import dataclass

from notchcast_protocol.limits import pulses_between

UNKNOWN = 0  # the elapsed pulses, when the count starts again

REORDER_PULSES = 64  # further behind than this is a new count, not a late message
_LATE_IN_A_ROW = 2  # and so is a longer rising series of late pulses
_LONGEST_GAP = 2**62


@dataclass(slots=True)
class Timeline:
    pulse: int | None = None
    run: int | None = None
    late_pulse: int = 0
    late_count: int = 0

    def elapsed(self, pulse: int, run: int | None) -> int | None:
        """Pulses since the last one accepted: UNKNOWN in a new count, None if this one is late."""
        if self.pulse is None or run != self.run:
            return UNKNOWN
        ahead = pulses_between(self.pulse, pulse)
        if ahead > 0:
            return min(ahead, _LONGEST_GAP)
        if ahead < -REORDER_PULSES:
            return UNKNOWN
        return UNKNOWN if self._count_late(pulse) > _LATE_IN_A_ROW else None

    def accept(self, pulse: int, run: int | None) -> None:
        self.pulse, self.run, self.late_count = pulse, run, 0

    def _count_late(self, pulse: int) -> int:
        rising = pulses_between(self.late_pulse, pulse) > 0
        self.late_pulse, self.late_count = pulse, self.late_count + 1 if rising else 1
        return self.late_count
