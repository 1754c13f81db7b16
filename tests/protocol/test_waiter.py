import threading
from time import perf_counter_ns

import pytest
import zmq

from notchcast_protocol.sockets import socket_waiter


@pytest.mark.parametrize("spin_ns", [0, 10**10], ids=["sleeping", "polling"])
def test_a_waiter_gives_up_at_its_deadline_and_wakes_for_a_message(spin_ns):
    with zmq.Context() as context, context.socket(zmq.PULL) as inbox:
        port = inbox.bind_to_random_port("tcp://127.0.0.1")
        waiter, deadline_ns = socket_waiter(inbox), perf_counter_ns() + 5_000_000
        assert not waiter.wait(deadline_ns, spin_ns)
        assert perf_counter_ns() >= deadline_ns
        with context.socket(zmq.PUSH) as sender:
            sender.connect(f"tcp://127.0.0.1:{port}")
            threading.Timer(0.02, sender.send, [b"late"]).start()
            assert waiter.wait(perf_counter_ns() + 10**10, spin_ns)
            assert inbox.recv(zmq.NOBLOCK) == b"late"
