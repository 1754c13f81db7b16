"""The order of the engine's events: pulses, trials, waveforms, recording and the worker's jobs.

It has no socket and no clock. Each public method is one event, so a test can drive it in any order.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from notchcast.engine.decision import Decision
from notchcast.engine.engine import Engine
from notchcast.engine.parcel import Parcel
from notchcast.engine.snapshot import Snapshot
from notchcast.engine.timeline import Timeline
from notchcast.errors import InputError
from notchcast.server.backlog import Arrival, Fate, decode, triage
from notchcast.server.bundle import bundled
from notchcast.server.recorder import Recorder
from notchcast.server.requests import Reply, Worker, WorkerRequests
from notchcast.server.statistics import PulseStatistics
from notchcast.store.checkpoint import learned_part
from notchcast_protocol import Observation, ObservationError


class _Trial(NamedTuple):
    run: int  # of test traffic
    learned: Snapshot  # before it


class _Scheduled(NamedTuple):
    first_pulse: int
    waveform: Parcel


class Sequencer:
    def __init__(
        self, engine: Engine, worker: Worker, on_refusal: Callable[[ObservationError, int], None]
    ) -> None:
        """`on_refusal` also hears how many have been refused for the same reason."""
        self._engine, self._worker, self._on_refusal = engine, worker, on_refusal
        self._lead, self._storage = engine.config.prediction.lead, engine.config.storage
        self._timeline = Timeline()  # unlike the engine's, it outlives a reset
        self._statistics = PulseStatistics(engine.config)
        self._requests = WorkerRequests(worker)
        self._counted: Decision | None = None
        self._recorder: Recorder | None = None
        self._scheduled: _Scheduled | None = None
        self._trial: _Trial | None = None
        self._resets = 0
        self._unsaved = False

    def decide(self, waiting: bytes | Iterable[bytes | None]) -> Iterable[Decision]:
        """What to publish for a frame or a backlog. Report each as `published`, then `catch_up`."""
        if not isinstance(waiting, bytes):
            return self._decide_backlog([*map(decode, waiting)])
        frame, observation = decode(waiting)
        return (decision,) if (decision := self._take(frame, observation)) else ()

    def published(self, decision: Decision, latency_us: float) -> None:
        self._engine.learn()
        self._count(decision)
        self._statistics.published(latency_us)

    def catch_up(self) -> None:
        if self._recorder:
            self._recorder.catch_up()

    def status(self) -> dict[str, Any]:
        capture = self._recorder.status() if self._recorder else None
        return self._statistics.status() | {"setup": self._engine.setup, "capture": capture}

    def reset(self) -> None:
        self._restore(Snapshot({}))
        self._resets += 1

    def begin_trial(self, run: int) -> None:
        self._trial = _Trial(run, self._learned(copy=True))

    def change_waveform(self, parcel: Parcel, first_pulse: int | None, reply: Reply) -> None:
        self._requests.ask("prepare", parcel, partial(self._waveform_ready, first_pulse), reply)

    def start_engine_job(self) -> None:
        if not self._requests.awaits_own("prepare") and (parcel := self._engine.request()):
            self._requests.ask("prepare", parcel, partial(self._job_done, self._resets), None)

    def checkpoint(self, reply: Reply | None = None) -> bool:
        if not self._storage.state_file:
            raise InputError("the service has no storage.state_file")
        learned = bundled(self._learned(copy=False))
        return self._requests.ask("checkpoint", learned, self._checkpointed, reply)

    def checkpoint_if_changed(self) -> None:
        if self._unsaved and not self._requests.awaits_own("checkpoint"):
            self._unsaved = not self.checkpoint()

    def record(self, name: str, pulses: int, samples: np.ndarray | None) -> None:
        if not self._storage.capture_folder:
            raise InputError("the service has no storage.capture_folder")
        if self._recorder and self._recorder.running:
            raise InputError(f"{self._recorder.name} is still being recorded")
        self._recorder = Recorder(self._engine, self._worker, name, pulses, samples)
        self._recorder.before(None)

    def flush_recording(self) -> None:
        if self._recorder:
            self._recorder.flush()

    def stop_recording(self) -> None:
        if self._recorder:
            self._recorder.stop()

    def worker_said(self, message: str, arguments: tuple[Any, ...]) -> None:
        match message, arguments:
            case "answer", _:
                self._requests.answered(*arguments)
            case "captured", (name, problem) if self._recorder and self._recorder.name == name:
                self._recorder.finished(problem)
            case "started", (problem,) if problem:
                self._worker.log("error", problem)

    def worker_died(self) -> None:
        self._requests.abandon("the worker died; try again")
        self._unsaved = True
        if self._recorder and not self._recorder.status()["finished"]:
            self._recorder.finished("the worker died, so the capture ends early")

    def _decide_backlog(self, arrivals: list[Arrival]) -> Iterator[Decision]:
        """Publish for the pulses that can still be in time: at a lead of 1, only the newest."""
        fates = list(triage(arrivals, self._timeline, self._lead // 2))
        held_back = None  # until a newer one is taken: the last to arrive may be of no use
        for fate, arrival in zip(fates, arrivals, strict=True):
            if fate is Fate.STALE:
                self._statistics.stale()
            elif fate is Fate.DROP:
                self._statistics.dropped()
            elif decision := self._take(*arrival):
                if held_back:
                    self._statistics.skipped()
                held_back = decision if fate is Fate.LEARN else None
                if held_back:
                    self._count(decision)
                else:
                    yield decision
        if held_back:
            yield held_back

    def _take(self, frame: bytes, observation: Observation | ObservationError) -> Decision | None:
        if isinstance(observation, ObservationError):
            self._refuse(observation)
            return None
        if (scheduled := self._scheduled) and self._timeline.reaches(
            scheduled.first_pulse - self._lead, observation.pulse
        ):
            self._install(scheduled.waveform)
            self._scheduled = None
        if self._trial and observation.run != self._trial.run:
            self._restore(self._trial.learned)
        if self._recorder:
            self._recorder.before(observation)
        try:
            if (decision := self._engine.decide(observation)) is None:
                self._statistics.stale()
        except ObservationError as error:
            decision, error.pulse = None, observation.pulse
            self._refuse(error)
        if self._recorder:
            self._recorder.observed(frame, decision)
        self._unsaved = True
        return decision

    def _count(self, decision: Decision) -> None:
        if decision is not self._counted:  # one that was held back comes twice
            self._counted, observation = decision, decision.observation
            self._timeline.accept(observation.pulse, observation.run)
            self._statistics.taken(decision)

    def _refuse(self, error: ObservationError) -> None:
        self._on_refusal(error, self._statistics.refused(error.reason))

    def _install(self, parcel: Parcel) -> None:
        self._engine.install(parcel)
        self._changed("install", parcel)

    def _restore(self, snapshot: Snapshot) -> None:
        self._engine.restore(snapshot)
        self._trial = None
        self._changed("restore", bundled(snapshot))

    def _changed(self, *event: object) -> None:
        self._unsaved = True
        if self._recorder:
            self._recorder.note(*event)

    def _learned(self, copy: bool) -> Snapshot:
        trial = self._trial
        return trial.learned if trial else learned_part(self._engine.snapshot(copy=copy))

    def _checkpointed(self, problem: str | None) -> str | None:
        self._unsaved |= problem is not None
        return problem

    def _job_done(self, resets: int, parcel: Parcel | None, problem: str | None) -> None:
        if parcel is None:
            self._worker.log("error", "preparation failed", cause=problem)
        elif resets == self._resets or not parcel.learned:
            self._install(parcel)

    def _waveform_ready(
        self, first_pulse: int | None, parcel: Parcel | None, problem: str | None
    ) -> str | None:
        if parcel is None:
            self._worker.log("error", "preparation failed", cause=problem)
        elif first_pulse is None:
            self._install(parcel)
            self._scheduled = None  # the later request wins
        elif self._timeline.has_passed(first_pulse - self._lead):
            return f"pulse {first_pulse} was decided before the waveform could be prepared"
        elif self._scheduled:
            return f"another waveform waits for pulse {self._scheduled.first_pulse}"
        else:
            self._scheduled = _Scheduled(first_pulse, parcel)
        return problem
