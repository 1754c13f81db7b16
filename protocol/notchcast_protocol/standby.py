"""Standby decisions are made before their pulse's observation. This says which still apply."""

import math
from collections import deque
from typing import Any, NamedTuple

from notchcast_protocol.decision import Decision
from notchcast_protocol.limits import MAX_LEAD, MAX_STANDBY_PULSES, PULSE_MASK, pulses_between
from notchcast_protocol.messages import Observation

STANDBY = "standby"  # the flag
_KEPT_PULSES = MAX_LEAD + MAX_STANDBY_PULSES + 16  # and a few that have gone by
_NO_LOOK = None, None
_IDENTITY = "pulse", "observed_pulse", "setup"  # what the topics of one decision share
_RESTART_S = 0.1  # no service starts this fast, though a send may succeed just after one has died


class Choices(NamedTuple):
    """What the controller chose for a pulse, under the observation's names."""

    next_center_hz: float | None
    waveform: int
    look_deg: float | None
    look_elevation_deg: float | None


class ChoiceLog(dict[int, Choices]):
    """By observed pulse. In a hold, the look is the one in force, and not one that waits."""

    def __init__(self) -> None:
        self._hold_ends: int | None = None
        self._waiting_look: tuple[float | None, float | None] = _NO_LOOK
        self.latest = Choices(None, 0, *_NO_LOOK)
        self.cut_pulse: int | None = None  # the latest whose observation ended a hold early

    def note(self, seen: Observation) -> Choices:
        look, before = (seen.look_deg, seen.look_elevation_deg), self.latest
        wanted = self._waiting_look if look == _NO_LOOK else look
        held = self._hold_ends is not None and pulses_between(seen.pulse, self._hold_ends) >= 0
        if held and seen.next_center_hz == before.next_center_hz and not seen.hold_pulses:
            look = before[2:]
            self._waiting_look = _NO_LOOK if wanted == look else wanted
        else:
            look, self._waiting_look = wanted, _NO_LOOK
            self.cut_pulse = seen.pulse if held else self.cut_pulse
            self._hold_ends = seen.pulse + seen.hold_pulses - 1 if seen.hold_pulses else None
        self.latest = self[seen.pulse] = Choices(seen.next_center_hz, seen.waveform or 0, *look)
        _trim(self)
        return self.latest

    def at(self, pulse: int) -> Choices | None:
        """A pulse that was not observed is taken to be like the last one before it."""
        earlier = (self[each] for each in reversed(self) if pulses_between(each, pulse) >= 0)
        return self.get(pulse) or next(earlier, None)


class _Change(NamedTuple):
    """A waveform that the service has accepted."""

    setup: str
    first_pulse: int | None  # None for at once
    sent: int  # only a decision from a later observation is sure to have followed it

    def reaches(self, pulse: int) -> bool:
        return self.first_pulse is None or pulses_between(self.first_pulse, pulse) >= 0

    def outdates(self, decision: Decision) -> bool:
        return (
            decision.setup != self.setup and pulses_between(self.sent, decision.observed_pulse) <= 0
        )


class Reserve:
    """A client's standby decisions, for one count."""

    def __init__(self, topics: int) -> None:
        self.choices, self._topics = ChoiceLog(), topics
        self._ready: dict[int, Decision] = {}
        self._gathering = Decision()
        self._fresh: dict[str, Any] | None = None
        self._changes: deque[_Change] = deque(maxlen=_KEPT_PULSES)  # the latest first
        self._sent: int | None = None  # the last observed pulse that a service was handed
        self._sent_s, self._hangups = -math.inf, 0
        self._disowned: int | None = None  # none is used that was made from this, or before it

    def get(self, pulse: int) -> Decision | None:
        decision, fresh = self._ready.get(pulse), self._fresh
        if decision is None or fresh is None:
            return None
        disowned = self._disowned
        if disowned is not None and pulses_between(disowned, decision.observed_pulse) <= 0:
            return None
        change = next((each for each in self._changes if each.reaches(pulse)), None)
        if change and change.outdates(decision) and not self._still_held(decision):
            return None
        observed = (pulse - fresh["pulse"] + fresh["observed_pulse"]) & PULSE_MASK
        return decision if decision.made_for == self.choices.at(observed) else None

    def sent(self, pulse: int, now_s: float, hangups: int) -> None:
        """A dead service's decisions stand in until another is there, whose config may differ."""
        if hangups != self._hangups and now_s - self._sent_s > _RESTART_S:
            self._disowned, self._hangups = self._sent, hangups
        self._sent, self._sent_s = pulse, now_s

    def add(self, topic: str, fields: dict[str, Any], payloads: Any) -> None:
        """One topic of a standby decision. The others come straight after it."""
        decision, pulse = self._gathering, fields["pulse"]
        same = all(decision.fields.get(key) == fields[key] for key in _IDENTITY)
        if not same or topic in decision.payloads:
            decision = self._gathering = Decision()
        decision.add(topic, fields, payloads)
        if len(decision.payloads) == self._topics:
            if replaced := self._ready.pop(pulse, None):
                self._withdraw(replaced.fields, fields)
            self._ready[pulse] = decision
            _trim(self._ready)

    def replace(self, fresh: dict[str, Any]) -> None:
        """A fresh decision has come, whole."""
        replaced = self._ready.pop(fresh["pulse"], None)
        if expected := replaced.fields if replaced else self._fresh:
            self._withdraw(expected, fresh)
        self._fresh = fresh

    def waveform_changes(self, setup: str, first_pulse: int | None) -> None:
        """The service will make them again, but could stall before it has."""
        if self._sent is not None:
            self._changes.appendleft(_Change(setup, first_pulse, self._sent))

    def _still_held(self, decision: Decision) -> bool:
        """A new waveform waits for the end of a hold, which the controller may have cut short."""
        cut = self.choices.cut_pulse
        return "held" in decision.flags and (
            cut is None or pulses_between(cut, decision.observed_pulse) >= 0
        )

    def _withdraw(self, expected: dict[str, Any], came: dict[str, Any]) -> None:
        """Drop those for later pulses that a new setup, or a new hold, has proved wrong."""
        pulse, covers = came["pulse"], came["covers"]
        if expected["setup"] == came["setup"] and expected["covers"] == covers:
            return
        held_pulses = pulses_between(pulse, covers[1])
        for later, decision in list(self._ready.items()):
            ahead, fields = pulses_between(pulse, later), decision.fields
            if (ahead > 0 and fields["setup"] == expected["setup"] != came["setup"]) or (
                0 < ahead <= held_pulses and fields["covers"] != covers
            ):
                del self._ready[later]


def _trim(by_pulse: dict[int, Any]) -> None:
    if len(by_pulse) > _KEPT_PULSES:
        del by_pulse[next(iter(by_pulse))]
