"""The decisions socket: who listens to what, and sending it to them."""

from collections.abc import Callable
from typing import Any

import msgpack
import numpy as np
import zmq

from notchcast.config import Config
from notchcast.engine import topics
from notchcast.engine.decision import Decision
from notchcast.server.endpoints import Endpoints
from notchcast_protocol.decision import DECISION_TOPICS
from notchcast_protocol.limits import VERSION
from notchcast_protocol.sockets import SNDMORE, readable, send

_TOPICS = (*DECISION_TOPICS, "heartbeat", "refusal", "welcome")
_QUEUE_BYTES = 32 * 2**20  # of matrices, for each subscriber


def queue_messages(config: Config) -> int:
    # At 16 or fewer, libzmq drops messages even for a reader that keeps up.
    return min(max(_QUEUE_BYTES // config.matrix_bytes, 48), 512)


class _Canvas:
    """A fresh frame to render samples into. Once sent, it is never written again."""

    def __init__(self, shape: tuple[int, ...], dtype: type) -> None:
        self._blank: np.ndarray = np.zeros(shape, dtype)
        self._filled = True
        self.renew()

    def fill(self, render: Callable[[Any], object]) -> zmq.Frame:
        render(self._samples)
        self._filled = True
        return self._frame

    def renew(self) -> None:
        if self._filled:
            # Memory that ZeroMQ owns. Lending it ours would start a Python thread to take it back.
            self._frame = zmq.Frame(self._blank, copy=True)
            self._samples: Any = np.ndarray(
                self._blank.shape, self._blank.dtype, self._frame.buffer
            )
            self._filled = False


class Publisher:
    def __init__(self, endpoints: Endpoints, config: Config) -> None:
        self._shape = elements, samples = config.matrix_shape
        self.socket = endpoints.socket(
            zmq.XPUB, sndhwm=queue_messages(config), xpub_verbose=1, maxmsgsize=4096
        )
        self._pack = msgpack.Packer().pack
        self._matrix = _Canvas(self._shape, np.complex64)
        self._int16 = _Canvas((*self._shape, 2), np.int16)
        self._no_factors = bytes(8 * elements), bytes(8 * samples)
        self._prefixes: set[bytes] = set()
        self.wanted: set[str] = set()

    def publish(self, decision: Decision) -> None:
        """Render first, then send: ZeroMQ's thread then wakes once, for every topic."""
        pack, wanted = self._pack, self.wanted
        keys, transmission = topics.header(decision, self._shape), decision.transmission
        messages: list[tuple[Any, ...]] = []
        if "state" in wanted:
            messages.append((b"state", pack(keys | topics.state(decision))))
        if "factors" in wanted:
            if transmission.weights is None:  # a full-rank matrix has none
                messages.append((b"factors", pack(keys | {"valid": False}), *self._no_factors))
            else:
                messages.append(
                    (b"factors", pack(keys), transmission.weights, transmission.samples)
                )
        if "matrix" in wanted:
            messages.append((b"matrix", pack(keys), self._matrix.fill(transmission.matrix)))
        if "int16" in wanted:
            messages.append((b"int16", pack(keys), self._int16.fill(transmission.matrix_int16)))
        for message in messages:
            self._send(message)

    def make_ready(self) -> None:
        """Between pulses: replace the frames that were sent, and catch up with subscribers."""
        self._matrix.renew()
        self._int16.renew()
        self.read_subscriptions()

    def read_subscriptions(self) -> bool:
        """Returns whether anyone was welcomed."""
        welcomed = False
        # Asking also tells libzmq how far each reader has got, which it needs before a send.
        while readable(self.socket):
            event, *_ = self.socket.recv_multipart()
            subscribed, prefix = event[:1] == b"\x01", event[1:]
            if not any(topic.encode().startswith(prefix) for topic in _TOPICS):
                continue
            if subscribed:
                self._prefixes.add(prefix)
            elif event[:1] == b"\x00":
                self._prefixes.discard(prefix)
            self.wanted = {t for t in _TOPICS if t.encode().startswith(tuple(self._prefixes))}
            if subscribed and prefix == b"welcome":
                self.announce("welcome", {})
                welcomed = True
        return welcomed

    def announce(self, topic: str, keys: dict[str, Any]) -> None:
        if topic in self.wanted:
            self._send((topic.encode(), self._pack({"v": VERSION} | keys)))

    def _send(self, frames: tuple[Any, ...]) -> None:
        for frame in frames[:-1]:
            send(self.socket, frame, SNDMORE)
        send(self.socket, frames[-1])
