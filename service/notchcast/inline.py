"""An engine for a program that has no worker."""

from notchcast.engine.decision import Decision
from notchcast.engine.engine import Engine
from notchcast.jobs import prepare
from notchcast_protocol import Observation


def do_slow_work(engine: Engine) -> None:
    """What the engine wants of a worker, if anything, here and now."""
    if wanted := engine.request():
        engine.install(prepare(engine.config, wanted))


class InlineEngine(Engine):
    """Decides as the service would if its worker took no time. So now and then a `step` is slow."""

    def step(self, observation: Observation) -> Decision | None:
        decision = super().step(observation)
        do_slow_work(self)
        return decision
