"""Starting notchcast and its peers, and driving any of them with the same plain ZeroMQ client."""

import os
import secrets
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from time import perf_counter_ns, sleep

import msgpack
import numpy as np
import zmq

from notchcast import Config, Observation
from notchcast.config.service import ENDPOINTS
from notchcast.tools.latency import RoundTrips, drive
from notchcast.tools.launch import Service, write_config
from notchcast.tools.patience import WorkerWaiter
from notchcast.tools.traffic import traffic
from notchcast_protocol.sockets import receive, send, socket_waiter

PAYLOAD_FRAMES = {b"state": 0, b"matrix": 1, b"int16": 1, b"factors": 2}
SIZES = {
    "small": {"band": {"channels": 5}, "array": {"elements": 8}, "waveform": {"samples": 256}},
    "reference": {},
    "large": {"band": {"channels": 64}, "array": {"elements": 64}, "waveform": {"samples": 4096}},
}
TRAFFIC = {"small": {}, "reference": {}, "large": {"bins": 4096, "emitters": 8}}
SEED = 2027

LISTENER = """
import sys, zmq
decisions = zmq.Context().socket(zmq.SUB)
decisions.connect(sys.argv[1])
for topic in sys.argv[2:]:
    decisions.subscribe(topic)
while True:
    decisions.recv(copy=False)
"""


def free_tcp_sockets():
    with ExitStack() as stack:
        probes = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(3)]
        ports = [probe.getsockname()[1] for probe in probes]
    return {name: f"tcp://127.0.0.1:{p}" for name, p in zip(ENDPOINTS, ports, strict=True)}


def with_shared_memory():
    return {"sockets": {"shared_memory": f"bench-{secrets.token_hex(6)}"}}


def unfinished_frames(fields):
    """Observations that lack only their last eight bytes: the pulse, big-endian."""
    return [msgpack.packb({"v": 1, "run": 1, **keys, "pulse": 2**63})[:-8] for keys in fields]


class Target(ExitStack):
    """A running service, which is notchcast unless `peer` names a module and its arguments."""

    def __init__(self, tables, topics, peer=None, transport="ipc", settled=True, **made_of):
        super().__init__()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        sockets = {"sockets": free_tcp_sockets()} if transport == "tcp" else {}
        file = write_config(Config.parse(tables | sockets, self.folder), self.folder)
        self.config = Config.load(file)
        if peer:
            module, *arguments = peer
            command = [sys.executable, "-m", f"bench.peers.{module}", file, *arguments]
            self.callback(self.enter_context(subprocess.Popen(command)).terminate)
        else:
            self.service = Service(file)
            self.callback(self.service.stop)
        self._traffic = traffic(self.config.band.channels, seed=SEED, **made_of)
        self.frames = unfinished_frames(self._traffic)
        self.topics, self.sent, self.parts, self.latest = topics, 0, 0, None
        if settled and not peer:
            self._settle()
        if topics:
            self._connect()

    def _settle(self):
        """Let the worker design this traffic's pulses, as it does in a run's first seconds."""
        with self.service.client(["state"]) as client:
            for pulse, fields in enumerate(2 * self._traffic):
                client.send(Observation(pulse, **fields))
                client.decision(pulse + self.config.prediction.lead, 1.0)
                if pulse % 512 == 511:
                    WorkerWaiter(client).finish_jobs()

    def _connect(self):
        context = zmq.Context()
        self.callback(context.destroy, linger=0)
        self.observations, self.decisions = context.socket(zmq.PUSH), context.socket(zmq.SUB)
        self.observations.immediate = True
        self.observations.connect(self.config.sockets.observations)
        self.decisions.connect(self.config.sockets.decisions)
        for topic in *self.topics, "welcome":
            self.decisions.subscribe(topic)
        self.decisions.recv_multipart()
        self.wait = socket_waiter(self.decisions).wait
        self.observations.poll(flags=zmq.POLLOUT)

    def send(self):
        send(self.observations, self.frames[self.sent % len(self.frames)] + self.sent.to_bytes(8))
        self.sent += 1

    def receive(self, timeout_s):
        """The next observed pulse for which every topic has come, or None at the deadline."""
        deadline_ns, decisions = perf_counter_ns() + int(timeout_s * 1e9), self.decisions
        while self.wait(deadline_ns):
            topic = receive(decisions)
            pulse = msgpack.unpackb(receive(decisions)).get("observed_pulse")
            for _ in range(PAYLOAD_FRAMES.get(topic, 0)):
                receive(decisions, 0, False)
            self.parts = self.parts + 1 if pulse == self.latest else 1
            self.latest = pulse
            if pulse is not None and self.parts == len(self.topics):
                return pulse
        return None

    def ping(self):
        start_ns = perf_counter_ns()
        self.send()
        assert self.receive(1.0) == self.sent - 1
        return (perf_counter_ns() - start_ns) / 1e3

    def drive(self, rate_hz, pulses):
        first = self.sent

        def receive_index(timeout_s):
            pulse = self.receive(timeout_s)
            return None if pulse is None or pulse < first else pulse - first

        trips = drive(lambda _: self.send(), receive_index, rate_hz, pulses)
        sleep(2e-3 * self.config.realtime.spin_ms)  # until it sleeps, and leaves the cores free
        return trips

    def start_listener(self, topics):
        command = [sys.executable, "-c", LISTENER, self.config.sockets.decisions, *topics]
        self.callback(self.enter_context(subprocess.Popen(command)).kill)

    def pids(self):
        """Of the pulse process and its worker."""
        pid = self.service.process.pid
        return pid, int(Path(f"/proc/{pid}/task/{pid}/children").read_text())

    def resident_mb(self):
        pages = (int(Path(f"/proc/{pid}/statm").read_text().split()[1]) for pid in self.pids())
        return [count * os.sysconf("SC_PAGESIZE") / 2**20 for count in pages]


def interleaved(targets, rate_hz, pulses, turn=1000):
    """Each target in turn, again and again, so that all meet the same noise."""
    turns = {name: [] for name in targets}
    for _ in range(max(1, pulses // turn)):
        for name, target in targets.items():
            turns[name].append(target.drive(rate_hz, turn))
    return {
        name: RoundTrips(
            rate_hz,
            np.concatenate([trips.times_us for trips in done]),
            np.concatenate([trips.answered for trips in done]),
        )
        for name, done in turns.items()
    }
