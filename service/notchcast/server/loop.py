"""The one thread of the pulse process: pulses first, and brief chores between them."""

import math
from time import perf_counter_ns

import zmq

from notchcast.engine.engine import Engine
from notchcast.server.control import Control, new_control_socket
from notchcast.server.endpoints import Endpoints
from notchcast.server.errands import Errands
from notchcast.server.link import WorkerLink
from notchcast.server.machine import notify_systemd
from notchcast.server.publisher import Publisher
from notchcast.server.pulses import Pulses
from notchcast_protocol.limits import HEARTBEAT_INTERVAL_S
from notchcast_protocol.sockets import readable

_CHORES_INTERVAL_NS = 1_000_000
_HEARTBEAT_INTERVAL_NS = int(HEARTBEAT_INTERVAL_S * 1e9)
_BEATS_PER_REPORT = 5  # to the worker and to systemd


class Loop:
    def __init__(self, engine: Engine, endpoints: Endpoints, worker: WorkerLink) -> None:
        self._config, self._endpoints, self._worker = engine.config, endpoints, worker
        self.publisher = Publisher(endpoints, engine.config)
        self.pulses = Pulses(engine, endpoints, self.publisher, worker)
        control_socket = new_control_socket(endpoints, engine)
        self._errands = Errands(engine, self.pulses, worker, control_socket)
        self.control = Control(control_socket, engine, self.pulses, self._errands)
        self._heartbeat_due_ns = self._beats = self._strangers = 0
        self._checkpoint_due_ns = perf_counter_ns() + self._checkpoint_interval_ns()
        self.stopping = False

    def bind(self) -> dict[str, str]:
        sockets = {
            "control": self.control.socket,
            "decisions": self.publisher.socket,
            "observations": self.pulses.socket,
        }
        named = self._config.sockets
        return {name: self._endpoints.bind(s, getattr(named, name)) for name, s in sockets.items()}

    def run(self) -> None:
        wait, serve = self.pulses.wait, self.pulses.serve
        spin_ns = int(self._config.realtime.spin_ms * 1e6)
        awake_until_ns = chores_due_ns = 0
        while not self.stopping:
            # Chores are best done just after a pulse, so the wait for one may run over their time.
            if wait(min(awake_until_ns, chores_due_ns + _CHORES_INTERVAL_NS)):
                serve()
                now_ns = perf_counter_ns()
                awake_until_ns = now_ns + spin_ns
            elif (now_ns := perf_counter_ns()) >= awake_until_ns:
                self._sleep(now_ns)
                now_ns = chores_due_ns = perf_counter_ns()
            if now_ns >= chores_due_ns:
                if self.publisher.read_subscriptions():  # a controller is about to start
                    awake_until_ns = now_ns + spin_ns
                self._do_chores(now_ns)
                chores_due_ns = now_ns + _CHORES_INTERVAL_NS

    def finish(self) -> None:
        self._errands.replace_dead_worker()
        if self.pulses.recorder:
            self.pulses.recorder.stop()
        self._worker.socket.poll(5000, zmq.POLLOUT)
        if self._config.storage.state_file:
            self._errands.checkpoint(None)
        self._worker.log("info", "stopped", **self.pulses.tally.status()["pulses"])

    def _sleep(self, now_ns: int) -> None:
        sockets = (self.pulses, self.publisher, self.control, self._worker)
        watched = [owner.socket for owner in sockets] + [self._endpoints.gate]
        due_ns = min(self._heartbeat_due_ns, self._checkpoint_due_ns)
        timeout_ms = max(0, math.ceil((due_ns - now_ns) / 1e6))
        zmq.zmq_poll([(socket, zmq.POLLIN) for socket in watched], timeout_ms)

    def _do_chores(self, now_ns: int) -> None:
        if readable(self.control.socket):
            self.control.serve()
        if readable(self._worker.socket):
            self._errands.receive()
        if readable(self._endpoints.gate) and not self._endpoints.admit():
            self._strangers += 1
        self._errands.prepare_for_engine()
        if now_ns >= self._heartbeat_due_ns:
            self._heartbeat_due_ns = now_ns + _HEARTBEAT_INTERVAL_NS
            self._beat()
        elif now_ns >= self._checkpoint_due_ns:
            self._checkpoint_due_ns = now_ns + self._checkpoint_interval_ns()
            if self._config.storage.state_file:
                self._errands.checkpoint_periodically()

    def _beat(self) -> None:
        status = self.control.status()
        self.publisher.announce("heartbeat", status)
        self._beats += 1
        if self._beats % _BEATS_PER_REPORT == 1:
            self._report(status)

    def _report(self, status: dict[str, object]) -> None:
        notify_systemd(b"WATCHDOG=1")
        self._errands.replace_dead_worker()
        if self._config.metrics.port:
            self._worker.tell("status", status)
        if self.pulses.recorder:
            self.pulses.recorder.flush()
        if self._strangers:
            self._worker.log("warning", "peers with unknown keys refused", count=self._strangers)
            self._strangers = 0

    def _checkpoint_interval_ns(self) -> int:
        return int(self._config.storage.checkpoint_interval_s * 1e9)
