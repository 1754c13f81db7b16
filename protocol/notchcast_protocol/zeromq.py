"""A client's pulses over ZeroMQ: observations out, and the messages of decisions in."""

from collections.abc import Collection
from typing import Any

import zmq

from notchcast_protocol.decision import PAYLOAD_FRAMES
from notchcast_protocol.sockets import NOBLOCK, receive, send, socket_waiter

Message = tuple[str, bytes, list[Any]]  # the topic, its packed map, and its payloads


class ZeroMqLink:
    def __init__(
        self, observations: zmq.Socket, decisions: zmq.Socket, topics: Collection[str]
    ) -> None:
        self._observations, self._decisions = observations, decisions
        # The service welcomes each subscriber. Asked for last, that proves the other topics.
        for topic in *topics, "welcome":
            decisions.subscribe(topic)
        self.wait = socket_waiter(decisions).wait
        self._welcomed = False

    def ready(self, since_s: float) -> bool:
        """Whether an observation sent now would be answered here."""
        return self._welcomed and bool(self._observations.poll(0, zmq.POLLOUT))

    def send(self, frame: bytes) -> bool:
        try:
            send(self._observations, frame, NOBLOCK)
        except zmq.Again:
            return False
        return True

    def read(self) -> Message | None:
        """The message that `wait` found, or None if it is no decision."""
        socket = self._decisions
        topic, packed = receive(socket).decode(), receive(socket)
        if topic == "welcome":
            self._welcomed = True
            return None
        copy = topic == "factors"
        return topic, packed, [receive(socket, 0, copy) for _ in range(PAYLOAD_FRAMES[topic])]

    def service_hung_up(self) -> None:
        self._welcomed = False
        self._decisions.subscribe("welcome")

    def close(self) -> None:
        self._observations.close()
        self._decisions.close()
