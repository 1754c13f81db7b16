"""The transport alone: answers each observation with ready-made frames of a decision's sizes."""

import msgpack
import zmq

from bench.peers.loop import run
from notchcast import Engine
from notchcast.engine import topics
from notchcast.tools.traffic import traffic
from notchcast_protocol import Observation
from notchcast_protocol.sockets import SNDMORE, send

PULSE_BYTES = 9  # the driver ends each observation with its pulse, as a msgpack uint64


def ready_made(config, topic):
    """A real decision's frames. The map ends just before the value of `observed_pulse`."""
    fields = traffic(config.band.channels, pulses=1)[0]
    decision = Engine(config).step(Observation(0, 1, **fields))
    keys = topics.header(decision)
    keys |= topics.state(decision) if topic == "state" else {}
    keys["observed_pulse"] = keys.pop("observed_pulse")
    arrays = {
        "state": [],
        "matrix": [decision.matrix],
        "factors": [decision.weights, decision.waveform],
    }
    frames = [zmq.Frame(array.tobytes(), copy=True) for array in arrays[topic]]
    return topic.encode(), msgpack.packb(keys)[:-1], frames[:-1], frames[-1] if frames else None


def make_handler(config, decisions, wanted):
    answers = [ready_made(config, topic) for topic in wanted]

    def handle(frame):
        for topic, header, middle, last in answers:
            send(decisions, topic, SNDMORE)
            send(decisions, header + frame[-PULSE_BYTES:], 0 if last is None else SNDMORE)
            for part in middle:
                send(decisions, part, SNDMORE)
            if last is not None:
                send(decisions, last)

    return handle


if __name__ == "__main__":
    run(make_handler)
