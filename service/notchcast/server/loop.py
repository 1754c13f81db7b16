"""The one thread of the pulse process, and its clock: pulses first, and brief chores between."""

import math
from contextlib import suppress
from time import perf_counter_ns
from typing import Any

from notchcast.engine.decision import Decision
from notchcast.engine.engine import Engine
from notchcast.engine.snapshot import Snapshot
from notchcast.engine.topics import messages
from notchcast.engine.warmup import warmup_frames
from notchcast.server.control import Control
from notchcast.server.endpoints import ControlSocket, Endpoints
from notchcast.server.link import WorkerLink
from notchcast.server.machine import notify_systemd
from notchcast.server.sequencer import Sequencer
from notchcast.server.shared_memory import SharedMemoryTransport
from notchcast.server.zeromq import ZeroMqTransport
from notchcast_protocol import ObservationError
from notchcast_protocol.limits import HEARTBEAT_INTERVAL_S
from notchcast_protocol.sockets import readable

_ONE_YIELD_NS = 2000  # lets ZeroMQ's thread run, if it shares the core
_DELIVERY_NS = 300_000  # by when it has delivered the decision
_CHORES_INTERVAL_NS = 1_000_000  # prompt for a command, and rare beside fast pulses
_SWITCH_NS = 20_000_000  # of silence from the polled transport, before the other may take its place
_HEARTBEAT_INTERVAL_NS = int(HEARTBEAT_INTERVAL_S * 1e9)
_BEATS_PER_REPORT = 5  # to the worker and to systemd, which need no more than two a second
_LOG_INTERVAL_NS = 10**9  # for each reason of refusal, so that a flood cannot fill the log

Transport = ZeroMqTransport | SharedMemoryTransport


