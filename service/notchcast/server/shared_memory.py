"""Moving bytes through shared memory, for one controller on this machine.

The segment has no name: a controller is handed it over a socket. So it goes with its last user,
however that ends.
"""

import math
import mmap
import os
import select
import socket
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from tempfile import TemporaryFile
from typing import IO, Any

import numpy as np

from notchcast.config import Config
from notchcast.engine.topics import Frames
from notchcast.errors import InputError
from notchcast.server.endpoints import Endpoints
from notchcast_protocol import segment
from notchcast_protocol.decision import DECISION_TOPICS
from notchcast_protocol.limits import MAX_OBSERVATION_BYTES, MAX_STANDBY_PULSES
from notchcast_protocol.shared_memory import FOLDER, GRANTED, TAKEN, Bell, keep_core_ns, socket_path
from notchcast_protocol.sockets import Waiter

_OBSERVATION_BYTES = 2 * MAX_OBSERVATION_BYTES + 2**12  # one may come while the last is read
_LEAST_DECISION_BYTES = 32 * 2**20  # `state` can be large where the matrix is small
_STANDBY_BYTES = 128 * 2**20  # beyond this, the reader must keep up while a reach is made
_SPARE_PULSES = 12  # beyond the lead, for the reader to be kept from its core
_WANTED = [  # for each value of the segment's topics byte
    {topic for bit, topic in enumerate(DECISION_TOPICS) if bits >> bit & 1} for bits in range(256)
]


class _Samples:
    """A matrix that is rendered once it has its place in the segment."""

    def __init__(self, shape: tuple[int, ...], dtype: type) -> None:
        self._shape, self._dtype = shape, np.dtype(dtype)
        self.nbytes = math.prod(shape) * self._dtype.itemsize
        self.source: Callable[[Any], object]

    def render(self, memory: mmap.mmap, at: int) -> None:
        self.source(np.ndarray(self._shape, self._dtype, memory, at))


class SharedMemoryTransport:
    def __init__(self, endpoints: Endpoints, config: Config, name: str) -> None:
        self._endpoints, self._name = endpoints, name
        size = segment.HEADER_BYTES + _OBSERVATION_BYTES + _decision_bytes(config)
        self._file = endpoints.enter_context(TemporaryFile(dir=FOLDER))  # noqa: SIM115
        self._memory = _reserve(self._file, size)
        self._samples: dict[tuple[str, int], _Samples] = {}  # by topic and length
        for shape in config.matrix_shapes:
            self._samples["matrix", shape[1]] = _Samples(shape, np.complex64)
            self._samples["int16", shape[1]] = _Samples((*shape, 2), np.int16)
        self._factor_bytes = 8 * max(map(sum, config.matrix_shapes))
        self.overflows: Counter[str] = Counter()
        self.turned_away = 0  # controllers that came while another had the segment
        self._overflowing: set[bytes] = set()
        self._callers = select.poll()
        self._bell: Bell | None = None
        self._detach()
        endpoints.callback(self._hang_up)

    @property
    def wanted(self) -> set[str]:
        return _WANTED[self._memory[segment.TOPICS_AT]]

    def bind(self) -> str:
        self._listener = self._endpoints.listen(
            socket_path(self._name), f"shared memory {self._name!r}"
        )
        self._callers.register(self._listener, select.POLLIN)
        return self._name

    def receive(self) -> bytes | Iterator[bytes | None]:
        """The observation that waits, or a backlog, where None is a message of several frames."""
        frames = self._reader.read()
        return self._backlog(frames) if self._reader.ready() or len(frames) != 1 else frames[0]

    def fill(self, kind: tuple[str, int], render: Callable[[Any], object]) -> _Samples:
        samples = self._samples[kind]
        samples.source = render
        return samples

    def send(self, messages: list[Frames]) -> None:
        for frames in messages:
            if type(last := frames[-1]) is _Samples:
                written = self._writer.write(frames[:-1], last.nbytes, last.render)
            else:
                written = self._writer.write(frames, self._factor_bytes)
            if written:
                self._overflowing.discard(frames[0])
            elif frames[0] not in self._overflowing:
                self._overflowing.add(frames[0])
                self.overflows[frames[0].decode()] += 1
        if self._writer.reader_sleeps() and self._bell:
            self._bell.ring()

    def make_ready(self) -> None:
        self._writer.make_ready()

    def admit(self) -> bool:
        """Between pulses: let a controller go, or come. Returns whether one came."""
        called = self._callers.poll(0)  # first: a successor calls only after the last has gone
        if self._bell and self._bell.hung_up():
            self._detach()
        if called:
            with suppress(OSError), self._listener.accept()[0] as caller:  # it may have gone
                if not self._bell:
                    socket.send_fds(caller, [GRANTED], [self._file.fileno()])
                    self._bell = Bell(caller.dup())
                    return True
                caller.send(TAKEN)
                self.turned_away += 1
        return False

    def sleep(self, until_readable: Callable[[list[int]], object]) -> None:
        """Unless an observation waits. `until_readable` takes the descriptors that end it."""
        sockets = [self._listener, self._bell.socket] if self._bell else [self._listener]
        self._reader.sleep(partial(until_readable, [each.fileno() for each in sockets]))

    def _doze(self, timeout_s: float) -> None:
        if (bell := self._bell) and not bell.hung_up():
            self._reader.sleep(partial(bell.wait, timeout_s))

    def _hang_up(self) -> None:
        if self._bell:
            self._bell.socket.close()
        self._bell = None

    def _detach(self) -> None:
        """Whatever state a controller died in, the next starts from nothing."""
        self._hang_up()
        self._overflowing.clear()
        segment.lay_out(self._memory, _OBSERVATION_BYTES)
        self._reader = segment.Reader(self._memory, segment.OBSERVATIONS_AT)
        self._writer = segment.Writer(self._memory, segment.DECISIONS_AT)
        self.wait = Waiter(self._reader.ready, self._doze, keep_core_ns()).wait

    def _backlog(self, frames: list[bytes]) -> Iterator[bytes | None]:
        """From `frames` on. It stops at a limit, so that a flood cannot put off every decision."""
        room_bytes = _OBSERVATION_BYTES
        for left in reversed(range(segment.DEPTH)):
            yield frames[0] if len(frames) == 1 else None
            room_bytes -= sum(map(len, frames))
            if not left or room_bytes <= 0 or not self._reader.ready():
                return
            frames = self._reader.read()


def _decision_bytes(config: Config) -> int:
    """Room for every decision that can still be in time, on every topic."""
    pulse_bytes = 2 * config.matrix_bytes
    fresh = (config.prediction.lead + _SPARE_PULSES) * pulse_bytes
    standby = min(MAX_STANDBY_PULSES * pulse_bytes, _STANDBY_BYTES)
    return max(_LEAST_DECISION_BYTES, fresh + standby)


def _reserve(file: IO[bytes], size: int) -> mmap.mmap:
    """Every page, now: one that was missing later would be a SIGBUS in the middle of a pulse."""
    try:
        os.posix_fallocate(file.fileno(), 0, size)
        return mmap.mmap(file.fileno(), size, mmap.MAP_SHARED | mmap.MAP_POPULATE)
    except OSError as error:
        raise InputError(
            f"sockets.shared_memory needs {size / 2**20:.0f} MiB in {FOLDER}: {error.strerror}. "
            "Make room there (in Docker, with --shm-size), or leave the setting out"
        ) from None
