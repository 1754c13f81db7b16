"""The low-priority process that does whatever may block: logs, metrics, files and training."""

import gc
import os
import queue
import shutil
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from time import monotonic, sleep
from typing import Any

from notchcast.config import Config
from notchcast.engine.parcel import Parcel
from notchcast.engine.snapshot import Snapshot
from notchcast.engine.transmit.bank import DESIGNS
from notchcast.errors import InputError
from notchcast.jobs import prepare, warm_up
from notchcast.server.link import Line
from notchcast.server.logs import new_logger
from notchcast.server.machine import give_way_often, keep_freed_memory, lower_priority
from notchcast.store.capture import CaptureWriter, Record
from notchcast.store.checkpoint import save_checkpoint

_QUEUED_LOGS = 1000  # a blocked log loses lines, and takes no more memory
_QUEUED_JOBS = 16  # each may hold a whole matrix
_JOB_ARRAY_BYTES = 2**23  # of a search's largest transform
_DESIGNS_INTERVAL_S = 0.15  # so that masks gather: a design alone costs four times one of many
_RESULTS_POLL_MS = 20  # short beside any job


class _JobThread:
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

    def __init__(self, line: Line, config: Config) -> None:
        self._line, self._config = line, config
        self._logger = new_logger()
        self._logs, self._jobs = _JobThread(_QUEUED_LOGS), _JobThread(_QUEUED_JOBS)
        self._searches = _JobThread(_QUEUED_JOBS)  # so that a waveform never waits for one
        self._finished: queue.SimpleQueue[tuple[Any, ...]] = queue.SimpleQueue()
        self._exporter: Any = None
        self._capture: CaptureWriter | None = None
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
            self._line.post(*self._finished.get())
            self.preparing -= 1

    def log(self, level: str, event: str, keys: dict[str, Any]) -> None:
        self._logs.offer(lambda: getattr(self._logger, level)(event, **keys))

    def status(self, status: dict[str, Any]) -> None:
        if self._exporter:
            self._exporter.status = status

    def checkpoint(self, number: int, snapshot: Snapshot) -> None:
        path, problem = self._config.storage.state_file, None
        assert path is not None
        try:
            save_checkpoint(path, self._config, snapshot)
        except OSError as error:
            problem = f"cannot write {path}: {error.strerror}"
            self.log("error", "checkpoint failed", {"cause": problem})
        self._line.post("answer", number, problem)

    def prepare(self, number: int, parcel: Parcel) -> None:
        jobs = self._searches if parcel.stage == "occupancy" else self._jobs
        if jobs.offer(lambda: self._prepare(number, parcel)):
            self.preparing += 1
        else:
            self._line.post("answer", number, None, "the worker has too much to prepare")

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
        os._exit(0)  # without waiting for a blocked log or a long job

    def _prepare(self, number: int, parcel: Parcel) -> None:
        if self._config.realtime.idle_worker:
            give_way_often()
        due_s = monotonic() + _DESIGNS_INTERVAL_S * parcel.kind.startswith(DESIGNS)
        try:
            prepared = prepare(self._config, parcel)
            sleep(max(due_s - monotonic(), 0))
            self._finished.put(("answer", number, prepared, None))
        except Exception as error:  # whatever went wrong, the pulse process waits for an answer
            self._finished.put(("answer", number, None, str(error) or type(error).__name__))

    def _close_capture(self, name: str, problem: str | None) -> None:
        if self._capture:
            with suppress(OSError):
                self._capture.close()
        self._capture = None
        self._line.post("captured", name, problem)


def _exit_with_parent(folder: str) -> None:
    os.read(sys.stdin.fileno(), 1)
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(1)


def main(folder: str) -> None:
    # The pulse process stops this one, once it has no more work. A background group may log.
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGTTOU:
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, args=[folder], daemon=True).start()
    line = Line(folder)
    _, (config,) = line.fetch()
    shutil.rmtree(folder, ignore_errors=True)
    warm_up()  # first, since the start waits for it
    gc.freeze()
    lower_priority(config.realtime)
    keep_freed_memory(_JOB_ARRAY_BYTES)
    worker, problem = Worker(line, config), None
    try:
        worker.open()
    except InputError as error:
        problem = str(error)
    line.post("started", problem)
    while True:
        if line.socket.poll(_RESULTS_POLL_MS if worker.preparing else None):
            method, arguments = line.fetch()
            getattr(worker, method)(*arguments)
        worker.send_finished()


if __name__ == "__main__":
    main(sys.argv[1])
