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

from notchcast import Config, Observation
from notchcast.tools.launch import Service, write_config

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
