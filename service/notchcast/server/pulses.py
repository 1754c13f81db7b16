"""The pulse path: read what is waiting, decide, publish, and only then learn and count."""

from time import perf_counter_ns
from typing import NamedTuple

import zmq

from notchcast.engine.decision import Decision
from notchcast.engine.engine import Engine
from notchcast.engine.parcel import Parcel
from notchcast.engine.snapshot import Snapshot
from notchcast.engine.timeline import REORDER_PULSES
from notchcast.server.backlog import QUEUE_OBSERVATIONS, Arrival, Fate, decode, read_backlog, triage
from notchcast.server.endpoints import Endpoints
from notchcast.server.link import WorkerLink, bundled
from notchcast.server.publisher import Publisher
from notchcast.server.recorder import Recorder
from notchcast.server.tally import Tally
from notchcast_protocol import Observation, ObservationError
from notchcast_protocol.limits import pulses_between
from notchcast_protocol.sockets import Waiter, readable, receive

# libzmq silently drops a sender, and what it has queued, for a frame above this. It is far above
# the decoder's limit, so that a frame which is merely too long is refused with a reason.
MAX_FRAME_BYTES = 32 * 2**20
_ONE_YIELD_NS, _DELIVERY_NS = 2000, 300_000
_LOG_INTERVAL_NS = 10**9  # for each reason of refusal


class Trial(NamedTuple):
    """A run of test traffic, and what the engine knew before it."""

    run: int
    learned: Snapshot


class Pulses:
    def __init__(
        self, engine: Engine, endpoints: Endpoints, publisher: Publisher, worker: WorkerLink
    ) -> None:
        self.socket = endpoints.socket(
            zmq.PULL, rcvhwm=QUEUE_OBSERVATIONS, maxmsgsize=MAX_FRAME_BYTES
        )
        self._engine, self._publisher, self._worker = engine, publisher, worker
        self._lead = engine.config.prediction.lead
        self._finished_ns = 0
        self.wait = Waiter(self.socket).wait
        self._next_log_ns: dict[str, int] = {}
        self.tally = Tally(engine.config)
        self.recorder: Recorder | None = None
        self.scheduled: tuple[int, Parcel] | None = None  # a waveform, and its first pulse
        self.trial: Trial | None = None
        self.unsaved = False

    def serve(self) -> None:
        """Deal with every observation that is waiting. There must be at least one."""
        read_ns = perf_counter_ns()
        frame = receive(self.socket)
        if readable(self.socket):  # more frames or more messages: either is rare
            self._serve_backlog(read_backlog(self.socket, frame), read_ns)
        elif decision := self._take(frame, decode(frame)):
            self._publish(decision, read_ns)
        if self.recorder:
            self.recorder.catch_up()

    def install(self, parcel: Parcel) -> None:
        self._engine.install(parcel)
        self._changed("install", parcel)

    def restore(self, snapshot: Snapshot) -> None:
        self._engine.restore(snapshot)
        self.trial = None
        self._changed("restore", bundled(snapshot))

    def _changed(self, *event: object) -> None:
        self.unsaved = True
        if self.recorder:
            self.recorder.note(*event)

    def _serve_backlog(self, arrivals: list[Arrival], read_ns: int) -> None:
        """Publish for the pulses that can still be in time: at a lead of 1, only the newest."""
        latest = self.tally.latest.observation if self.tally.latest else None
        held_back = None  # until a newer one is taken: the last to arrive may be of no use
        for fate, frame, observation in triage(arrivals, latest, self._lead // 2):
            if fate is Fate.STALE:
                self.tally.stale()
            elif fate is Fate.DROP:
                self.tally.dropped()
            elif decision := self._take(frame, observation):
                if held_back:
                    self.tally.skipped()
                held_back = decision if fate is Fate.LEARN else None
                if held_back:
                    self.tally.taken(decision)
                else:
                    self._publish(decision, read_ns)
        if held_back:
            self._publish(held_back, read_ns)

    def _take(self, frame: bytes, observation: Observation | ObservationError) -> Decision | None:
        if isinstance(observation, ObservationError):
            self._refuse(observation)
            return None
        if self.scheduled:
            self._install_when_due(*self.scheduled, observation.pulse + self._lead)
        if self.trial and observation.run != self.trial.run:
            self.restore(self.trial.learned)
        if self.recorder:
            self.recorder.before(observation)
        try:
            if (decision := self._engine.decide(observation)) is None:
                self.tally.stale()
        except ObservationError as error:
            decision, error.pulse = None, observation.pulse
            self._refuse(error)
        if self.recorder:
            self.recorder.observed(frame, decision)
        self.unsaved = True
        return decision

    def _publish(self, decision: Decision, read_ns: int) -> None:
        self._publisher.publish(decision)
        sent_ns = perf_counter_ns()
        # Learning can wait, if pulses leave time, while ZeroMQ's threads deliver the decision.
        spare_ns = (read_ns - self._finished_ns) // 4
        self.wait(sent_ns + min(_ONE_YIELD_NS + spare_ns, _DELIVERY_NS))
        self._publisher.make_ready()  # first, since a large frame sweeps the models from the cache
        self._engine.learn()
        if decision is not self.tally.latest:
            self.tally.taken(decision)
        self.tally.published((sent_ns - read_ns) / 1e3)
        self._finished_ns = perf_counter_ns()

    def _install_when_due(self, first_pulse: int, parcel: Parcel, pulse: int) -> None:
        past_due, latest = pulses_between(first_pulse, pulse), self.tally.latest
        # One absurd pulse number must not set it off. After a real jump, the second pulse does.
        believable = (
            latest is not None and 0 < pulses_between(latest.pulse, pulse) <= REORDER_PULSES
        )
        if past_due >= 0 and (past_due <= REORDER_PULSES or believable):
            self.install(parcel)
            self.scheduled = None

    def _refuse(self, error: ObservationError) -> None:
        keys = {"reason": error.reason, "detail": str(error), "pulse": error.pulse}
        self._publisher.announce("refusal", keys)
        count, now_ns = self.tally.refused(error.reason), perf_counter_ns()
        if now_ns >= self._next_log_ns.get(error.reason, 0):
            self._next_log_ns[error.reason] = now_ns + _LOG_INTERVAL_NS
            self._worker.log("warning", "observation refused", **keys, count=count)
