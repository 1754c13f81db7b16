"""The decisions socket: who listens to what, and sending it to them."""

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


def queue_messages(shape: tuple[int, int]) -> int:
    # At 16 or fewer, libzmq drops messages even for a reader that keeps up.
    return min(max(_QUEUE_BYTES // (8 * shape[0] * shape[1]), 48), 512)


class _Canvas:
    """A fresh frame to render samples into. Once sent, it is never written again."""

    def __init__(self, shape: tuple[int, ...], dtype: type) -> None:
        self._blank: np.ndarray = np.zeros(shape, dtype)
        self.renew()

    def renew(self) -> None:
        # Memory that ZeroMQ owns. Lending it ours would start a Python thread to take it back.
        self.frame = zmq.Frame(self._blank, copy=True)
        self.samples: Any = np.ndarray(self._blank.shape, self._blank.dtype, self.frame.buffer)
        self.sent = False


class Publisher:
    def __init__(self, endpoints: Endpoints, config: Config) -> None:
        self._shape = elements, samples = config.array.elements, config.waveform.samples
        self.socket = endpoints.socket(
            zmq.XPUB, sndhwm=queue_messages(self._shape), xpub_verbose=1, maxmsgsize=4096
        )
        self._pack = msgpack.Packer().pack
        self._matrix = _Canvas(self._shape, np.complex64)
        self._int16 = _Canvas((*self._shape, 2), np.int16)
        self._no_factors = bytes(8 * elements), bytes(8 * samples)
        self._prefixes: set[bytes] = set()
        self.wanted: set[str] = set()

    def publish(self, decision: Decision) -> None:
        socket, pack, wanted = self.socket, self._pack, self.wanted
        header, transmission = topics.header(decision, self._shape), decision.transmission
        if "factors" in wanted:
            self._send_factors(header, transmission.weights, transmission.waveform)
        if "matrix" in wanted:
            transmission.matrix(self._matrix.samples)
            self._send_canvas(b"matrix", header, self._matrix)
        if "int16" in wanted:
            transmission.matrix_int16(self._int16.samples)
            self._send_canvas(b"int16", header, self._int16)
        if "state" in wanted:
            body = pack(header | topics.state(decision))
            send(socket, b"state", SNDMORE)
            send(socket, body)

    def make_ready(self) -> None:
        """Between pulses: replace the frames that were sent, and catch up with subscribers."""
        if self._matrix.sent:
            self._matrix.renew()
        if self._int16.sent:
            self._int16.renew()
        self.read_subscriptions()

    def read_subscriptions(self) -> None:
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

    def announce(self, topic: str, keys: dict[str, Any]) -> None:
        if topic in self.wanted:
            send(self.socket, topic.encode(), SNDMORE)
            send(self.socket, self._pack({"v": VERSION} | keys))

    def _send_canvas(self, topic: bytes, header: dict[str, Any], canvas: _Canvas) -> None:
        send(self.socket, topic, SNDMORE)
        send(self.socket, self._pack(header), SNDMORE)
        send(self.socket, canvas.frame)
        canvas.sent = True

    def _send_factors(self, header: dict[str, Any], weights: Any, waveform: Any) -> None:
        if weights is None:  # a full-rank matrix has no factors
            header, (weights, waveform) = header | {"valid": False}, self._no_factors
        send(self.socket, b"factors", SNDMORE)
        send(self.socket, self._pack(header), SNDMORE)
        send(self.socket, weights, SNDMORE)
        send(self.socket, waveform)
