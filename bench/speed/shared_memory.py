"""Round trips through shared memory, beside ZeroMQ's. Every driver reads every sample."""

import os
import secrets
import subprocess
import sys
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path
from time import perf_counter_ns, sleep

import numpy as np

from bench.pages import table
from bench.peers.echo import ready_made
from bench.speed.round_trips import cells
from bench.wire import SEED, Target, interleaved, with_shared_memory
from notchcast.tools.latency import RoundTrips, drive
from notchcast.tools.traffic import traffic
from notchcast_protocol import Observation

HERE = Path(__file__).parent
RATE_HZ, PULSES, TURN = 2000, 10_000, 500
SETTLING_PULSES = 100
REST_S = 0.04  # until the service sleeps, and leaves the cores free


def read_all(samples):
    return np.bitwise_xor.reduce(np.frombuffer(samples, np.uint64))


class FromC(Target):
    """Driven by driver.c, through shared memory if the tables name any."""

    def __init__(self, tables, topic, peer=None):
        super().__init__(tables, [], peer)
        program, frames, sockets = (
            self.folder / "driver",
            self.folder / "frames",
            self.config.sockets,
        )
        header = f"-I{HERE.parents[1] / 'deploy/controller'}"
        msgpack = "msgpack" if subprocess.call(["pkg-config", "msgpack-c"]) else "msgpack-c"
        flags = subprocess.check_output(["pkg-config", "--cflags", "--libs", "libzmq", msgpack])
        build = ["cc", "-O3", "-march=native", "-pthread", header, HERE / "driver.c", "-o", program]
        subprocess.run([*build, *flags.split()], check=True)
        frames.write_bytes(b"".join(frame + bytes(8) for frame in self.frames))
        places = [sockets.observations, sockets.decisions]
        places = [sockets.shared_memory] if sockets.shared_memory else places
        command = [program, frames, str(len(self.frames[0]) + 8), topic, *places]
        self.driver = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.callback(self.enter_context(self.driver).kill)
        self.driver.stdout.readline()

    def drive(self, rate_hz, pulses):
        total = SETTLING_PULSES + pulses
        self.driver.stdin.write(f"{rate_hz} {total}\n".encode())
        self.driver.stdin.flush()
        arrived_ns = np.frombuffer(self.driver.stdout.read(8 * total))
        superseded_ns = np.minimum.accumulate(arrived_ns[::-1])[::-1]
        times_us = (superseded_ns - np.arange(total) * 1e9 / rate_hz) / 1e3
        sleep(REST_S)
        return RoundTrips(rate_hz, times_us[-pulses:], np.isfinite(arrived_ns)[-pulses:])


class FromClient(Target):
    """Driven by the Python client, which builds each observation."""

    def __init__(self, tables, topic):
        super().__init__(tables, [])
        self.client = self.enter_context(self.service.client([topic], shared_memory=bool(tables)))
        self.fields, self.topic = traffic(self.config.band.channels, seed=SEED), topic

    def send(self):
        self.client.send(Observation(self.sent, **self.fields[self.sent % len(self.fields)]))
        self.sent += 1

    def receive(self, timeout_s):
        if (decision := self.client.next_decision(timeout_s)) is None:
            return None
        for samples in decision.payloads[self.topic]:
            read_all(samples)
        return decision.observed_pulse


class Iceoryx(ExitStack):
    """iceoryx2's echo of the bytes that `like` moves. Its C binding needs a Rust build."""

    def __init__(self, like, topic):
        from bench.peers.iceoryx import Port

        super().__init__()
        _, header, middle, last = ready_made(like.config, topic)
        name, size = secrets.token_hex(6), sum(map(len, [header, *middle, last])) // 8 * 8
        command, pipe = (
            [sys.executable, "-m", "bench.peers.iceoryx", name, str(size)],
            subprocess.PIPE,
        )
        self.enter_context(subprocess.Popen(command, stdin=pipe, stdout=pipe)).stdout.readline()
        self.frames = like.frames
        self.port = Port(f"{name}/out", f"{name}/back", len(like.frames[0]) + 8)

    def drive(self, rate_hz, pulses):
        def send(pulse):
            self.port.send(self.frames[pulse % len(self.frames)], pulse.to_bytes(8))

        trips = drive(send, self.receive, rate_hz, pulses)
        sleep(REST_S)
        return trips

    def receive(self, timeout_s):
        deadline_ns = perf_counter_ns() + timeout_s * 1e9
        while (sample := self.port.receive()) is None:
            if perf_counter_ns() >= deadline_ns:
                return None
            os.sched_yield()
        body = sample.payload().as_memory_view()
        read_all(body)
        pulse = int.from_bytes(body[-8:])
        sample.delete()
        return pulse


def shared_memory_c():
    rows = []
    for topic in "factors", "matrix":
        with ExitStack() as stack:
            start = stack.enter_context
            targets = {
                "notchcast, shared memory": start(FromC(with_shared_memory(), topic)),
                "echo": start(FromC({}, topic, ["echo", topic])),
            }
            if find_spec("iceoryx2"):
                targets["iceoryx2's echo, from Python"] = start(Iceoryx(targets["echo"], topic))
            trips = interleaved(targets, RATE_HZ, PULSES, TURN)
        rows += [(f"`{topic}`", name, *cells(trips, name, "p50", "p99")) for name in trips]
    return table(["Topic", "Service", "p50, µs", "p99, µs"], rows)


def shared_memory_python():
    rows = []
    for topic in "factors", "matrix":
        with FromClient(with_shared_memory(), topic) as shared, FromClient({}, topic) as ipc:
            trips = interleaved({"shared": shared, "echo": ipc}, RATE_HZ, PULSES, TURN)
        for name, transport in ("shared", "shared memory"), ("echo", "ipc"):
            rows.append((f"`{topic}`", transport, *cells(trips, name, "p50", "p99")))
    return table(["Topic", "Transport", "p50, µs", "p99, µs"], rows)


def shared_memory_rate(rate_hz=20_000, seconds=30):
    rows = []
    for name, peer in ("notchcast", None), ("An echo through the same memory", ["shared_echo"]):
        with FromC(with_shared_memory(), "factors", peer) as target:
            trips = target.drive(rate_hz, seconds * rate_hz)
        in_time, times_us = 1 - trips.late_share(1e6 / rate_hz), trips.percentiles_us()
        percentiles = (f"{times_us[p]:.0f}" for p in ("p50", "p99"))
        rows.append((name, f"{in_time:.2%}", f"{trips.skipped:,}", *percentiles))
    return table(["Service", "Fresh and in time", "Skipped", "p50, µs", "p99, µs"], rows)
