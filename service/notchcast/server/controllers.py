"""Which run is served, when more than one speaks.

A new run may be a restart or a second controller, and only time tells which. So it is served at
once, and the run before it keeps a claim, which it makes good by carrying on its count.
Controllers that send the same run, or none, are told apart by their counts in the same way.
"""

from collections import deque
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from notchcast.engine.snapshot import Snapshot
from notchcast.engine.timeline import Timeline

_SECOND_NS = 10**9
_QUIET_NS = 2 * _SECOND_NS  # longer than most pauses between dwells
_LONGEST_QUIET_NS = 10 * _SECOND_NS  # so that one long pause does not slow every later handover
_CLAIM_NS = 30 * _SECOND_NS  # of silence; also the most learning that a return can undo
_BURST_NS = _SECOND_NS // 10  # in which a dead run's queued messages are all read
_QUIET_AFTER_BURST_NS = _SECOND_NS // 2  # the most that those cost its successor
_CLAIMS = 4  # each holds a copy of the engine's state
_REMEMBERED_RUNS = 256  # of trials, and of runs that lost the service


@dataclass(slots=True, eq=False)
class Claim:
    run: Any
    number: int  # in the order of arrival
    heard_ns: int
    trial: bool = False
    timeline: Timeline = field(default_factory=Timeline)  # unlike the engine's, it outlives a reset
    left: Snapshot = field(default_factory=lambda: Snapshot({}))  # the engine, when it was replaced
    pause_ns: int = 0  # its longest
    returned_ns: int | None = None  # when it first took the service back
    reads: int = 0

    def hear(self, now_ns: int) -> None:
        if (pause_ns := now_ns - self.heard_ns) > self.pause_ns:
            self.pause_ns = pause_ns
        self.heard_ns = now_ns
        self.reads += 1

    def stands(self, now_ns: int) -> bool:
        return self.reads > 0 and now_ns - self.heard_ns < _CLAIM_NS

    def goes_on_with(self, run: int | None, pulse: int) -> bool:
        return run == self.run and self.timeline.follows_on(pulse)

    @property
    def quiet_ns(self) -> int:
        """When it counts as gone, unless it speaks first."""
        if self.returned_ns is not None and self.heard_ns - self.returned_ns < _BURST_NS:
            return self.heard_ns + _QUIET_AFTER_BURST_NS
        return self.heard_ns + min(max(2 * self.pause_ns, _QUIET_NS), _LONGEST_QUIET_NS)


class Controllers:
    def __init__(self) -> None:
        self.holder = Claim(object(), 0, 0)  # nobody: None is a run like any other
        self.earlier: list[Claim] = []  # oldest first. A trial leaves no claim.
        self.trials: deque[int] = deque(maxlen=_REMEMBERED_RUNS)
        self._numbers = count(1)
        self._rivals: deque[int | None] = deque(maxlen=_REMEMBERED_RUNS)
        self._namesakes: deque[Claim] = deque(maxlen=_CLAIMS)  # rivals with the holder's own run

    @property
    def live(self) -> Claim:
        """The latest run that is not test traffic."""
        return self.earlier[-1] if self.holder.trial else self.holder

    def busy_for_s(self, now_ns: int) -> float:
        live = self.live
        return max(0, live.quiet_ns - now_ns) / _SECOND_NS if live.reads else 0.0

    def is_holder(self, run: int | None, pulse: int, now_ns: int) -> bool:
        """A jump ahead is a gap in its count, unless it lands where another count left off."""
        holder = self.holder
        if run != holder.run or holder.trial or holder.timeline.is_near(pulse, run):
            return run == holder.run
        return not (
            holder.timeline.has_passed(pulse)
            or self.claim_of(run, pulse, now_ns)
            or self._namesake(run, pulse, now_ns)
        )

    def shuts_out(self, run: int | None, pulse: int, now_ns: int) -> bool:
        if now_ns >= self.live.quiet_ns:
            return False
        if namesake := self._namesake(run, pulse, now_ns):  # known only by its count, so follow it
            namesake.timeline.accept(pulse, run)
            namesake.hear(now_ns)
            return True
        return run in self._rivals and run != self.holder.run

    def claim_of(self, run: int | None, pulse: int, now_ns: int) -> Claim | None:
        if run in self.trials:
            return None
        claims = [each for each in self.earlier if each.run == run and each.stands(now_ns)]
        if (
            followed := [c for c in claims if c.goes_on_with(run, pulse)]
        ) or run == self.holder.run:
            claims = followed
        return claims[-1] if claims else None

    def hand_over(self, run: int | None, now_ns: int) -> None:
        holder, trial = self.holder, run in self.trials
        if not holder.trial:
            # The least heard go first, so a newcomer that keeps restarting pushes out no radar.
            kept = sorted((c for c in self.earlier if c.stands(now_ns)), key=lambda c: c.reads)
            self.earlier = [*sorted(kept[1 - _CLAIMS :], key=lambda c: c.number), holder]
        if run in self._rivals:
            self._rivals.remove(run)
        self.holder = Claim(run, next(self._numbers), now_ns, trial, Timeline(run=run))

    def give_back(self, claim: Claim, now_ns: int) -> None:
        """Every run that came after it is shut out, until the service goes quiet."""
        index = self.earlier.index(claim)
        later = *self.earlier[index + 1 :], self.holder
        self._rivals.extend({each.run for each in later}.difference(self._rivals, [claim.run]))
        self._namesakes.extend(each for each in later if each.run == claim.run)
        self.holder, self.earlier = claim, self.earlier[:index]
        if claim.returned_ns is None:
            claim.returned_ns = now_ns

    def _namesake(self, run: int | None, pulse: int, now_ns: int) -> Claim | None:
        lively = (each for each in self._namesakes if now_ns < each.quiet_ns)
        return next((each for each in lively if each.goes_on_with(run, pulse)), None)
