"""Decisions for the pulses after the decided one, from the forecast, in case theirs come late.

They only read the models, and are made by transmitters of their own, so they change no fresh one.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from notchcast.engine.decision import Decision
from notchcast.engine.hold import Hold
from notchcast.engine.parcel import Parcel
from notchcast.engine.stage import Forecast, Stage
from notchcast.engine.timeline import UNKNOWN
from notchcast.engine.transmit import Transmitter
from notchcast.engine.transmit.transmitters import Transmitters
from notchcast_kernels.tracks import ID
from notchcast_protocol.limits import MAX_STANDBY_PULSES, PULSE_MASK, pulses_between
from notchcast_protocol.standby import STANDBY, ChoiceLog, Choices

_OFF_INTERVALS = 0.5  # a pulse this far from its expected time is nearer to another's
_OWN_FLAGS = {"restarted", "held", *Transmitter.FLAGS.meanings}  # the others tell of the models


class Upcoming(NamedTuple):
    """A waveform that will be installed when this pulse is decided."""

    first_pulse: int
    waveform: Parcel


class Standby:
    """Told of each decision once it is learned. `make` gives what is missing, nearest first."""

    def __init__(
        self, predictors: Sequence[Stage], bank: Transmitters, setup_with: Callable[[Parcel], str]
    ) -> None:
        self._predictors, self._bank, self._setup_with = predictors, bank, setup_with
        for transmitter in bank.each:  # now, and not when some pulse first needs one
            transmitter.spare()
        self._setup = self._upcoming_setup = ""
        self._upcoming: Upcoming | None = None
        self._hold: Hold | None = None
        self._made: dict[int, float | None] = {}  # each pulse's expected time, in ns
        self._habits, self._tracks, self._since_remade = _Habits(), set[float](), 0
        self._ahead = self._reach = 0  # how many past the decided pulse are made, and are wanted

    def follow(self, fresh: Decision, hold: Hold | None) -> None:
        wanted, made, self._fresh = fresh.observation.standby_pulses, self._made, fresh
        if fresh.elapsed == UNKNOWN:
            self._habits = _Habits()
        wrong_guesses = self._habits.note(fresh)
        self._since_remade += 1
        if (
            fresh.elapsed != 1
            or wrong_guesses
            or self._mistimed()
            or (self._since_remade > wanted and self._has_new_track())
        ):
            self._start_again(keep_later=fresh.elapsed > 1 and not wrong_guesses)
        if hold is not self._hold:
            ends = [each.covers[1] for each in (hold, self._hold) if each]
            for pulse in [p for p in made if any(pulses_between(p, end) >= 0 for end in ends)]:
                del made[pulse]
            self._hold, self._ahead = hold, 0
        made.pop(fresh.pulse, None)
        self._ahead = max(self._ahead - 1, 0)
        # Choices that cannot be guessed would have the whole reach made again on every pulse.
        self._reach = min(wanted, 1) if wrong_guesses > 1 else wanted

    def make(self, setup: str, upcoming: Upcoming | None) -> Decision | None:
        if setup != self._setup or upcoming is not self._upcoming:
            self._change_waveforms(setup, upcoming)
        while self._ahead < self._reach:
            self._ahead += 1
            if (pulse := (self._fresh.pulse + self._ahead) & PULSE_MASK) not in self._made:
                self._made[pulse] = self._time_ns(self._ahead)
                return self._decide(pulse, self._ahead)
        return None

    def _decide(self, pulse: int, ahead: int) -> Decision:
        choices = self._habits.guess(ahead)
        decision = self._forecast(pulse, ahead, choices)
        hold = self._hold if self._hold and self._hold.includes(decision) else None
        waveform, upcoming, index = None, self._upcoming, choices.waveform
        if upcoming and not hold and pulses_between(upcoming.first_pulse, pulse) >= 0:
            decision.setup = self._upcoming_setup
            waveform = upcoming.waveform if upcoming.waveform.waveform_index == index else None
        spare = self._bank.each[index].spare(waveform)
        if decision.center_hz != spare.center_hz:
            spare.tune(decision.center_hz)
        look = spare.look_of(choices)
        if hold:
            if look != hold.look:
                look_deg, elevation_deg = hold.look or (None, None)
                choices = choices._replace(look_deg=look_deg, look_elevation_deg=elevation_deg)
            decision.flags += ("held",)
            hold.preview(decision, spare)
        else:
            spare.aim(decision, look)
        decision.flags += Transmitter.FLAGS.names(decision.transmission.flags)
        decision.made_for = choices
        return decision

    def _forecast(self, pulse: int, ahead: int, choices: Choices) -> Decision:
        """A decision that lacks only its transmission."""
        fresh, index, bank = self._fresh, choices.waveform, self._bank
        decision = Decision(fresh.observation, fresh.elapsed, pulse, self._setup)
        decision.center_hz = choices.next_center_hz or bank.center_hz
        decision.waveform_index, decision.shape = index, bank.shapes[index]
        forecast = Forecast(ahead + 1, fresh.timing, decision.center_hz, first=ahead)
        for stage in self._predictors:
            stage.forecast(forecast)
        decision.timing, decision.busy = fresh.timing, fresh.busy
        decision.p_busy, decision.tracks = forecast.p_busy[0], forecast.tracks[0]
        decision.positions_m = forecast.positions_m
        decision.flags = (STANDBY, *(flag for flag in fresh.flags if flag not in _OWN_FLAGS))
        return decision

    def _change_waveforms(self, setup: str, upcoming: Upcoming | None) -> None:
        foreseen = self._upcoming and not upcoming and setup == self._upcoming_setup
        self._setup, self._upcoming = setup, upcoming
        if upcoming:
            self._upcoming_setup = self._setup_with(upcoming.waveform)
        if not foreseen:
            self._start_again()

    def _start_again(self, keep_later: bool = False) -> None:
        """After a gap, those still to come can stay, if the gap took the time that it should."""
        fresh, made = self._fresh, self._made
        if keep_later and not self._mistimed():
            for pulse in [p for p in made if pulses_between(fresh.pulse, p) <= 0]:
                del made[pulse]
        else:
            made.clear()
            self._since_remade, self._tracks = 0, set(fresh.tracks[:, ID].tolist())
        self._ahead = 0

    def _has_new_track(self) -> bool:
        return not self._tracks.issuperset(self._fresh.tracks[:, ID].tolist())

    def _mistimed(self) -> bool:
        """Judged by the furthest pulse whose time the controller has given."""
        timing = self._fresh.timing
        if not timing.timed:
            return False
        ahead = max(min(len(timing.planned_ns), self._ahead) - 1, 0)
        expected_ns = self._made.get((self._fresh.pulse + ahead) & PULSE_MASK)
        if expected_ns is None or (time_ns := self._time_ns(ahead)) is None:
            return False
        return abs(time_ns - expected_ns) > 1e9 * _OFF_INTERVALS * timing.interval

    def _time_ns(self, ahead: int) -> float | None:
        timing, time_ns = self._fresh.timing, self._fresh.observation.time_ns
        if time_ns is None or not timing.timed:
            return None
        return time_ns + round(1e9 * timing.times_ahead(ahead + 1)[-1])


class _Habits:
    """Guesses the controller's choices: the last again, or the next of a cycle seen twice."""

    def __init__(self) -> None:
        self._log, self._pulse, self._period, self._wrong = ChoiceLog(), 0, 1, 0

    def note(self, fresh: Decision) -> int:
        """Returns how many guesses in a row have been wrong."""
        guess = self.guess(fresh.elapsed) if self._log else None
        chosen, self._pulse = self._log.note(fresh.observation), fresh.observed_pulse
        self._wrong = 0 if guess is None or guess == chosen else self._wrong + 1
        if self._wrong:
            periods = range(2, min(len(self._log) // 2, MAX_STANDBY_PULSES) + 1)
            self._period = next(filter(self._repeats, periods), 1)
        return self._wrong

    def guess(self, ahead: int) -> Choices:
        back = -ahead % self._period
        return self._before(back) or self._before(back + self._period) or self._log.latest

    def _repeats(self, period: int) -> bool:
        return all(self._before(back) == self._before(back + period) for back in range(period))

    def _before(self, pulses: int) -> Choices | None:
        return self._log.get((self._pulse - pulses) & PULSE_MASK)
