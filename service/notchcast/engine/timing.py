"""How much time has passed, and how much will, by the radar's clock or else by its count."""

from dataclasses import dataclass

import numpy as np

from notchcast_kernels.arrays import F64

_INTERVAL_PULSES = 8  # the usual interval's memory: evens out jitter, and follows a new dwell
_ODD_RATIO = 2.0  # one interval this far from the usual is a pause, and two in a row a new rate
_SLOWEST = 0.25  # of the usual pace, while a guess that ran ahead waits for the clock
_LARGEST_GUESS_PULSES = 64  # a guess that ran further ahead than this is written off


@dataclass(slots=True)
class Timing:
    """Times are in seconds if `timed`, and otherwise in pulses. Decisions may share one."""

    elapsed: float  # since the observation before; 0 in a new count
    ahead: float  # from this observation to the decided pulse
    interval: float = 1.0  # the usual one between pulses
    timed: bool = False
    planned_ns: tuple[int, ...] = ()  # the decided pulse and those after it
    tick: float = 1.0  # an early usual interval: the unit of stages whose state counts pulses

    def in_ticks(self) -> tuple[float, float, float]:
        """`elapsed`, `ahead` and `interval`."""
        return self.elapsed / self.tick, self.ahead / self.tick, self.interval / self.tick

    def times_ahead(self, pulses: int) -> F64:
        """From this observation to the decided pulse and those after it, `pulses` in all."""
        steps, planned = np.full(pulses, self.interval), self.planned_ns[:pulses]
        steps[0] = self.ahead
        for index in range(1, len(planned)):
            if planned[index] <= planned[index - 1]:
                break
            steps[index] = 1e-9 * (planned[index] - planned[index - 1])
        return steps.cumsum()


@dataclass(slots=True)
class Clock:
    """Follows `time_ns`. Where a count that has had it goes without, it is guessed."""

    time_ns: int | None = None  # the latest of this count
    guessed_pulses: int = 0  # since then
    guessed_s: float = 0.0  # how far past it the stages believe they are
    interval_s: float = 0.0  # 0 until known. It outlives a count.
    odd: bool = False  # whether the latest interval was far from it
    tick_s: float = 0.0  # 0 until known
    settled: bool = False  # the tick stays: an interval has come twice, or it was replaced once

    def timing(
        self, pulses: int, lead: int, time_ns: int | None, planned_ns: tuple[int, ...] | None
    ) -> Timing:
        """For an observation `pulses` after the last, or 0 in a new count. Changes nothing."""
        interval, before = self.interval_s, self.time_ns if pulses else None
        if time_ns is None:
            if before is None or not interval:
                return Timing(float(pulses), float(lead))
            return Timing(
                pulses * interval, lead * interval, interval, True, (), self.tick_s or interval
            )
        ahead = 1e-9 * (planned_ns[0] - time_ns) if planned_ns else 0.0
        if before is None:
            interval = interval or max(ahead, 0.0) / lead
            if not interval:  # one time alone tells nothing
                return Timing(float(pulses), float(lead))
            elapsed = pulses * interval
        else:
            elapsed = 1e-9 * (time_ns - before)
            interval = interval or elapsed / (pulses + self.guessed_pulses)
            if self.guessed_s:
                elapsed = max(elapsed - self.guessed_s, _SLOWEST * pulses * interval)
        tick = self.tick_s or interval
        if ahead > 0.0:
            return Timing(elapsed, ahead, interval, True, planned_ns, tick)  # type: ignore[arg-type]
        return Timing(elapsed, lead * interval, interval, True, (), tick)

    def accept(self, pulses: int, time_ns: int | None, timing: Timing) -> None:
        before = self.time_ns if pulses else None
        if timing.timed:
            self.tick_s = timing.tick
        if before is None:
            self.time_ns, self.guessed_pulses, self.guessed_s = time_ns, 0, 0.0
        elif time_ns is None:
            self.guessed_pulses = min(self.guessed_pulses + pulses, 2**62)
            self.guessed_s += timing.elapsed * timing.timed
        else:
            passed, usual = 1e-9 * (time_ns - before), timing.interval
            step = passed / (pulses + self.guessed_pulses)
            if usual < step * _ODD_RATIO and step < usual * _ODD_RATIO:
                self.settled = self.interval_s > 0.0
                self.interval_s, self.odd = usual + (step - usual) / _INTERVAL_PULSES, False
            else:
                if self.odd and not self.settled:
                    self.tick_s, self.settled = step, True  # the first may have been a pause
                self.interval_s, self.odd = step if self.odd else usual, not self.odd
            self.time_ns, self.guessed_pulses = time_ns, 0
            if self.guessed_s:
                early = self.guessed_s + timing.elapsed - passed
                self.guessed_s = early if 1e-10 < early < _LARGEST_GUESS_PULSES * usual else 0.0
