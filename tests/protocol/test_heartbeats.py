import socket

import zmq

from notchcast_protocol.heartbeats import Heartbeats


def test_it_keeps_reconnecting_through_a_proxy_whose_service_is_down():
    context = zmq.Context()
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        proxy.settimeout(30)
        listener = context.socket(zmq.SUB)
        listener.reconnect_ivl = 1
        heartbeats = Heartbeats(listener)
        listener.connect(f"tcp://127.0.0.1:{proxy.getsockname()[1]}")
        try:
            for _ in range(2100):  # ZeroMQ's default queues hold 2000 reports of a hang-up
                proxy.accept()[0].close()
        finally:
            heartbeats.read()
            heartbeats.close()
            context.destroy(linger=0)
    assert heartbeats.hangups == 1
