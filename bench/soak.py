"""Two million pulses at 5 kHz with faults, then the cost of metrics and checkpoints."""

import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import ExitStack
from functools import partial

import msgpack
import numpy as np
import zmq

from bench.pages import main, table
from bench.wire import Target, free_tcp_sockets
from notchcast.engine.geometry import steering
from notchcast.tools.latency import drive
from notchcast.tools.traffic import traffic

PULSES, RATE_HZ = 2_000_000, 5000
CYCLE = 50_000  # pulses between restarts of the controller
FREEZES_S = {10_000: 0.02, 20_000: 0.3}  # of the service, by pulse of the cycle
SECOND_CONTROLLER = range(30_000, 35_000)
DWELL_ENDS, DWELL_PAUSE_S = 33_000, 1.0  # the second controller talks on through the pause

# It only counts, in a process of its own: the checker is too slow to be a prompt reader.
PROMPT_READER = """
import collections, sys, zmq
decisions, counts = zmq.Context().socket(zmq.SUB), collections.Counter()
decisions.connect(sys.argv[1])
for topic in "state", "matrix", "welcome":
    decisions.subscribe(topic)
decisions.recv_multipart()
print(flush=True)
poller = zmq.Poller()
for source in decisions, 0:
    poller.register(source, zmq.POLLIN)
while decisions in dict(poller.poll()):  # until the input ends and nothing waits
    counts[decisions.recv_multipart(copy=False)[0].bytes] += 1
print(min(counts[b"state"], counts[b"matrix"]))
"""

SCRAPER = """
import os, sys, time, urllib.request
os.nice(19)  # Prometheus would be on another machine
direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
for _ in range(3600):
    time.sleep(float(sys.argv[2]))
    direct.open(sys.argv[1]).read()
"""


def watched_service(stack, topics, interval_s=1.0):
    """Checkpointed and scraped at this interval."""
    port = int(free_tcp_sockets()["control"].rpartition(":")[2])
    storage = {"state_file": "state.npz", "checkpoint_interval_s": interval_s}
    tables = {"storage": storage, "metrics": {"port": port}}
    target = stack.enter_context(Target(tables, topics, settled=False))
    command = [sys.executable, "-c", SCRAPER, f"http://127.0.0.1:{port}/metrics", str(interval_s)]
    stack.callback(stack.enter_context(subprocess.Popen(command)).kill)
    return target


