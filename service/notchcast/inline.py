"""An engine for a program that has no worker."""

from notchcast.engine.decision import Decision
from notchcast.engine.engine import Engine
from notchcast.jobs import prepare
from notchcast_protocol import Observation


class InlineEngine(Engine):
    """Decides as the service would if its worker took no time. So now and then a `step` is slow."""

    def step(self, observation: Observation) -> Decision | None:
        decision = super().step(observation)
        if wanted := self.request():
            self.install(prepare(self.config, wanted))
        return decision
