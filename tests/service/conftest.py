import pickle
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
import zmq

from notchcast import Config, Engine, Observation, Parcel, prepare
from notchcast.engine.positions import horizons
from notchcast.rig.capture_replay import CaptureReplay
from notchcast.server.sequencer import Sequencer
from notchcast.store.capture import CaptureWriter
from notchcast.tools.launch import Service, write_config
from notchcast_kernels.positions.forecaster import untrained_model
from notchcast_protocol import encode_observation

HOPS = [3, 11, 6, 14, 1, 9, 12]


class Bench(ExitStack):
    """Starts real services in a folder of its own, and stops them at the end of the test."""

    def __init__(self):
        super().__init__()
        # Not pytest's tmp_path: an ipc path has at most 107 characters.
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self._context = zmq.Context()
        self.callback(self._context.destroy, linger=0)

    def config_file(self, **tables):
        return write_config(Config.parse(tables, self.folder), self.folder)

    def start(self, **tables):
        service = Service(self.config_file(**tables))
        self.callback(service.stop)
        return service

    def client(self, service, topics=("state",)):
        return self.enter_context(service.client(topics))

    def socket(self, kind, endpoint, **options):
        made = self._context.socket(kind)
        self.callback(made.close, linger=0)
        for option, value in ({"rcvtimeo": 10_000} | options).items():
            setattr(made, option, value)
        made.connect(endpoint)
        return made

    def tcp_sockets(self, host="127.0.0.1"):
        names = "observations", "decisions", "control"
        return {name: f"tcp://{host}:{self.free_port()}" for name in names}

    def command(self, *words):
        return subprocess.run(
            [sys.executable, "-m", "notchcast", *words, "--config", self.folder / "notchcast.toml"],
            capture_output=True,
            text=True,
            timeout=300,
        )

    def teach(self, client, pulses, **fields):
        """Drive a hop list in lockstep. Returns the last decision."""
        for pulse in pulses:
            assert client.send(Observation(pulse, busy=self.hop(pulse), **fields))
            decision = client.decision(pulse + 1, 10.0)
            assert decision is not None
        return decision

    @staticmethod
    def hop(pulse):
        return (np.arange(16) == HOPS[pulse % len(HOPS)]).astype(int).tolist()

    @staticmethod
    def free_port():
        with socket.create_server(("127.0.0.1", 0)) as probe:
            return probe.getsockname()[1]

    @staticmethod
    def eventually(condition, timeout_s=60.0):
        deadline_s = time.monotonic() + timeout_s
        while not (result := condition()):
            assert time.monotonic() < deadline_s
            time.sleep(0.01)
        return result


@pytest.fixture
def bench():
    with Bench() as made:
        yield made


class Driver:
    """Plays the transport, the clock and the worker for a sequencer."""

    def __init__(self, folder, **tables):
        storage = {"state_file": "state.npz", "capture_folder": "."}
        self.folder, self.engine = (
            folder,
            Engine(Config.parse({"storage": storage} | tables, folder)),
        )
        self.told, self.refused, self.replies, self.records = [], [], [], []
        self.sequencer = Sequencer(self.engine, self, lambda e, _: self.refused.append(e.reason))
        self.now_ns = 0

    def tell(self, *message):
        message = pickle.loads(pickle.dumps(message, 5))
        if message[0] == "capture":
            self.records += message[2]
        else:
            self.told.append(message)
        return True

    def wait(self, seconds):
        self.now_ns += int(seconds * 1e9)
        self.sequencer.tick(self.now_ns)

    def send(self, *pulses, **fields):
        """Numbers, observations or frames. Several are a backlog. Returns what is published."""
        given = [Observation(p, **fields) if type(p) is int else p for p in pulses]
        frames = [encode_observation(p) if isinstance(p, Observation) else p for p in given]
        decisions = []
        for decision in self.sequencer.decide(frames if frames[1:] else frames[0], self.now_ns):
            self.sequencer.published(decision, 1.0)
            decisions.append(decision)
        self.sequencer.catch_up()
        return decisions

    def ask_for_waveform(self, first_pulse, sweep=1.0):
        samples = np.exp(-1j * sweep * np.linspace(-9, 9, self.engine.config.waveform.samples) ** 2)
        parcel = Parcel("waveform", {"samples": samples})
        self.sequencer.change_waveform(parcel, first_pulse, self.replies.append)

    def work(self):
        """Answer the oldest request. A position model comes back untrained, which is quick."""
        (method, number, job), config = self.told.pop(0), self.engine.config
        if method == "checkpoint":
            answer = ()
        elif job.stage == "positions":
            model = untrained_model(horizons(config))._asdict()
            answer = (Parcel(job.kind, model | {"id": job.arrays["id"]}),)
        else:
            answer = (prepare(config, job),)
        self.sequencer.worker_said("answer", (number, *answer, None))

    def saved(self):
        """What a checkpoint would hold now."""
        self.sequencer.checkpoint()
        _, number, snapshot = self.told.pop()
        self.sequencer.worker_said("answer", (number, None))
        return snapshot

    def replay(self):
        """End the recording, and replay it from a file."""
        self.sequencer.stop_recording()
        (path := self.folder / "run.capture").unlink(missing_ok=True)
        writer = CaptureWriter(path)
        writer.write(self.records)
        writer.close()
        self.records = []
        list(replay := CaptureReplay(path))
        return replay


@pytest.fixture
def new_driver(tmp_path):
    return lambda **tables: Driver(tmp_path, **tables)


@pytest.fixture
def driver(new_driver):
    return new_driver()
