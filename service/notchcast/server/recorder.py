"""The pulse process's side of a capture: it notes events, and the worker writes them."""

from typing import Any

import msgpack

from notchcast.engine.decision import Decision
from notchcast.engine.engine import Engine
from notchcast.engine.fingerprint import fingerprint
from notchcast.engine.parcel import Parcel
from notchcast.engine.snapshot import Snapshot
from notchcast.server.bundle import bundled
from notchcast.server.requests import Worker
from notchcast.store.capture import Record

_BATCH_BYTES = 2**16  # small enough that passing one on delays no pulse


class Recorder:
    def __init__(self, engine: Engine, worker: Worker, name: str, pulses: int) -> None:
        self._worker, self._wanted = worker, pulses
        self._pack = msgpack.Packer().pack
        self._unfingerprinted: list[tuple[bytes, Decision | None]] = []
        self._batch: list[Record] = []
        self._batch_bytes = self._pulses = 0
        self._written = False
        self._problem: str | None = None
        self.name, self.running = name, True
        snapshot = bundled(engine.snapshot(copy=False, with_hold=True))
        self._note("start", engine.config.signal_path(), engine.file_samples, snapshot)

    def observed(self, frame: bytes, decision: Decision | None) -> None:
        """This comes before publishing, so the work is left to `catch_up`."""
        if self.running and self._pulses < self._wanted:
            self._pulses += 1
            self._unfingerprinted.append((frame, decision))

    def changed(self, kind: str, change: Parcel | Snapshot) -> None:
        if self.running:
            self._note(kind, bundled(change) if isinstance(change, Snapshot) else change)

    def catch_up(self) -> None:
        self._fingerprint()
        if self._pulses == self._wanted:
            self.stop()
        elif self._batch_bytes >= _BATCH_BYTES:
            self.flush()

    def flush(self) -> None:
        # A capture with a hole in it could not be replayed, so it ends where the hole would be.
        if self._batch and not self._worker.tell("capture", self.name, self._batch):
            self.finished("the disk could not keep up, so the capture ends early")
        self._batch, self._batch_bytes = [], 0

    def stop(self) -> None:
        if self.running:
            self._note("end")
            self.flush()
            self.running = False

    def finished(self, problem: str | None) -> None:
        problem = problem and problem.encode(errors="backslashreplace").decode()  # it names a path
        self.running, self._written, self._problem = False, True, problem
        self._batch = []

    def status(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "pulses": self._pulses,
            "finished": self._written,
            "error": self._problem,
        }

    def _note(self, *record: Any) -> None:
        self._fingerprint()
        self._batch.append(record)

    def _fingerprint(self) -> None:
        for frame, decision in self._unfingerprinted:
            outcome = self._pack(fingerprint(decision)) if decision else None
            self._batch.append(("observation", frame, outcome))
            self._batch_bytes += len(frame) + len(outcome or b"")
        self._unfingerprinted.clear()
