import secrets
import sys
import threading
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import msgpack
import pytest
import zmq

from notchcast import Config
from notchcast.tools.launch import running_service


@pytest.fixture(scope="session")
def deploy():
    return Path(__file__).parents[2] / "deploy"


@pytest.fixture(scope="package")
def service():
    sockets = {"shared_memory": f"test-{secrets.token_hex(6)}"} if sys.platform == "linux" else {}
    with running_service(Config.parse({"prediction": {"lead": 4}, "sockets": sockets})) as running:
        yield running


@pytest.fixture
def ipc():
    """Names an endpoint in a folder of its own. pytest's paths can be too long for a socket."""
    with TemporaryDirectory() as folder:
        yield lambda name: f"ipc://{folder}/{name}"


@pytest.fixture
def scripted_service(ipc):
    """A stand-in whose `answer(observation)` gives the messages to publish, to stage faults."""

    @contextmanager
    def start(description, answer):
        context, done = zmq.Context(), threading.Event()
        kinds = {"observations": zmq.PULL, "decisions": zmq.XPUB, "control": zmq.REP}
        observations, decisions, control = sockets = [context.socket(k) for k in kinds.values()]
        poller = zmq.Poller()
        for name, socket in zip(kinds, sockets, strict=True):
            socket.bind(ipc(name))
            poller.register(socket, zmq.POLLIN)

        def serve():
            while not done.is_set():
                ready = dict(poller.poll(20))
                if control in ready:
                    control.recv()
                    control.send(msgpack.packb({"v": 1, "ok": True} | description))
                if decisions in ready and decisions.recv() == b"\x01welcome":
                    decisions.send_multipart([b"welcome", msgpack.packb({"v": 1})])
                if observations in ready:
                    for frames in answer(msgpack.unpackb(observations.recv())):
                        decisions.send_multipart(frames)

        thread = threading.Thread(target=serve)
        thread.start()
        try:
            yield {name: ipc(name) for name in kinds}
        finally:
            done.set()
            thread.join()
            context.destroy(linger=0)

    return start
