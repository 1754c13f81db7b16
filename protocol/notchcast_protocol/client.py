"""A controller's end of the service. Nothing here waits longer than its caller allows."""

import secrets
from collections.abc import Iterable
from time import monotonic, perf_counter_ns, sleep
from typing import Any, NamedTuple, Self

import msgpack
import zmq

from notchcast_protocol.codec import encode_observation
from notchcast_protocol.decision import DECISION_TOPICS, Decision
from notchcast_protocol.errors import ServiceError
from notchcast_protocol.heartbeats import Heartbeats
from notchcast_protocol.limits import HEARTBEAT_INTERVAL_S, VERSION, pulses_between
from notchcast_protocol.messages import Observation
from notchcast_protocol.shared_memory import SharedMemoryLink
from notchcast_protocol.sockets import waiting
from notchcast_protocol.standby import Reserve
from notchcast_protocol.zeromq import ZeroMqLink

_SILENCE_S = 10 * HEARTBEAT_INTERVAL_S  # without a heartbeat, the service counts as gone
_CURRENT_S = 4 * HEARTBEAT_INTERVAL_S  # an older one cannot say which pulses have passed
_UNREAD_S = 5 * HEARTBEAT_INTERVAL_S  # so few heartbeats are read while a decision is on its way
_SPIN_NS = 2_000_000  # a decision that takes longer is not worth a core
_QUEUE_MESSAGES = 256  # of observations, or of news
_QUEUE_MATRICES = 128  # twice the longest lead
_QUEUE_SMALL_DECISIONS = 512  # without matrices, a longer pause can be afforded
_HELD_DECISIONS = 80  # the longest lead, and a few to fall back on


class Keys(NamedTuple):
    """CURVE keys, as the 40 characters that `notchcast keygen` writes."""

    service_public: bytes
    public: bytes
    secret: bytes


