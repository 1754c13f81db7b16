"""ZeroMQ's calls without pyzmq's conveniences, which cost more than the calls do."""

import os
from time import perf_counter_ns

import zmq
from zmq.backend import Socket as _Socket

get_option = _Socket.get
receive = _Socket.recv
send = _Socket.send

EVENTS, POLLIN, RCVMORE = int(zmq.EVENTS), int(zmq.POLLIN), int(zmq.RCVMORE)
NOBLOCK, SNDMORE = int(zmq.NOBLOCK), int(zmq.SNDMORE)


def readable(socket: zmq.Socket) -> bool:
    return bool(get_option(socket, EVENTS) & POLLIN)  # type: ignore[operator]


def spin_until_readable(socket: zmq.Socket, deadline_ns: int) -> bool:
    """Wait without sleeping: waking a thread takes longer than deciding a pulse.

    Yielding lets ZeroMQ's own thread run where it shares the core.
    """
    while not get_option(socket, EVENTS) & POLLIN:  # type: ignore[operator]
        if perf_counter_ns() >= deadline_ns:
            return False
        os.sched_yield()
    return True
