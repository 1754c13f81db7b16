"""What the pulse process has asked of the worker, and what it does with each reply."""

from typing import Any

import msgpack
import zmq

from notchcast.config.waveform_file import load_waveform
from notchcast.engine.engine import Engine
from notchcast.engine.parcel import Parcel
from notchcast.engine.snapshot import Snapshot
from notchcast.errors import InputError
from notchcast.server import link
from notchcast.server.link import WorkerLink
from notchcast.server.pulses import Pulses, Trial
from notchcast.server.recorder import Recorder
from notchcast.store.checkpoint import learned_part
from notchcast_protocol.limits import VERSION, pulses_between

Ticket = list[bytes]  # the envelope of a control request that waits for its answer

_BUSY = "the worker is too far behind; try again"


class Errands:
    def __init__(
        self, engine: Engine, pulses: Pulses, worker: WorkerLink, control_socket: zmq.Socket
    ) -> None:
        self._engine, self._pulses, self._worker = engine, pulses, worker
        self._control_socket = control_socket
        file = engine.config.waveform.file
        self._samples = load_waveform(file) if file else None
        self._waiting: dict[int, tuple[Ticket | None, int | None]] = {}
        self._numbered = self._before_reset = 0
        self._periodic = -1  # the number of the latest periodic checkpoint
        self._own = -1  # and of the latest job that the engine asked for

    def answer(self, ticket: Ticket | None, problem: str | None, keys: Any = None) -> None:
        if ticket:
            outcome = {"ok": False, "error": problem} if problem else {"ok": True} | (keys or {})
            self._control_socket.send_multipart([*ticket, msgpack.packb({"v": VERSION} | outcome)])

    def checkpoint(self, ticket: Ticket | None) -> None:
        if not self._engine.config.storage.state_file:
            raise InputError("the service has no storage.state_file")
        self._ask("checkpoint", link.bundled(self._learned(copy=False)), ticket)

    def checkpoint_periodically(self) -> None:
        # One at a time: a slow disk must not build a queue.
        if self._pulses.unsaved and self._periodic not in self._waiting:
            self.checkpoint(None)
            self._periodic = self._numbered
            self._pulses.unsaved = self._periodic not in self._waiting

    def reset(self) -> None:
        self._pulses.restore(Snapshot({}))
        self._before_reset = self._numbered

    def begin_trial(self, run: int) -> None:
        self._pulses.trial = Trial(run, self._learned(copy=True))

    def prepare(self, parcel: Parcel, ticket: Ticket | None, first_pulse: int | None) -> None:
        self._ask("prepare", parcel, ticket, first_pulse)

    def prepare_for_engine(self) -> None:
        if self._own not in self._waiting and (parcel := self._engine.request()):
            self.prepare(parcel, None, None)
            self._own = self._numbered

    def record(self, pulses: int) -> str:
        if not self._engine.config.storage.capture_folder:
            raise InputError("the service has no storage.capture_folder")
        if (earlier := self._pulses.recorder) and earlier.running:
            raise InputError(f"{earlier.name} is still being recorded")
        self._pulses.recorder = recorder = Recorder(
            self._engine, self._worker, pulses, self._samples
        )
        recorder.before(None)
        return recorder.name

    def receive(self) -> None:
        method, arguments = link.fetch(self._worker.socket)
        getattr(self, f"_{method}")(*arguments)

    def replace_dead_worker(self) -> None:
        if self._worker.alive:
            return
        self._worker.restart()
        self._worker.log("error", "the worker died and was replaced")
        for ticket, _ in self._waiting.values():
            self.answer(ticket, "the worker died; try again")
        self._waiting.clear()
        self._pulses.unsaved = True
        if (recorder := self._pulses.recorder) and not recorder.status()["finished"]:
            recorder.finished("the worker died, so the capture ends early")

    def _learned(self, copy: bool) -> Snapshot:
        trial = self._pulses.trial
        return trial.learned if trial else learned_part(self._engine.snapshot(copy=copy))

    def _ask(self, method: str, load: Any, ticket: Ticket | None, pulse: int | None = None) -> None:
        self._numbered += 1
        if self._worker.tell(method, self._numbered, load):
            self._waiting[self._numbered] = ticket, pulse
        else:
            self.answer(ticket, _BUSY)

    def _started(self, problem: str | None) -> None:
        if problem:
            self._worker.log("error", problem)

    def _checkpointed(self, number: int, problem: str | None) -> None:
        self._pulses.unsaved |= problem is not None
        self.answer(self._waiting.pop(number)[0], problem)

    def _prepared(self, number: int, parcel: Parcel | None, problem: str | None) -> None:
        ticket, first_pulse = self._waiting.pop(number)
        latest = self._pulses.tally.latest
        if parcel is None:
            self._worker.log("error", "preparation failed", cause=problem)
        elif parcel.learned and number <= self._before_reset:
            return
        elif first_pulse is None:
            self._pulses.install(parcel)
            if ticket:
                self._pulses.scheduled = None  # the later request wins
        elif latest and pulses_between(latest.pulse, first_pulse) <= 0:
            problem = f"pulse {first_pulse} was decided before the waveform could be prepared"
        elif waiting := self._pulses.scheduled:
            problem = f"another waveform waits for pulse {waiting[0]}"
        else:
            self._pulses.scheduled = first_pulse, parcel
        self.answer(ticket, problem)

    def _captured(self, name: str, problem: str | None) -> None:
        if (recorder := self._pulses.recorder) and recorder.name == name:
            recorder.finished(problem)