class Client:
    """Sends observations and gathers decisions. Use it from one thread."""

    def __init__(
        self,
        observations: str = "tcp://127.0.0.1:5550",
        decisions: str = "tcp://127.0.0.1:5551",
        control: str = "tcp://127.0.0.1:5552",
        *,
        topics: Iterable[str] = ("state", "matrix"),
        keys: Keys | None = None,
        shared_memory: str | None = None,
    ) -> None:
        """With `shared_memory`, the service's name for it, pulses come and go that way."""
        self._topics = set(topics)
        if not self._topics <= set(DECISION_TOPICS):
            raise ValueError(f"topics must be a list drawn from {DECISION_TOPICS}")
        self._context, self._keys = zmq.Context(), keys
        self._decisions_endpoint, self._control = decisions, control
        pulses = _QUEUE_MATRICES if self._topics & {"matrix", "int16"} else _QUEUE_SMALL_DECISIONS
        self._capacity = pulses * max(1, len(self._topics))
        self._link: ZeroMqLink | SharedMemoryLink
        if shared_memory is None:
            # IMMEDIATE: observations made during an outage are dropped, not delivered late.
            sender = self._connect(zmq.PUSH, observations, immediate=1)
            reader = self._connect(zmq.SUB, decisions, hwm=self._capacity)
            self._link = ZeroMqLink(sender, reader, self._topics)
        else:
            self._link = SharedMemoryLink(shared_memory, self._topics)
        self._wait = self._link.wait
        # Sockets of their own, so that neither is queued behind something else.
        self._refusals = self.listen("refusal")
        self._heartbeats, self._hangups = Heartbeats(self.listen("heartbeat")), 0
        self._held: dict[int, Decision] = {}
        self._reserve: Reserve | None = None  # once standby decisions have been asked for
        self._own_run = secrets.randbits(52)  # exact as a double, for readers that have no int64
        self._run: int | None = None
        self._sent_pulse: int | None = None

    def wait_ready(self, timeout_s: float = 10.0) -> bool:
        """Wait until an observation sent now would be answered here.

        A ServiceError says why the shared memory cannot be had, as when another controller has it.
        """
        start_s = monotonic()
        while True:
            self._read_waiting_decisions()
            if self._heard(_SILENCE_S) and self._link.ready(start_s):
                return True
            if monotonic() >= start_s + timeout_s:
                return False
            sleep(0.002)

    def send(self, observation: Observation) -> bool:
        """Hand over an observation at once. False if the service is away or not keeping up."""
        if self._sent_pulse is not None and pulses_between(self._sent_pulse, observation.pulse) < 0:
            self._own_run += 1  # a new count: decisions for the old one must not match it
            self._held, self._reserve = {}, None
        run = self._own_run if observation.run is None else observation.run
        if run != self._run:
            self._run = run
            self._held, self._reserve = {}, None
        self._sent_pulse = observation.pulse
        if self._reserve or observation.standby_pulses:
            self._reserve = self._reserve or Reserve(len(self._topics))
            self._reserve.choices.note(observation)
        sent = self._link.send(encode_observation(observation, run))
        if (now_s := monotonic()) - self._heartbeats.looked_s > _UNREAD_S:
            self._heartbeats.read()
        if self._reserve and sent:
            self._reserve.sent(observation.pulse, now_s, self._heartbeats.hangups)
        return sent

    def decision(self, pulse: int, timeout_s: float = 0.0) -> Decision | None:
        """The decision for exactly this pulse. At the deadline: its standby one, or else None."""
        deadline_ns = perf_counter_ns() + int(timeout_s * 1e9)
        reads_when_late = 4 * self._capacity  # a flood must not hold the caller past its deadline
        while True:
            decision = self._held.get(pulse)
            if decision is not None and len(decision.payloads) == len(self._topics):
                if self._reserve and decision.observed_pulse != self._sent_pulse:
                    self._read_waiting_decisions()  # a lead's worth of standby ones fills a queue
                return decision
            if not reads_when_late or not self._wait(deadline_ns, _SPIN_NS):
                return self._reserve.get(int(pulse)) if self._reserve else None
            reads_when_late -= perf_counter_ns() > deadline_ns
            self._read_decision()

    def next_decision(self, timeout_s: float = 0.0) -> Decision | None:
        """Each decision in the order it came, however old: for logging and measuring."""
        deadline_ns = perf_counter_ns() + int(timeout_s * 1e9)
        while self._wait(deadline_ns, _SPIN_NS):
            decision = self._read_decision()
            if decision is not None and len(decision.payloads) == len(self._topics):
                return decision
        return None

    def newest(self) -> Decision | None:
        """The latest decision, or None if its pulse has passed or the service has gone.

        A client that sends nothing learns from the heartbeat which pulses have passed.
        """
        self._read_waiting_decisions()
        complete = (
            d for d in reversed(self._held.values()) if len(d.payloads) == len(self._topics)
        )
        decision, passed = next(complete, None), self._sent_pulse
        heartbeat = self._heard(_CURRENT_S if passed is None else _SILENCE_S)
        if decision is None or heartbeat is None:
            return None
        if passed is None:
            if decision.run != heartbeat["run"]:
                return None
            passed = heartbeat["observed_pulse"]
        return (
            decision if passed is not None and pulses_between(passed, decision.pulse) > 0 else None
        )

    @property
    def heartbeat(self) -> dict[str, Any] | None:
        """The service's latest status, or None if it has sent none for a second."""
        return self._heard(_SILENCE_S, patience_s=2 * HEARTBEAT_INTERVAL_S)

    @property
    def alive(self) -> bool:
        return self.heartbeat is not None

    def refusals(self) -> list[dict[str, Any]]:
        """The refusals that came since the last call, each with its `reason` and `detail`."""
        return [msgpack.unpackb(body) for body in waiting(self._refusals)]

    def command(self, name: str, timeout_s: float = 10.0, **arguments: Any) -> dict[str, Any]:
        """Run a control command. This waits, so keep it out of the radar loop."""
        with self._connect(zmq.REQ, self._control) as socket:
            socket.send(msgpack.packb({"v": VERSION, "command": name, **arguments}))
            if not socket.poll(int(timeout_s * 1000)):
                raise ServiceError(f"no answer from {self._control} in {timeout_s:g} s")
            answer = msgpack.unpackb(socket.recv())
        if not answer["ok"]:
            raise ServiceError(answer["error"])
        if name == "waveform" and self._reserve:
            first = arguments.get("from_pulse")
            self._reserve.waveform_changes(answer["setup"], None if first is None else int(first))
        return answer

    def listen(self, *topics: str) -> zmq.Socket:
        """A SUB socket of the caller's own, with this client's keys. It closes with the client."""
        socket = self._connect(zmq.SUB, self._decisions_endpoint)
        for topic in topics:
            socket.subscribe(topic)
        return socket

    def close(self) -> None:
        if not self._context.closed:
            self._heartbeats.close()
            self._link.close()
        self._context.destroy(linger=0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _connect(
        self, kind: int, endpoint: str, immediate: int = 0, hwm: int = _QUEUE_MESSAGES
    ) -> zmq.Socket:
        socket = self._context.socket(kind)
        socket.linger, socket.immediate, socket.hwm = 0, immediate, hwm
        socket.ipv6 = "[" in endpoint
        socket.reconnect_ivl = 20
        if self._keys:
            socket.curve_serverkey, socket.curve_publickey, socket.curve_secretkey = self._keys
        socket.connect(endpoint)
        return socket

    def _read_waiting_decisions(self) -> None:
        for _ in range(4 * self._capacity):
            if not self._wait(0):
                return
            self._read_decision()

    def _read_decision(self) -> Decision | None:
        if (message := self._link.read()) is None:
            return None
        topic, packed, payloads = message
        fields, held = msgpack.unpackb(packed), self._held
        if "made_for" in fields:  # a standby decision, which only `decision` may hand out
            if self._reserve and self._answers_this_count(fields):
                self._reserve.add(topic, fields, payloads)
        elif self._answers_this_count(fields):
            decision = held.get(fields["pulse"])
            if decision is None or topic in decision.payloads:
                held.pop(fields["pulse"], None)
                decision = held[fields["pulse"]] = Decision()
                if len(held) > _HELD_DECISIONS:
                    del held[next(iter(held))]
            decision.add(topic, fields, payloads)
            if self._reserve and len(decision.payloads) == len(self._topics):
                self._reserve.replace(fields)
            return decision
        return None

    def _answers_this_count(self, fields: dict[str, Any]) -> bool:
        sent, observed = self._sent_pulse, fields["observed_pulse"]
        return sent is None or (
            fields["run"] == self._run and (observed == sent or pulses_between(observed, sent) > 0)
        )

    def _heard(self, within_s: float, patience_s: float = 0.0) -> dict[str, Any] | None:
        heartbeat = self._heartbeats.latest(within_s, patience_s)
        if self._hangups != self._heartbeats.hangups:
            self._hangups = self._heartbeats.hangups
            self._link.service_hung_up()
        return heartbeat
