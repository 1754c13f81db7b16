"""Running everything once before a pulse needs it."""

from collections.abc import Callable
from time import monotonic

import numpy as np
import zmq
from numba.core import event

from notchcast.config import Config
from notchcast.engine.engine import Engine
from notchcast.engine.warmup import warmup_observations
from notchcast.server.loop import Loop
from notchcast.server.tally import Tally
from notchcast_protocol import decode_observation, encode_observation

_PROGRESS_INTERVAL_S = 3.0
_WARMING_PULSES = 32


class _Progress(event.Listener):
    def __init__(self, report: Callable[[int], object]) -> None:
        self._report, self._kernels, self._due_s = report, 0, 0.0

    def on_start(self, _: event.Event) -> None:
        if monotonic() >= self._due_s:
            self._due_s = monotonic() + _PROGRESS_INTERVAL_S
            self._report(self._kernels)

    def on_end(self, _: event.Event) -> None:
        self._kernels += 1


def warm_engine(config: Config, report: Callable[[int], object]) -> Engine:
    """Untrained. While kernels compile, `report` hears now and then how many are done."""
    with event.install_listener("numba:compile", _Progress(report)):
        engine, tally = Engine(config), Tally(config)
        for observation in warmup_observations(config.band.channels):
            # Through the decoder: its arrays are of the types that real pulses will bring.
            decision = engine.step(decode_observation(encode_observation(observation)))
            assert decision is not None
            decision.transmission.matrix()
            decision.transmission.matrix_int16()
            tally.taken(decision)
            engine.request()
    engine.reset()
    return engine


def warm_loop(loop: Loop, engine: Engine, context: zmq.Context) -> None:
    """Send pulses through the loop's own sockets, and then forget them.

    Python speeds code up once it has run a few times, and memory is mapped on first use.
    """
    before = engine.snapshot()
    seen = next(
        o for o in warmup_observations(engine.config.band.channels) if o.spectrum is not None
    )
    with context.socket(zmq.PUSH) as sender, context.socket(zmq.SUB) as reader:
        for own, peer in (loop.pulses.socket, sender), (loop.publisher.socket, reader):
            own.bind(address := f"inproc://warm-{id(own)}")
            peer.connect(address)
        reader.subscribe("")
        loop.publisher.socket.poll()
        loop.publisher.read_subscriptions()
        for pulse in range(_WARMING_PULSES):
            sender.send(encode_observation(seen._replace(pulse=pulse, doa_deg=np.array([30.0]))))
            loop.pulses.serve()
            while pulse % 2 and reader.poll(0):  # every other time, so that frames overlap
                reader.recv_multipart(copy=False)
    engine.restore(before)
    loop.pulses.tally, loop.pulses.unsaved = Tally(engine.config), False
