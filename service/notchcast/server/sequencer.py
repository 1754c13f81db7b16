"""The order of the engine's events: pulses, runs, waveforms, recording and the worker's jobs.

It has no socket and no clock. Each public method is one event, so a test can drive it in any order.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import dropwhile
from typing import Any

from notchcast.engine.decision import Decision
from notchcast.engine.engine import Engine
from notchcast.engine.parcel import Parcel
from notchcast.engine.snapshot import Snapshot
from notchcast.errors import InputError
from notchcast.server.backlog import Arrival, Fate, by_count, decode, triage
from notchcast.server.controllers import Controllers
from notchcast.server.models import Models
from notchcast.server.recorder import Recorder
from notchcast.server.requests import Reply, Worker, WorkerRequests
from notchcast.server.schedule import WaveformSchedule
from notchcast.server.statistics import PulseStatistics
from notchcast_protocol import Observation, ObservationError


class Sequencer:
    def __init__(
        self, engine: Engine, worker: Worker, on_refusal: Callable[[ObservationError, int], None]
    ) -> None:
        """`on_refusal` also hears how many have been refused for the same reason."""
        self._engine, self._worker, self._on_refusal = engine, worker, on_refusal
        self._statistics = PulseStatistics(engine.config)
        self._requests = WorkerRequests(worker)
        self._controllers = Controllers()
        self._models = Models(engine, self._controllers, self._requests, self._note)
        self._schedule = WaveformSchedule(engine, self._controllers, self._models.install)
        self._counted: Decision | None = None
        self._recorder: Recorder | None = None
        self._now_ns = 0

    def decide(self, waiting: bytes | Iterable[bytes | None], now_ns: int) -> Iterable[Decision]:
        """What to publish for a frame or a backlog. Report each as `published`, then `catch_up`."""
        self._now_ns = now_ns
        if not isinstance(waiting, bytes):
            return self._decide_backlog([*map(decode, waiting)])
        arrival = decode(waiting)
        return (decision,) if self._admit(arrival) and (decision := self._take(*arrival)) else ()

    def published(self, decision: Decision, latency_us: float) -> None:
        self._engine.learn()
        self._count(decision)
        self._statistics.published(latency_us)

    def standby(self) -> Decision | None:
        """The next standby decision to publish, while no observation waits. None is counted."""
        trial = self._controllers.holder.trial  # which never begins a waveform
        return self._engine.standby(None if trial else self._schedule.waiting)

    def catch_up(self) -> None:
        if self._recorder:
            self._recorder.catch_up()

    def tick(self, now_ns: int) -> None:
        """Time has passed, with no observation."""
        self._now_ns = now_ns

    def status(self) -> dict[str, Any]:
        waiting, preparing = self._schedule.waiting, self._requests.own_stages()
        return self._statistics.status() | {
            "setup": self._engine.setup,
            "waveform_from_pulse": waiting.first_pulse if waiting else None,
            "busy_for_s": self._controllers.busy_for_s(self._now_ns),
            "preparing": bool(preparing),
            "search_in_pulses": 0 if "occupancy" in preparing else self._engine.pulses_to_search(),
            "capture": self._recorder.status() if self._recorder else None,
        }

    def reset(self) -> None:
        self._models.reset()

    def begin_trial(self, run: int) -> None:
        controllers = self._controllers
        if run not in controllers.trials:
            controllers.trials.append(run)
        if run == controllers.holder.run and not controllers.holder.trial:
            self._hand_over(run)

    def change_waveform(self, parcel: Parcel, first_pulse: int | None, reply: Reply) -> None:
        self._requests.prepare(parcel, partial(self._schedule.add, first_pulse), reply)

    def setup(self, scheduled: bool) -> str:
        """The id in force, or as it will be once any `scheduled` waveform has begun."""
        waiting = self._schedule.waiting
        return self._engine.setup_with(waiting.waveform if waiting and scheduled else None)

    def start_engine_job(self) -> None:
        self._models.start_job()

    def checkpoint(self, reply: Reply | None = None) -> bool:
        return self._models.checkpoint(reply)

    def learned(self) -> Snapshot:
        return self._models.learned()

    def checkpoint_if_changed(self) -> None:
        self._models.checkpoint_if_changed()

    def record(self, name: str, pulses: int) -> None:
        if not self._engine.config.storage.capture_folder:
            raise InputError("the service has no storage.capture_folder")
        if self._recorder and self._recorder.running:
            raise InputError(f"{self._recorder.name} is still being recorded")
        self._recorder = Recorder(self._engine, self._worker, name, pulses)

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
        self._models.unsaved = True
        if self._recorder and not self._recorder.status()["finished"]:
            self._recorder.finished("the worker died, so the capture ends early")

    def _decide_backlog(self, arrivals: list[Arrival]) -> Iterator[Decision]:
        for turn in by_count(arrivals, self._controllers.holder.timeline):
            yield from self._decide_newest([*dropwhile(lambda each: not self._admit(each), turn)])

    def _decide_newest(self, arrivals: list[Arrival]) -> Iterator[Decision]:
        """Publish for the pulses that can still be in time: at a lead of 1, only the newest."""
        in_time = self._engine.config.prediction.lead // 2
        fates = list(triage(arrivals, self._controllers.holder.timeline, in_time))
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

    def _admit(self, arrival: Arrival) -> bool:
        """Whether its run has the service, or gets it now. If not, it has been counted."""
        _, observation = arrival
        if isinstance(observation, ObservationError):
            self._refuse(observation)
            return False
        controllers, run, pulse = self._controllers, observation.run, observation.pulse
        if not (
            (run == controllers.holder.run and pulse - 1 == controllers.holder.timeline.pulse)
            or controllers.is_holder(run, pulse, self._now_ns)
            or self._change_run(observation)
        ):
            return False
        controllers.holder.hear(self._now_ns)
        return True

    def _change_run(self, observation: Observation) -> bool:
        controllers, run, now_ns = self._controllers, observation.run, self._now_ns
        claim = controllers.claim_of(run, observation.pulse, now_ns)
        try:
            if controllers.shuts_out(run, observation.pulse, now_ns):
                raise ObservationError(
                    "controller",
                    f"another controller (run {controllers.live.run}, at pulse "
                    f"{controllers.live.timeline.pulse}) is driving this service; "
                    "stop it, or start a service for each",
                )
            self._engine.check(observation)
        except ObservationError as error:
            self._refuse(error, observation, in_count=claim is not None)
            return False
        if claim and (elapsed := claim.timeline.elapsed(observation.pulse, run)) is None:
            self._statistics.stale()
            return False
        if claim and elapsed:  # it carries on its count, so the runs since were not its restarts
            self._schedule.go_back(claim)
            self._models.go_back(claim, same_count=True)
            controllers.give_back(claim, now_ns)
        else:
            self._hand_over(run)
        return True

    def _hand_over(self, run: int | None) -> None:
        controllers = self._controllers
        if controllers.holder.trial:
            self._models.go_back(controllers.live, same_count=False)
        elif run in controllers.trials or controllers.holder.stands(self._now_ns):
            self._models.set_aside(controllers.holder)
        controllers.hand_over(run, self._now_ns)

    def _take(self, frame: bytes, observation: Observation | ObservationError) -> Decision | None:
        if isinstance(observation, ObservationError):
            self._refuse(observation)
            return None
        if self._schedule.waiting:
            self._schedule.before(observation)
        try:
            if (decision := self._engine.decide(observation)) is None:
                self._statistics.stale()
        except ObservationError as error:
            decision = None
            self._refuse(error, observation)
        if self._recorder:
            self._recorder.observed(frame, decision)
        self._models.unsaved = True
        return decision

    def _count(self, decision: Decision) -> None:
        if decision is not self._counted:  # one that was held back comes twice
            self._counted, observation = decision, decision.observation
            self._controllers.holder.timeline.accept(observation.pulse, observation.run)
            self._statistics.taken(decision)

    def _refuse(
        self, error: ObservationError, observation: Observation | None = None, in_count: bool = True
    ) -> None:
        if observation is not None:
            error.pulse, error.run = observation.pulse, observation.run
        self._on_refusal(error, self._statistics.refused(error.reason, in_count))

    def _note(self, kind: str, change: Any) -> None:
        if self._recorder:
            self._recorder.changed(kind, change)
