"""The low-priority process that does whatever may block: logs, metrics, files and training."""

import os
import queue
import shutil
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import zmq

from notchcast.config import Config
from notchcast.engine.parcel import Parcel
from notchcast.engine.snapshot import Snapshot
from notchcast.errors import InputError
from notchcast.server import link
from notchcast.server.logs import new_logger
from notchcast.server.machine import step_aside
from notchcast.store.capture import CaptureWriter, Record
from notchcast.store.checkpoint import save_checkpoint


class _Lane:
    """A thread with a bounded queue, for work that must not hold up the other kinds."""

    def __init__(self, size: int) -> None:
        self._jobs: queue.Queue[Callable[[], None]] = queue.Queue(size)
        threading.Thread(target=self._run, daemon=True).start()

    def offer(self, job: Callable[[], None]) -> bool:
        try:
            self._jobs.put_nowait(job)
        except queue.Full:
            return False
        return True

    def drain(self, timeout_s: float) -> None:
        done = threading.Event()
        if self.offer(done.set):
            done.wait(timeout_s)

    def _run(self) -> None:
        while True:
            with suppress(OSError):  # a closed log pipe
                self._jobs.get()()


class Worker:
    """Each public method is a message that the pulse process may send."""

    def __init__(self, socket: zmq.Socket, config: Config) -> None:
        self._socket, self._config = socket, config
        self._logger = new_logger()
        self._logs, self._jobs = _Lane(1000), _Lane(16)
        self._finished: queue.SimpleQueue[tuple[Any, ...]] = queue.SimpleQueue()
        self._exporter: Any = None
        self._capture: CaptureWriter | None = None
        self._saved = True
        self.preparing = 0  # jobs whose results are still to be sent

    def open(self) -> None:
        metrics = self._config.metrics
        if metrics.port:
            from notchcast.server.metrics import Exporter

            try:
                self._exporter = Exporter(metrics.host, metrics.port)
            except OSError as error:
                cause = str(error).replace("already ", "")  # no line may say "ready" before it is
                raise InputError(f"cannot serve metrics on port {metrics.port}: {cause}") from None

    def send_finished(self) -> None:
        while not self._finished.empty():
            link.post(self._socket, *self._finished.get())
            self.preparing -= 1

    def log(self, level: str, event: str, keys: dict[str, Any]) -> None:
        self._logs.offer(lambda: getattr(self._logger, level)(event, **keys))

    def status(self, status: dict[str, Any]) -> None:
        if self._exporter:
            self._exporter.status = status

    def checkpoint(self, ticket: Any, snapshot: Snapshot) -> None:
        path, problem = self._config.storage.state_file, None
        assert path is not None
        try:
            save_checkpoint(path, self._config, snapshot)
        except OSError as error:
            problem = f"cannot write {path}: {error.strerror}"
            self.log("error", "checkpoint failed", {"cause": problem})
        self._saved = problem is None
        link.post(self._socket, "checkpointed", ticket, problem)

    def prepare(self, ticket: Any, parcel: Parcel) -> None:
        if self._jobs.offer(lambda: self._prepare(ticket, parcel)):
            self.preparing += 1
        else:
            link.post(self._socket, "prepared", ticket, None, "the worker has too much to prepare")

    def capture(self, name: str, records: list[Record]) -> None:
        """Append to the capture of this name, which a "start" record opens and an "end" closes."""
        folder = self._config.storage.capture_folder
        assert folder is not None
        try:
            if records[0][0] == "start":
                folder.mkdir(parents=True, exist_ok=True)
                self._capture = CaptureWriter(folder / name)
            if self._capture:
                self._capture.write(records)
                if records[-1][0] == "end":
                    self._close_capture(name, None)
        except OSError as error:
            self._close_capture(name, f"cannot write {folder / name}: {error.strerror}")

    def stop(self) -> None:
        self._logs.drain(timeout_s=1.0)
        os._exit(0 if self._saved else 1)  # without waiting for a blocked log or a long job

    def _prepare(self, ticket: Any, parcel: Parcel) -> None:
        try:
            from notchcast.jobs import prepare  # needs Numba, which most workers never do

            self._finished.put(("prepared", ticket, prepare(self._config, parcel), None))
        except Exception as error:  # whatever went wrong, the pulse process waits for an answer
            self._finished.put(("prepared", ticket, None, str(error) or type(error).__name__))

    def _close_capture(self, name: str, problem: str | None) -> None:
        if self._capture:
            with suppress(OSError):
                self._capture.close()
        self._capture = None
        link.post(self._socket, "captured", name, problem)


def _exit_with_parent(folder: str) -> None:
    os.read(sys.stdin.fileno(), 1)
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(1)


def main(folder: str) -> None:
    # The pulse process stops this one, after its last checkpoint. A background group may log.
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGTTOU:
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, args=[folder], daemon=True).start()
    socket = link.new_socket(zmq.Context())
    socket.bind(f"ipc://{folder}/worker")
    _, (config,) = link.fetch(socket)
    shutil.rmtree(folder)
    step_aside(config.realtime)
    worker, problem = Worker(socket, config), None
    try:
        worker.open()
    except InputError as error:
        problem = str(error)
    link.post(socket, "started", problem)
    while True:
        if socket.poll(20 if worker.preparing else None):
            method, arguments = link.fetch(socket)
            getattr(worker, method)(*arguments)
        worker.send_finished()


if __name__ == "__main__":
    main(sys.argv[1])
