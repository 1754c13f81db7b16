"""Running every kernel once before a pulse needs it."""

from collections.abc import Callable

from notchcast.engine.engine import Engine
from notchcast.engine.rehearsal import rehearsal
from notchcast.server.tally import Tally
from notchcast_protocol import decode_observation, encode_observation


def warm_up(engine: Engine, announce: Callable[[str], None]) -> None:
    """Leaves the engine untrained. `announce` hears of each part as it starts."""
    tally, announced = Tally(engine.config), None
    for part, observation in rehearsal(engine.config.band.channels):
        if part != announced:
            announce(announced := part)
        # Through the decoder: its arrays are of the types that real pulses will bring.
        decision = engine.step(decode_observation(encode_observation(observation)))
        assert decision is not None
        decision.transmission.matrix()
        decision.transmission.matrix_int16()
        tally.decided(decision, None)
        engine.request()
    engine.reset()
