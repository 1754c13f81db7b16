"""The private line between the pulse process and its worker.

A message names a method at the other end and gives its arguments. Pickle is safe here: only this
user can enter the socket's folder, and the folder is removed once the two have met.
"""

import os
import pickle
import shutil
import subprocess
import sys
import tempfile
from typing import Any, ClassVar

import numpy as np
import zmq

from notchcast.config import Config
from notchcast.engine.snapshot import Snapshot
from notchcast.server.machine import step_aside
from notchcast_protocol.sockets import NOBLOCK

_QUEUE_MESSAGES = 64
_BULKY_BYTES = 2**18


def post(socket: zmq.Socket, method: str, *arguments: Any, flags: int = 0) -> None:
    """Large arrays get frames of their own, so that the pulse process need not copy them."""
    frames: list[Any] = []

    def stays_inline(buffer: pickle.PickleBuffer) -> bool:
        if buffer.raw().nbytes < _BULKY_BYTES:
            return True
        frames.append(_frame_behind(buffer.raw()))
        return False

    head = pickle.dumps((method, arguments), protocol=5, buffer_callback=stays_inline)
    socket.send_multipart([head, *frames], flags)


def _frame_behind(data: memoryview) -> zmq.Frame | memoryview:
    """An array that came in a frame can go back in the same one."""
    owner: Any = data
    while (base := getattr(owner, "obj", getattr(owner, "base", None))) is not None:
        owner = base
    return owner if isinstance(owner, zmq.Frame) and len(owner) == data.nbytes else data


class Bundle:
    """A copy of many arrays, made in one pass. It arrives as their dict.

    Pickling a snapshot's arrays one by one would hold up the pulse path for a millisecond.
    """

    _layouts: ClassVar[dict[tuple[str, ...], bytes]] = {}  # an engine's arrays keep their shapes

    def __init__(self, arrays: dict[str, Any]) -> None:
        names = tuple(arrays)
        if names not in self._layouts:
            fields = [(name, array.dtype, array.shape) for name, array in arrays.items()]
            self._layouts[names] = pickle.dumps(np.dtype(fields))
        self._layout, self._data = self._layouts[names], b"".join(arrays.values())

    def __reduce__(self) -> tuple[Any, ...]:
        return _unbundle, (self._layout, pickle.PickleBuffer(self._data))


def _unbundle(layout: bytes, data: Any) -> dict[str, np.ndarray]:
    whole = np.frombuffer(data, pickle.loads(layout))
    return {name: whole[name][0, ...] for name in whole.dtype.names or ()}


def bundled(snapshot: Snapshot) -> Snapshot:
    arrays: Any = Bundle(snapshot.arrays) if snapshot.arrays else {}
    return snapshot._replace(arrays=arrays)


def fetch(socket: zmq.Socket) -> tuple[str, tuple[Any, ...]]:
    head, *frames = socket.recv_multipart(copy=False)
    return pickle.loads(head.buffer, buffers=[frame.buffer for frame in frames])


def new_socket(context: zmq.Context) -> zmq.Socket:
    socket = context.socket(zmq.PAIR)
    socket.hwm, socket.reconnect_ivl, socket.linger = _QUEUE_MESSAGES, 20, 0
    return socket


class WorkerLink:
    """The pulse process's end. It never waits for the worker while pulses flow."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._context = zmq.Context()  # its own I/O thread, so that pulses do not queue behind it
        self._start()

    def tell(self, method: str, *arguments: Any) -> bool:
        """False if the worker is too far behind to take it."""
        try:
            post(self.socket, method, *arguments, flags=NOBLOCK)
        except zmq.Again:
            return False
        return True

    def log(self, level: str, event: str, **keys: Any) -> None:
        self.tell("log", level, event, keys)

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def restart(self) -> None:
        self._hang_up()
        self._start()
        step_aside(self._config.realtime, self._process.pid)  # at once: it inherits the pulse core

    def close(self, timeout_s: float = 20.0) -> int:
        """Let the worker finish what it was told. Returns its exit code."""
        try:
            self.tell("stop")
            return self._process.wait(timeout_s)
        except subprocess.TimeoutExpired:
            self._process.kill()
            return self._process.wait()
        finally:
            self._hang_up()
            self._context.term()

    def _start(self) -> None:
        self._folder = tempfile.mkdtemp(prefix="notchcast-")
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "notchcast.server.worker", self._folder],
            stdin=subprocess.PIPE,  # its end tells the worker that this process has died
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"},
            process_group=0,  # Ctrl-C is for the pulse process, which then stops the worker
        )
        self.socket = new_socket(self._context)
        self.socket.connect(f"ipc://{self._folder}/worker")
        self.tell("start", self._config)

    def _hang_up(self) -> None:
        self.socket.close()
        self._process.communicate()
        shutil.rmtree(self._folder, ignore_errors=True)
