"""Shared memory alone: notchcast's transport, answering as `echo` does."""

import signal
import sys
from time import perf_counter_ns

from bench.peers.echo import PULSE_BYTES, ready_made
from notchcast import Config
from notchcast.server.endpoints import Endpoints
from notchcast.server.shared_memory import SharedMemoryTransport

signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # so that its socket is removed
config = Config.load(sys.argv[1])
topic, header, (weights,), samples = ready_made(config, "factors")
spin_ns = int(config.realtime.spin_ms * 1e6)
with Endpoints(config) as endpoints:
    transport = SharedMemoryTransport(endpoints, config, config.sockets.shared_memory)
    transport.bind()
    while True:
        if transport.wait(perf_counter_ns() + spin_ns):
            waiting = transport.receive()
            newest = waiting if isinstance(waiting, bytes) else [*waiting][-1]
            transport.send([(topic, header + newest[-PULSE_BYTES:], weights, samples)])
        else:
            transport.sleep(lambda descriptors: endpoints.sleep(descriptors, -1))
            transport.admit()