class Checker:
    """Judges each matrix against the `state` of its own pulse."""

    def __init__(self, config):
        self.config, self.checked, self.wrong, self.restarts = config, 0, 0, 0
        samples, channels = config.waveform.samples, config.band.channels
        self.channel_of_bin = np.fft.ifftshift(np.arange(samples) * channels // samples)

    def check(self, decision):
        matrix, notched = decision.matrix, decision.notched[self.channel_of_bin] == 1
        weights = matrix @ matrix[0].conj()
        fields = np.abs(
            steering(self.config.array, decision.doa_deg[decision.nulled == 1]) @ weights
        )
        spectrum = np.abs(np.fft.fft(matrix[-1]))
        self.checked += 1
        self.restarts += (
            "restarted" in decision.flags and decision.run >= 0 and decision.observed_pulse > 0
        )
        self.wrong += not (
            decision.valid
            and np.abs(matrix).max() <= 1
            and spectrum[notched].max(initial=0) < 1e-3 * spectrum[~notched].mean()
            and fields.max(initial=0) < 1e-5 * np.abs(weights).sum()
        )


class FaultyController:
    def __init__(self, target):
        self.target, self.random = target, np.random.default_rng(0)
        self.fields, self.sent = traffic(16), Counter()
        self.second = target.observations.context.socket(zmq.PUSH)
        self.second.connect(target.config.sockets.observations)
        self.intruded = 0

    def send(self, run, pulse):
        """Every fault is followed by a good pulse, so that the service can see it."""
        fault = int(self.random.integers(2000)) if pulse % 4 == 1 and pulse < CYCLE - 4 else None
        keys = {"v": 1, "run": run, "pulse": pulse} | self.fields[pulse % len(self.fields)]
        frame = msgpack.packb(keys)
        messages = {
            0: ("lost", []),
            1: ("stale", [[frame], [frame]]),
            2: ("stale", [[frame], [msgpack.packb(keys | {"pulse": pulse - 1})]]),
            3: ("refused", [[frame[:-9]]]),
            4: ("refused", [[frame, b"extra"]]),
            5: ("refused", [[msgpack.packb(keys | {"doa_deg": [float("nan")]})]]),
            6: ("refused", [[msgpack.packb(keys | {"doa_deg": [0] * 10_000})]]),
        }
        outcome, sent = messages.get(fault, ("good", [[frame]]))
        self.sent[outcome] += 1
        for message in sent:
            self.target.observations.send_multipart(message)
        if pulse in FREEZES_S:
            signal_service = self.target.service.process.send_signal
            signal_service(signal.SIGSTOP)
            threading.Timer(FREEZES_S[pulse], signal_service, [signal.SIGCONT]).start()
        if pulse in SECOND_CONTROLLER and pulse % 4 == 3:
            self.intrude(run)
        if pulse == DWELL_ENDS:
            for _ in range(100):
                time.sleep(DWELL_PAUSE_S / 100)
                self.intrude(run)

    def intrude(self, run):
        """With a negative run, and another interferer."""
        keys = {"v": 1, "run": -1 - run, "pulse": self.intruded, "busy": [1] + [0] * 15}
        self.second.send(msgpack.packb(keys))
        self.intruded += 1


def soak(stack, pulses):
    target = watched_service(stack, ["matrix"])  # its own subscriber never reads
    client = stack.enter_context(target.service.client(["state", "matrix"]))
    controller, checker = FaultyController(target), Checker(target.config)
    command = [sys.executable, "-c", PROMPT_READER, target.config.sockets.decisions]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    reader = stack.enter_context(subprocess.Popen(command, **pipes))
    reader.stdout.readline()
    memory_mb = []

    def receive(timeout_s):
        if decision := client.next_decision(timeout_s):
            checker.check(decision)
            return decision.observed_pulse if decision.run >= 0 else None
        return None

    for run in range(pulses // CYCLE):
        drive(partial(controller.send, run), receive, RATE_HZ, CYCLE - 100)
        memory_mb.append(target.resident_mb())
        print(f"{(run + 1) * CYCLE:,} pulses", file=sys.stderr)
    time.sleep(1)  # for the last decisions to reach the reader
    status, received = client.command("status"), int(reader.communicate()[0])
    counts, turned_away = status["pulses"], status["refused"].get("controller", 0)
    accounted = sum(counts[outcome] for outcome in ("decided", "skipped", "refused", "lost"))
    growth_mb = np.ptp(memory_mb[1:], axis=0)
    return [
        ("Pulses of both controllers", f"{pulses + controller.intruded:,}"),
        ("The second's pulses, and those refused", f"{controller.intruded:,} and {turned_away:,}"),
        (
            "The first's pulses taken for a restart",
            checker.restarts,
        ),
        (
            "Faults injected",
            ", ".join(f"{n:,} {k}" for k, n in controller.sent.items() if k != "good"),
        ),
        ("The service's counters", ", ".join(f"{n:,} {outcome}" for outcome, n in counts.items())),
        ("Decided + skipped + refused + lost", f"{accounted:,}"),
        (
            "Decided, and missed by a prompt reader",
            f"{counts['decided']:,} and {counts['decided'] - received}",
        ),
        ("Matrices checked, and wrong", f"{checker.checked:,} and {checker.wrong}"),
        ("Memory of the pulse process", f"{memory_mb[-1][0]:.0f} MB, within {growth_mb[0]:.1f} MB"),
        ("Memory of the worker", f"{memory_mb[-1][1]:.0f} MB, within {growth_mb[1]:.1f} MB"),
        ("Exit code on SIGTERM", target.service.stop()),
    ]


def cost_of_watching(pulses):
    """Only one service runs at a time, so that no other's worker disturbs it."""
    turns_us = {None: [], 10.0: [], 1.0: []}
    for _ in range(max(1, pulses // 400_000)):
        for interval_s, turns in turns_us.items():
            with ExitStack() as stack:
                if interval_s:
                    target = watched_service(stack, ["matrix"], interval_s)
                else:
                    target = stack.enter_context(Target({}, ["matrix"]))
                turns.append(target.drive(RATE_HZ, 11 * RATE_HZ).percentiles_us()["p99"])
    p99_us = {key: np.median(turns) for key, turns in turns_us.items()}
    plain_us = p99_us.pop(None)
    return [("p99 with no metrics or checkpoints", f"{plain_us:.0f} µs")] + [
        (f"p99 with both every {interval_s:g} s", f"{us:.0f} µs ({us / plain_us - 1:+.0%})")
        for interval_s, us in p99_us.items()
    ]


def faults():
    with ExitStack() as stack:
        return table(["Measure", "Result"], soak(stack, PULSES // 4))


def watching():
    return table(["Measure", "Result"], cost_of_watching(PULSES))


if __name__ == "__main__":
    main("soak", faults, watching)
