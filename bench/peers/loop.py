"""The sockets and the waiting of a peer service, which are notchcast's unless it is "blocking"."""

import sys
from time import perf_counter_ns

import zmq

from notchcast import Config
from notchcast.server.endpoints import batch_context
from notchcast.server.zeromq import queue_messages
from notchcast_protocol.sockets import readable, receive, socket_waiter


def run(make_handler):
    """`make_handler(config, decisions, arguments)` gives the function that answers one frame."""
    config = Config.load(sys.argv[1])
    context = zmq.Context() if "blocking" in sys.argv else batch_context()
    observations, decisions = context.socket(zmq.PULL), context.socket(zmq.XPUB)
    decisions.sndhwm = queue_messages(config)
    observations.bind(config.sockets.observations)
    decisions.bind(config.sockets.decisions)
    handle = make_handler(config, decisions, sys.argv[2:])
    wait = socket_waiter(observations).wait
    spin_ns = int(config.realtime.spin_ms * 1e6)
    while decisions.recv() != b"\x01welcome":
        pass
    decisions.send(b"welcome")
    while "blocking" in sys.argv:
        handle(receive(observations))
    while True:
        if wait(perf_counter_ns() + spin_ns) or observations.poll():
            handle(receive(observations))
            if readable(decisions):
                decisions.recv()
