"""The pulse path: read what is waiting, decide, publish, and only then learn and count."""

from time import perf_counter_ns

import zmq

from notchcast.engine.engine import Engine
from notchcast.engine.parcel import Parcel
from notchcast.server.endpoints import Endpoints
from notchcast.server.link import WorkerLink
from notchcast.server.publisher import Publisher
from notchcast.server.recorder import Recorder
from notchcast.server.tally import Tally
from notchcast_protocol import Observation, ObservationError, decode_observation
from notchcast_protocol.limits import pulses_between
from notchcast_protocol.sockets import RCVMORE, get_option, readable, receive

QUEUE_OBSERVATIONS = 128  # from each sender
# libzmq silently drops a sender, and what it has queued, for a frame above this. It is far above
# the decoder's limit, so that a frame which is merely too long is refused with a reason.
MAX_FRAME_BYTES = 32 * 2**20
_LEARNED_BACKLOG = 8  # skipped pulses that are still worth the time to learn from
_LOG_INTERVAL_NS = 10**9  # for each reason of refusal

Arrival = tuple[bytes, Observation]


class Pulses:
    def __init__(
        self, engine: Engine, endpoints: Endpoints, publisher: Publisher, worker: WorkerLink
    ) -> None:
        self.socket = endpoints.socket(
            zmq.PULL, rcvhwm=QUEUE_OBSERVATIONS, maxmsgsize=MAX_FRAME_BYTES
        )
        self._engine, self._publisher, self._worker = engine, publisher, worker
        self._lead = engine.config.prediction.lead
        self._next_log_ns: dict[str, int] = {}
        self.tally = Tally(engine.config)
        self.recorder: Recorder | None = None
        self.scheduled: tuple[int, Parcel] | None = None  # a waveform, and its first pulse

    def serve(self) -> None:
        """Deal with every observation that is waiting. There must be at least one."""
        read_ns = perf_counter_ns()
        frame = receive(self.socket)
        if readable(self.socket):  # more frames or more messages: either is rare
            self._serve_backlog(frame, read_ns)
        elif observation := self._decode(frame):
            self._decide(frame, observation, read_ns)

    def install(self, parcel: Parcel) -> None:
        self._engine.install(parcel)
        if self.recorder and self.recorder.running:
            self.recorder.note("install", parcel)

    def reset(self) -> None:
        self._engine.reset()
        if self.recorder and self.recorder.running:
            self.recorder.note("reset")

    def _serve_backlog(self, frame: bytes, read_ns: int) -> None:
        """Decide for the pulses that can still be in time: at a lead of 1, only the newest."""
        arrivals, in_time = self._read_backlog(frame), self._lead // 2
        for index, (frame, observation) in enumerate(arrivals):
            newer = len(arrivals) - 1 - index
            # The last to arrive may itself be a duplicate, or have been overtaken.
            is_newest = 0 <= pulses_between(arrivals[-1][1].pulse, observation.pulse) <= newer <= 3
            if newer <= in_time or is_newest:
                self._decide(frame, observation, read_ns)
            elif newer <= in_time + _LEARNED_BACKLOG or observation.hold_pulses:
                self._decide(frame, observation, None)
            else:
                self.tally.dropped()

    def _read_backlog(self, frame: bytes) -> list[Arrival]:
        arrivals = []
        for count in range(1, 1 + 2 * QUEUE_OBSERVATIONS):
            if get_option(self.socket, RCVMORE):
                self.socket.recv_multipart(copy=False)
                self._refuse(ObservationError("frames", "an observation is one frame, not several"))
            elif observation := self._decode(frame):
                arrivals.append((frame, observation))
            if count == 2 * QUEUE_OBSERVATIONS or not readable(self.socket):
                break
            frame = receive(self.socket)
        return arrivals

    def _decode(self, frame: bytes) -> Observation | None:
        try:
            return decode_observation(frame)
        except ObservationError as error:
            self._refuse(error)
            return None

    def _decide(self, frame: bytes, observation: Observation, read_ns: int | None) -> None:
        """Without `read_ns` the pulse is too old to publish, and is only learned from."""
        if (
            self.scheduled
            and pulses_between(self.scheduled[0], observation.pulse + self._lead) >= 0
        ):
            self.install(self.scheduled[1])
            self.scheduled = None
        recorder = self.recorder if self.recorder and self.recorder.running else None
        if recorder:
            recorder.before(observation)
        try:
            decision = self._engine.decide(observation)
        except ObservationError as error:
            decision, error.pulse = None, observation.pulse
            self._refuse(error)
        else:
            if decision is None:
                self.tally.stale()
            elif read_ns is None:
                self.tally.decided(decision, None)
            else:
                self._publisher.publish(decision)
                latency_us = (perf_counter_ns() - read_ns) / 1e3
                self._engine.learn()
                self._publisher.make_ready()
                self.tally.decided(decision, latency_us)
        if recorder:
            recorder.observed(frame, decision)

    def _refuse(self, error: ObservationError) -> None:
        keys = {"reason": error.reason, "detail": str(error), "pulse": error.pulse}
        self._publisher.announce("refusal", keys)
        count, now_ns = self.tally.refused(error.reason), perf_counter_ns()
        if now_ns >= self._next_log_ns.get(error.reason, 0):
            self._next_log_ns[error.reason] = now_ns + _LOG_INTERVAL_NS
            self._worker.log("warning", "observation refused", **keys, count=count)
