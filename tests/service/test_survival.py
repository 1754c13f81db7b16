"""Trouble on the machine, or in a request, costs neither the service nor what it has learned."""

import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import msgpack
import pytest
import zmq

from notchcast import Config, Engine
from notchcast.store.checkpoint import load_checkpoint
from notchcast.tools.launch import Service, running_service
from notchcast_protocol import Client, Observation, ServiceError

BROKEN = """
from notchcast.cli import main
from notchcast.server import link, sequencer

def fail(*_):
    raise OSError("out of order")

sequencer.Sequencer.reset = link.WorkerLink.restart = fail
published = sequencer.Sequencer.published
sequencer.Sequencer.published = lambda self, decision, *rest: (
    fail() if decision.pulse == 9001 else published(self, decision, *rest)
)
main()
"""


def worker_pid(process):
    return int(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text())


def peak_mb(service):
    status = Path(f"/proc/{service.process.pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) / 1024


def test_no_failure_loses_what_was_learned(bench):
    config_file = bench.config_file(storage={"state_file": "s.npz", "checkpoint_interval_s": 1e9})
    config = Config.load(config_file)
    command = [sys.executable, "-c", BROKEN, "serve", "--config", config_file]
    process = bench.enter_context(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
    bench.callback(process.kill)
    assert any('"ready"' in line for line in process.stderr)
    client = bench.enter_context(Client(**dict(config.sockets)))
    assert client.wait_ready(10.0)
    with pytest.raises(ServiceError, match="out of order"):
        client.command("reset")
    os.kill(worker_pid(process), signal.SIGKILL)  # and it cannot be replaced
    with pytest.raises(ServiceError, match="worker"):
        client.command("checkpoint")
    bench.teach(client, range(200))
    client.send(Observation(9000))
    assert "out of order" in process.communicate(timeout=60)[1]
    assert process.returncode == 1
    load_checkpoint(config.storage.state_file, engine := Engine(config))
    decisions = [engine.step(Observation(n, busy=bench.hop(n))) for n in range(10)]
    assert "learning" not in decisions[-1].flags


def test_a_worker_is_replaced_without_the_temporary_folder_and_all_its_threads_yield(
    bench, monkeypatch
):
    (temporary := bench.folder / "gone").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    core = max(os.sched_getaffinity(0))
    service = bench.start(storage={"state_file": "s.npz"}, realtime={"cpus": [core]})
    threads = [int(t.name) for t in Path(f"/proc/{worker_pid(service.process)}/task").iterdir()]
    assert {os.getpriority(os.PRIO_PROCESS, thread) for thread in threads} == {19}
    if len(os.sched_getaffinity(0)) > 1:
        assert not any(core in os.sched_getaffinity(thread) for thread in threads)
    shutil.rmtree(temporary)
    os.kill(dead := worker_pid(service.process), signal.SIGKILL)
    children = Path(f"/proc/{service.process.pid}/task/{service.process.pid}/children")
    (heir,) = bench.eventually(lambda: set(map(int, children.read_text().split())) - {dead})
    bench.eventually(lambda: os.sched_getscheduler(heir) == os.SCHED_IDLE)
    with suppress(PermissionError):  # on a busy machine, its imports would wait for minutes
        os.sched_setscheduler(heir, os.SCHED_OTHER, os.sched_param(0))
        os.setpriority(os.PRIO_PROCESS, heir, 0)
    bench.eventually(lambda: any("was replaced" in line for line in service.log))
    assert service.stop() == 0
    assert (bench.folder / "s.npz").exists()


def test_a_deep_temporary_folder_is_no_obstacle(bench, monkeypatch):
    (deep := bench.folder / ("d" * 100)).mkdir()
    monkeypatch.setenv("TMPDIR", str(deep))
    monkeypatch.setattr("tempfile.tempdir", None)
    with running_service(Config()) as service, service.client() as client:
        assert bench.teach(client, range(2)).valid


def test_systemd_is_told_to_retry_a_failed_bind(bench, monkeypatch):
    taken = bench.enter_context(socket.create_server(("127.0.0.1", 0)))
    sockets = bench.tcp_sockets() | {"control": f"tcp://127.0.0.1:{taken.getsockname()[1]}"}
    bench.config_file(sockets=sockets)
    monkeypatch.setenv("NOTIFY_SOCKET", str(bench.folder / "notify"))
    result = bench.command("serve")
    assert "cannot bind" in result.stderr
    unit = (Path(__file__).parents[2] / "deploy/notchcast@.service").read_text()
    keys = dict(line.split("=", 1) for line in unit.splitlines() if "=" in line)
    assert str(result.returncode) not in ["0", *keys["RestartPreventExitStatus"].split()]
    assert keys["Wants"] == keys["After"] == "network-online.target"


def test_bulky_messages_cost_little_more_than_zeromq_has_already_taken(bench):
    service = bench.start()
    client, sockets = bench.client(service), service.config.sockets
    before_mb = peak_mb(service)
    nested = msgpack.packb({"v": 1, "pulse": 0, "ignored": [[{}] * 4000] * 1200})
    sender = bench.socket(zmq.PUSH, sockets.observations)
    sender.send(nested)
    assert bench.eventually(client.refusals)[0]["reason"] == "size"
    commander = bench.socket(zmq.REQ, sockets.control)
    commander.send(nested)
    assert "items" in msgpack.unpackb(commander.recv())["error"]
    commander.send_multipart([bytes(2**18)] * 400)
    assert "one frame" in msgpack.unpackb(commander.recv())["error"]
    assert peak_mb(service) - before_mb < 150  # ZeroMQ held 100 of them
    assert bench.teach(client, range(2)).valid


def test_a_command_that_is_interrupted_as_its_service_starts_leaves_none_behind(bench):
    def interrupt(_):
        raise KeyboardInterrupt

    service = Service.__new__(Service)
    with pytest.raises(KeyboardInterrupt):
        service.__init__(bench.config_file(), interrupt)
    bench.callback(service.process.kill)
    assert service.process.poll() is not None