class Loop:
    def __init__(self, engine: Engine, endpoints: Endpoints, worker: WorkerLink) -> None:
        self._engine, self._endpoints, self._worker = engine, endpoints, worker
        self._config = engine.config
        self._transport = ZeroMqTransport(endpoints, engine.config)
        name = engine.config.sockets.shared_memory
        self._shared = SharedMemoryTransport(endpoints, engine.config, name) if name else None
        self._sequencer = Sequencer(engine, worker, self._report_refusal)
        self._control = Control(engine, self._sequencer, self._status)
        self._commands = ControlSocket(endpoints, engine.config)
        self._sockets = {
            "control": self._commands.socket,
            "decisions": self._transport.decisions,
            "observations": self._transport.observations,
        }
        self._next_log_ns: dict[str, int] = {}
        self._finished_ns = self._heartbeat_due_ns = self._beats = self._unknown_peers = 0
        self._checkpoint_interval_ns = int(self._config.storage.checkpoint_interval_s * 1e9)
        self._checkpoint_due_ns = perf_counter_ns() + self._checkpoint_interval_ns
        self._started_ns, self._stopping = perf_counter_ns(), False

    def run(self) -> None:
        """Only the transport that pulses come by is polled. Any other is a chore."""
        spin_ns = int(self._config.realtime.spin_ms * 1e6)
        polled: Transport = self._transport
        other: Transport | None = self._shared
        awake_until_ns = chores_due_ns = heard_ns = 0
        while not self._stopping:
            # Chores are best done just after a pulse, so the wait for one may run over their time.
            if polled.wait(min(awake_until_ns, chores_due_ns + _CHORES_INTERVAL_NS)):
                self._serve_pulses(self._sequencer, polled)
                now_ns = heard_ns = perf_counter_ns()
                awake_until_ns = now_ns + spin_ns
            elif (now_ns := perf_counter_ns()) >= awake_until_ns:
                self._sleep(now_ns)
                now_ns = chores_due_ns = perf_counter_ns()
            if now_ns >= chores_due_ns:
                if self._welcome():  # a controller is about to start
                    awake_until_ns = now_ns + spin_ns
                if other and other.wait(0):
                    self._serve_pulses(self._sequencer, other)
                    now_ns = perf_counter_ns()
                    awake_until_ns = now_ns + spin_ns
                    if now_ns - heard_ns > _SWITCH_NS:
                        polled, other, heard_ns = other, polled, now_ns
                self._do_chores(now_ns, polled)
                chores_due_ns = now_ns + _CHORES_INTERVAL_NS

    def _serve_pulses(self, sequencer: Sequencer, source: Transport) -> None:
        """The pulse path: receive, decide, publish, and only then learn and count."""
        read_ns = perf_counter_ns()
        for decision in sequencer.decide(source.receive(), read_ns):
            in_transit = self._publish(decision)
            sent_ns = perf_counter_ns()
            if in_transit:
                # Learning can wait, if pulses leave time, while the decision is delivered.
                spare_ns = (read_ns - self._finished_ns) // 4
                source.wait(sent_ns + min(_ONE_YIELD_NS + spare_ns, _DELIVERY_NS))
                self._transport.make_ready()  # first: a large frame sweeps the cache
            sequencer.published(decision, (sent_ns - read_ns) / 1e3)
            self._finished_ns = perf_counter_ns()
        sequencer.catch_up()
        if self._engine.keeps_standby:
            self._serve_standby(sequencer, source)
        elif self._shared:
            self._shared.make_ready()

    def _serve_standby(self, sequencer: Sequencer, source: Transport) -> None:
        """One at a time, for as long as no observation waits."""
        while not source.wait(0) and (decision := sequencer.standby()):
            if self._publish(decision):
                self._transport.make_ready()

    def _publish(self, decision: Decision) -> bool:
        """Returns whether ZeroMQ has it to deliver."""
        transport, shared = self._transport, self._shared
        if shared and (wanted := shared.wanted):
            shared.send(messages(decision, wanted, shared.fill))
            if not transport.wants_decisions:
                return False
        transport.send(messages(decision, transport.wanted, transport.fill))
        return True

    def warm_up(self) -> None:
        """Serve some pulses and forget them: code is slow at first, and memory not yet mapped."""
        before = self._engine.snapshot()
        scratch = Sequencer(self._engine, self._worker, self._report_refusal)
        frames = warmup_frames(self._config.band.channels)
        self._transport.warm_up(frames, lambda: self._serve_pulses(scratch, self._transport))
        self._engine.restore(before)

    def bind(self) -> dict[str, str]:
        named, bind = self._config.sockets, self._endpoints.bind
        bound = {"shared_memory": self._shared.bind()} if self._shared else {}
        return bound | {key: bind(each, getattr(named, key)) for key, each in self._sockets.items()}

    def stop(self) -> None:
        self._stopping = True

    def finish(self) -> None:
        self._replace_dead_worker()
        self._sequencer.stop_recording()
        self._worker.wait_for_room()
        self._worker.log("info", "stopped", **self._sequencer.status()["pulses"])

    def learned(self) -> Snapshot:
        return self._sequencer.learned()

    def _status(self) -> dict[str, Any]:
        overflows = self._transport.overflows
        if self._shared:
            overflows = overflows + self._shared.overflows
        return self._sequencer.status() | {"overflows": dict(overflows)}

    def _welcome(self) -> bool:
        attached = self._shared is not None and self._shared.admit()
        return self._transport.read_subscriptions() or attached

    def _sleep(self, now_ns: int) -> None:
        due_ns = min(self._heartbeat_due_ns, self._checkpoint_due_ns)
        timeout_ms = max(0, math.ceil((due_ns - now_ns) / 1e6))
        sockets, sleep = [*self._sockets.values(), self._worker.line.socket], self._endpoints.sleep
        if self._shared:
            self._shared.sleep(lambda descriptors: sleep([*sockets, *descriptors], timeout_ms))
        else:
            sleep(sockets, timeout_ms)

    def _do_chores(self, now_ns: int, polled: Transport) -> None:
        self._sequencer.tick(now_ns)
        if readable(self._commands.socket):
            self._control.serve(*self._commands.receive())
        if readable(self._worker.line.socket):
            self._sequencer.worker_said(*self._worker.line.fetch())
            self._serve_standby(self._sequencer, polled)  # for a new waveform
        if readable(self._endpoints.gate) and not self._endpoints.admit():
            self._unknown_peers += 1
        self._sequencer.start_engine_job()
        if now_ns >= self._heartbeat_due_ns:
            self._heartbeat_due_ns = now_ns + _HEARTBEAT_INTERVAL_NS
            self._beat()
        elif now_ns >= self._checkpoint_due_ns:
            self._checkpoint_due_ns = now_ns + self._checkpoint_interval_ns
            if self._config.storage.state_file:
                self._sequencer.checkpoint_if_changed()

    def _beat(self) -> None:
        status, uptime_s = self._status(), (perf_counter_ns() - self._started_ns) / 1e9
        self._transport.announce("heartbeat", status | {"uptime_s": uptime_s})
        self._beats += 1
        if self._beats % _BEATS_PER_REPORT == 1:
            self._report(status)

    def _report(self, status: dict[str, object]) -> None:
        notify_systemd(b"WATCHDOG=1")
        self._replace_dead_worker()
        if self._config.metrics.port:
            self._worker.tell("status", status)
        self._sequencer.flush_recording()
        if count := self._unknown_peers:
            self._worker.log("warning", "peers with unknown keys refused", count=count)
            self._unknown_peers = 0
        if self._shared and (count := self._shared.turned_away):
            self._worker.log("warning", "second controller on shared memory refused", count=count)
            self._shared.turned_away = 0

    def _report_refusal(self, error: ObservationError, count: int) -> None:
        keys = {
            "reason": error.reason,
            "detail": str(error),
            "pulse": error.pulse,
            "run": error.run,
        }
        self._transport.announce("refusal", keys)
        if (now_ns := perf_counter_ns()) >= self._next_log_ns.get(error.reason, 0):
            self._next_log_ns[error.reason] = now_ns + _LOG_INTERVAL_NS
            self._worker.log("warning", "observation refused", **keys, count=count)

    def _replace_dead_worker(self) -> None:
        if not self._worker.alive:
            with suppress(OSError):  # pulses need no worker, and the next report tries again
                self._worker.restart()
                self._worker.log("error", "the worker died and was replaced")
            self._sequencer.worker_died()
