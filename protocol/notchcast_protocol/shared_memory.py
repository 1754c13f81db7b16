"""A client's pulses through shared memory, and the socket at which it meets the service."""

import os
import re
import select
import socket
import sys
from collections import deque
from collections.abc import Collection
from contextlib import suppress
from mmap import mmap
from time import monotonic, sleep

from notchcast_protocol.decision import DECISION_TOPICS
from notchcast_protocol.errors import ServiceError
from notchcast_protocol.segment import (
    DECISIONS_AT,
    DEPTH,
    MAGIC,
    OBSERVATIONS_AT,
    TOPICS_AT,
    Reader,
    Writer,
)
from notchcast_protocol.sockets import Waiter
from notchcast_protocol.zeromq import Message

FOLDER = "/dev/shm"
GRANTED, TAKEN = b"+", b"-"  # the service's answer to a connection
_KEEP_CORE_NS = 50_000  # an answer comes sooner, and no other thread need run for it
_LONGEST_POLL_S = 3600  # its milliseconds must fit a C int
_RETRY_S = 0.02  # as for the ZeroMQ sockets


def keep_core_ns() -> int:
    """How long a wait in this thread goes without a yield, which may give the worker its core.

    At a real-time priority it cannot, and ZeroMQ's thread on the same core runs only at a yield.
    """
    return 0 if os.sched_getparam(0).sched_priority else _KEEP_CORE_NS


def socket_path(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_.-]{1,64}", name):
        raise ValueError("write a shared memory's name in 1 to 64 letters, digits, _, . or -")
    if sys.platform != "linux":
        raise ValueError("shared memory needs Linux")
    return f"{FOLDER}/notchcast-{name}"


class Bell:
    """Either end of the connection. A byte wakes the other side, and its end says that it died."""

    def __init__(self, connection: socket.socket) -> None:
        connection.setblocking(False)
        self.socket, self._poller = connection, select.poll()
        self._poller.register(connection, select.POLLIN)

    def ring(self) -> None:
        with suppress(OSError):  # it has been rung enough, or nobody is there
            self.socket.send(b"!", socket.MSG_NOSIGNAL)

    def wait(self, timeout_s: float) -> None:
        """It may return early."""
        if timeout_s >= 1e-3:
            self._poller.poll(int(1000 * min(timeout_s, _LONGEST_POLL_S)))
        else:  # `poll` counts in ms, and `select` takes only low descriptors
            with suppress(ValueError):
                select.select([self.socket], (), (), timeout_s)

    def hung_up(self) -> bool:
        """Also silences it."""
        try:
            while self._poller.poll(0):
                if not self.socket.recv(4096):
                    return True
        except ConnectionError:
            return True
        return False


class SharedMemoryLink:
    """It finds the service whenever that starts, and never waits for it."""

    def __init__(self, name: str, topics: Collection[str]) -> None:
        self._name, self._path = name, socket_path(name)
        self._topic_bits = sum(1 << DECISION_TOPICS.index(topic) for topic in topics)
        self._bell: Bell | None = None
        self._writer: Writer | None = None
        self._reader: Reader | None = None
        self._left: deque[list[bytes]] = deque(maxlen=DEPTH)  # unread when the service went away
        self._refusal: str | None = None
        self._asked_s = self._retry_s = 0.0
        self._wait = Waiter(self._has_message, self._sleep, keep_core_ns()).wait
        self._keep_up()

    def ready(self, since_s: float) -> bool:
        """Whether an observation sent now would be answered here. An older refusal may be stale."""
        attached = self._keep_up()
        if self._refusal and self._asked_s >= since_s:
            raise ServiceError(self._refusal)
        return attached

    def send(self, frame: bytes) -> bool:
        if self._writer is None and not self._keep_up():
            return False
        assert self._writer and self._bell
        written = self._writer.write((frame,))
        if self._writer.reader_sleeps():
            self._bell.ring()
        return self._keep_up() and written

    def wait(self, deadline_ns: int, spin_ns: int = 0) -> bool:
        if self._wait(deadline_ns, spin_ns):
            return True
        self._keep_up()
        return False

    def read(self) -> Message:
        """The message that `wait` found. It is a copy, which the caller may keep."""
        reader = self._reader
        topic, packed, *payloads = (
            reader.read() if reader and not self._left else self._left.popleft()
        )
        return topic.decode(), packed, payloads

    def service_hung_up(self) -> None:
        self._keep_up()

    def close(self) -> None:
        self._detach()
        self._retry_s = float("inf")

    def _has_message(self) -> bool:
        return bool(self._left) or (self._reader is not None and self._reader.ready())

    def _sleep(self, timeout_s: float) -> None:
        if self._keep_up():
            assert self._reader and self._bell
            bell = self._bell
            self._reader.sleep(lambda: bell.wait(timeout_s))
        elif not self._left:
            sleep(min(timeout_s, _RETRY_S / 10))

    def _keep_up(self) -> bool:
        """Follow the service's comings and goings. Returns whether the segment is ours."""
        try:
            if self._reader and self._bell:
                if not self._bell.hung_up():
                    return True
                while self._reader.ready():
                    self._left.append(self._reader.read())
            elif self._bell or monotonic() >= self._retry_s:
                self._attach(self._bell or self._connect())
                return True
            else:
                return False
        except BlockingIOError:  # no answer yet
            return False
        except (FileNotFoundError, ConnectionError):  # no service
            pass
        except (OSError, ServiceError) as error:
            self._refusal = f"cannot use the shared memory {self._name!r}: {error}"
        self._detach()
        return False

    def _connect(self) -> Bell:
        self._refusal, self._asked_s = None, monotonic()
        self._bell = bell = Bell(socket.socket(socket.AF_UNIX))
        try:
            bell.socket.connect(self._path)
        except BlockingIOError:  # its queue of connections is full, and this one is not in it
            raise ConnectionError from None
        return bell

    def _attach(self, bell: Bell) -> None:
        answer, files, _, _ = socket.recv_fds(bell.socket, 1, 1)
        if answer == TAKEN:
            raise ServiceError("another controller has it; stop that first, or connect by ZeroMQ")
        if not files:
            raise ConnectionError
        with os.fdopen(files[0], "rb", 0) as file:
            if os.fstat(file.fileno()).st_uid != os.geteuid():
                raise ServiceError("it is another user's")
            memory = mmap(file.fileno(), 0)
        if memory[: len(MAGIC)] != MAGIC:
            raise ServiceError("it has another version's layout")
        memory[TOPICS_AT] = self._topic_bits
        self._writer, self._reader = Writer(memory, OBSERVATIONS_AT), Reader(memory, DECISIONS_AT)

    def _detach(self) -> None:
        if self._bell:
            self._bell.socket.close()
        self._bell = self._writer = self._reader = None
        self._retry_s = monotonic() + _RETRY_S
