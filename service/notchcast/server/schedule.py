"""When a new waveform begins: at once, or at a pulse of the live controller's count."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from notchcast.engine.engine import Engine
from notchcast.engine.parcel import Parcel
from notchcast.engine.standby import Upcoming
from notchcast.server.controllers import Claim, Controllers
from notchcast_protocol import Observation, ObservationError


class _Begun(NamedTuple):
    scheduled: Upcoming
    replaced: Parcel
    claim_number: int


class WaveformSchedule:
    def __init__(
        self, engine: Engine, controllers: Controllers, install: Callable[[Parcel], None]
    ) -> None:
        self._engine, self._controllers, self._install = engine, controllers, install
        self._lead = engine.config.prediction.lead
        self._begun: _Begun | None = None
        self.waiting: Upcoming | None = None

    def add(self, first_pulse: int | None, waveform: Parcel) -> str | None:
        """Returns why it cannot be."""
        if first_pulse is None:
            self._install(waveform)
            if self.waiting and self.waiting.waveform.kind == waveform.kind:
                self.waiting = None  # the later request wins
        elif self._controllers.live.timeline.has_passed(first_pulse - self._lead):
            return f"pulse {first_pulse} was decided before the waveform could be prepared"
        elif self.waiting:
            return f"another waveform waits for pulse {self.waiting.first_pulse}"
        else:
            self.waiting = Upcoming(first_pulse, waveform)
        self._begun = None
        return None

    def before(self, observation: Observation) -> None:
        """Only a live observation that will be decided can begin the waveform that waits."""
        waiting, holder, pulse = self.waiting, self._controllers.holder, observation.pulse
        if not waiting or holder.trial:
            return
        due = holder.timeline.reaches(waiting.first_pulse - self._lead, pulse)
        if due and not self._engine.is_late(observation):
            with suppress(ObservationError):
                self._engine.check(observation)
                replaced = self._engine.waveform(waiting.waveform.waveform_index)
                self._begun = _Begun(waiting, replaced, holder.number)
                self._install(waiting.waveform)
                self.waiting = None

    def go_back(self, claim: Claim) -> None:
        """A waveform that a later run's count began must wait again, for this one's."""
        if (begun := self._begun) and begun.claim_number > claim.number:
            self._install(begun.replaced)
            self.waiting, self._begun = begun.scheduled, None
