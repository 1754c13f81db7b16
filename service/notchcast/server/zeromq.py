"""Moving bytes over ZeroMQ: observations in, and messages out to those who listen."""

import math
import mmap
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import zmq

from notchcast.config import Config
from notchcast.engine.topics import Frames, notice
from notchcast.server.endpoints import Endpoints
from notchcast_protocol.decision import DECISION_TOPICS, TOPICS
from notchcast_protocol.limits import MAX_STANDBY_PULSES
from notchcast_protocol.sockets import (
    NOBLOCK,
    SNDMORE,
    discard_rest,
    readable,
    receive,
    send,
    socket_waiter,
)

# libzmq silently drops a sender, and what it has queued, for a frame above this. It is far above
# the decoder's limit, so that a frame which is merely too long is refused with a reason.
_MAX_FRAME_BYTES = 32 * 2**20
_QUEUE_OBSERVATIONS = 128  # from each sender: twice the longest lead
_BACKLOG_BYTES = 64 * 2**20  # read at once: a dozen of the largest observations
_QUEUE_BYTES = 32 * 2**20  # of matrices: what a stalled subscriber may cost, if that is enough
_STANDBY_BYTES = 128 * 2**20  # the same, to hold a whole reach of standby decisions made at once
_SPARE_PULSES = 12  # beyond the lead, for ZeroMQ's thread to be kept from its core
_FIRST_OF_SEVERAL = SNDMORE | NOBLOCK


def queue_messages(config: Config) -> int:
    """Room for every decision that can still be in time on two topics, or a backlog's on all four.

    It cannot follow the subscriptions. libzmq tells a new size even to peers that it has just
    freed, and may take a queue that has shrunk as full for good.
    """
    # Doubled again, because libzmq hears of a reader's progress only at each half of the queue.
    needed = 2 * 2 * (config.prediction.lead + _SPARE_PULSES)
    standby = min(needed + 2 * 2 * MAX_STANDBY_PULSES, _STANDBY_BYTES // config.matrix_bytes)
    return max(needed, standby, min(_QUEUE_BYTES // config.matrix_bytes, 512))


def _zeros(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """Every page is the system's one page of zeros, so that copying them spares the cache."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    return np.ndarray(shape, dtype, mmap.mmap(-1, size, mmap.MAP_PRIVATE, mmap.PROT_READ))


class ZeroMqTransport:
    def __init__(self, endpoints: Endpoints, config: Config) -> None:
        self.observations = endpoints.socket(
            zmq.PULL, rcvhwm=_QUEUE_OBSERVATIONS, maxmsgsize=_MAX_FRAME_BYTES
        )
        self.decisions = endpoints.socket(
            zmq.XPUB, sndhwm=queue_messages(config), xpub_verbose=1, xpub_nodrop=1, maxmsgsize=4096
        )
        self.overflows: Counter[str] = Counter()  # by topic: times that a subscriber began to miss
        self.wait = socket_waiter(self.observations).wait
        self.wanted: set[str] = set()  # the topics that anyone listens to
        self.wants_decisions = False
        self._prefixes: set[bytes] = set()
        self._blanks: dict[tuple[str, int], np.ndarray] = {}  # by topic and length
        for shape in config.matrix_shapes:
            self._blanks["matrix", shape[1]] = _zeros(shape, np.complex64)
            self._blanks["int16", shape[1]] = _zeros((*shape, 2), np.int16)
        self._fresh: dict[tuple[str, int], tuple[zmq.Frame, np.ndarray]] = {}
        self.make_ready()

    def receive(self) -> bytes | Iterable[bytes | None]:
        """The observation that waits, or a backlog, where None is a message of several frames."""
        frame = receive(self.observations)
        return self._backlog(frame) if readable(self.observations) else frame

    def fill(self, kind: tuple[str, int], render: Callable[[Any], object]) -> zmq.Frame:
        """Render samples straight into a frame. Once sent, it is never written again."""
        frame, samples = self._fresh.pop(kind)
        render(samples)
        return frame

    def send(self, messages: list[Frames]) -> None:
        """All are rendered by now, so ZeroMQ's thread wakes once for every topic."""
        socket = self.decisions
        for frames in messages:
            try:
                send(socket, frames[0], _FIRST_OF_SEVERAL)
            except zmq.Again:
                self._send_past_full_queues(frames)
                continue
            for frame in frames[1:-1]:
                send(socket, frame, SNDMORE)
            send(socket, frames[-1])

    def announce(self, topic: str, keys: dict[str, Any]) -> None:
        if topic in self.wanted:
            self.send([notice(topic, keys)])

    def make_ready(self) -> None:
        """Between pulses: replace the frames that were sent, and catch up with subscribers."""
        for kind, blank in self._blanks.items():
            if kind not in self._fresh:
                # ZeroMQ's own memory. Lending it ours would start a Python thread to take it back.
                frame = zmq.Frame(blank, copy=True)
                self._fresh[kind] = frame, np.ndarray(blank.shape, blank.dtype, frame.buffer)
        self.read_subscriptions()

    def read_subscriptions(self) -> bool:
        """Returns whether anyone was welcomed."""
        welcomed = False
        # Asking also tells libzmq how far each reader has got, which it needs before a send.
        while readable(self.decisions):
            event = receive(self.decisions)
            discard_rest(self.decisions)
            subscribed, prefix = event[:1] == b"\x01", event[1:]
            if not any(topic.encode().startswith(prefix) for topic in TOPICS):
                continue
            if subscribed:
                self._prefixes.add(prefix)
            elif event[:1] == b"\x00":
                self._prefixes.discard(prefix)
            self.wanted = {t for t in TOPICS if t.encode().startswith(tuple(self._prefixes))}
            self.wants_decisions = not self.wanted.isdisjoint(DECISION_TOPICS)
            if subscribed and prefix == b"welcome":
                self.announce("welcome", {})
                welcomed = True
        return welcomed

    def warm_up(self, frames: Iterable[bytes], serve: Callable[[], None]) -> None:
        """Have `serve` answer each frame through the real sockets, on every topic."""
        context = self.observations.context
        with context.socket(zmq.PUSH) as sender, context.socket(zmq.SUB) as reader:
            for own, peer in (self.observations, sender), (self.decisions, reader):
                own.bind(address := f"inproc://warm-{id(own)}")
                peer.connect(address)
            reader.subscribe("")
            self.decisions.poll()
            self.read_subscriptions()
            for index, frame in enumerate(frames):
                sender.send(frame)
                serve()
                while index % 2 and reader.poll(0):  # every other time, so that frames overlap
                    reader.recv_multipart(copy=False)
        self.overflows.clear()

    def _send_past_full_queues(self, frames: Frames) -> None:
        """libzmq then leaves those subscribers out, and says no more, until they have caught up."""
        self.overflows[frames[0].decode()] += 1
        self.decisions.xpub_nodrop = 0
        self.decisions.send_multipart(frames)
        self.decisions.xpub_nodrop = 1

    def _backlog(self, frame: bytes) -> Iterator[bytes | None]:
        """From `frame` on. It stops at a limit, so that a flood cannot put off every decision."""
        socket, room_bytes = self.observations, _BACKLOG_BYTES
        for left in reversed(range(2 * _QUEUE_OBSERVATIONS)):
            yield None if discard_rest(socket) else frame
            room_bytes -= len(frame)
            if not left or room_bytes <= 0 or not readable(socket):
                return
            frame = receive(socket)
