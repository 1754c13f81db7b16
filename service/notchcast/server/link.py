"""The private line between the pulse process and its worker.

A message names a method at the other end and gives its arguments. Pickle is safe here: only this
user can enter the socket's folder, and the folder is removed once the two have met.
"""

import os
import pickle
import subprocess
import sys
from tempfile import TemporaryDirectory
from typing import Any

import zmq

from notchcast.config import Config
from notchcast.server.machine import lower_priority, socket_folder
from notchcast_protocol.sockets import NOBLOCK

_QUEUE_MESSAGES = 64  # bounds what a stalled worker makes the pulse process keep
_BULKY_BYTES = 2**18  # below this, a copy costs less than a frame of its own


class Line:
    """Either end. It has an I/O thread of its own, so that pulses do not queue behind it."""

    def __init__(self, folder: str, context: zmq.Context | None = None) -> None:
        """The worker listens; the pulse process, which brings its context, connects."""
        self.socket = socket = (context or zmq.Context()).socket(zmq.PAIR)
        socket.hwm, socket.reconnect_ivl, socket.linger = _QUEUE_MESSAGES, 20, 0
        (socket.connect if context else socket.bind)(f"ipc://{folder}/worker")

    def post(self, method: str, *arguments: Any, flags: int = 0) -> None:
        """Large arrays get frames of their own, so that the pulse process need not copy them."""
        frames: list[Any] = []

        def stays_inline(buffer: pickle.PickleBuffer) -> bool:
            if buffer.raw().nbytes < _BULKY_BYTES:
                return True
            frames.append(_frame_behind(buffer.raw()))
            return False

        head = pickle.dumps((method, arguments), protocol=5, buffer_callback=stays_inline)
        self.socket.send_multipart([head, *frames], flags)

    def fetch(self) -> tuple[str, tuple[Any, ...]]:
        head, *frames = self.socket.recv_multipart(copy=False)
        return pickle.loads(head.buffer, buffers=[frame.buffer for frame in frames])


def _frame_behind(data: memoryview) -> zmq.Frame | memoryview:
    """An array that came in a frame can go back in the same one."""
    owner: Any = data
    while (base := getattr(owner, "obj", getattr(owner, "base", None))) is not None:
        owner = base
    return owner if isinstance(owner, zmq.Frame) and len(owner) == data.nbytes else data


class WorkerLink:
    """The pulse process's end. It never waits for the worker while pulses flow."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._context = zmq.Context()
        self._start()

    def tell(self, method: str, *arguments: Any) -> bool:
        """False if the worker is too far behind to take it."""
        try:
            self.line.post(method, *arguments, flags=NOBLOCK)
        except zmq.Again:
            return False
        return True

    def log(self, level: str, event: str, **keys: Any) -> None:
        self.tell("log", level, event, keys)

    def wait_for_room(self, timeout_ms: int = 5000) -> None:
        if self.alive:
            self.line.socket.poll(timeout_ms, zmq.POLLOUT)

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def restart(self) -> None:
        """After an OSError nothing has changed, and it can be tried again."""
        old = self.line, self._process, self._folder
        self._start()
        _hang_up(*old)
        lower_priority(self._config.realtime, self._process.pid)  # it inherits the pulse core

    def close(self, timeout_s: float = 20.0) -> None:
        """Let the worker finish what it was told."""
        if self._context.closed:
            return
        try:
            self.tell("stop")
            self._process.wait(timeout_s)
        except subprocess.TimeoutExpired:
            self._process.kill()
        finally:
            _hang_up(self.line, self._process, self._folder)
            self._context.term()

    def _start(self) -> None:
        folder = socket_folder()
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "notchcast.server.worker", folder.name],
            stdin=subprocess.PIPE,  # its end tells the worker that this process has died
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"},
            process_group=0,  # Ctrl-C is for the pulse process, which then stops the worker
        )
        self._folder, self.line = folder, Line(folder.name, self._context)
        self.tell("start", self._config)


def _hang_up(line: Line, process: subprocess.Popen[bytes], folder: TemporaryDirectory[str]) -> None:
    line.socket.close()
    process.communicate()
    folder.cleanup()
