import os
import resource
import secrets
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from notchcast import Config, Observation
from notchcast.errors import InputError
from notchcast.server.endpoints import Endpoints
from notchcast.server.shared_memory import SharedMemoryTransport
from notchcast.tools.launch import Service, write_config
from notchcast_protocol import Client, ServiceError, sockets
from notchcast_protocol.decision import DECISION_TOPICS

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="shared memory needs Linux")

DOOMED = """
import sys, time
from notchcast_protocol import Client, Observation
client = Client(*sys.argv[1:4], shared_memory=sys.argv[4])
assert client.wait_ready(30)
client.send(Observation(0))
print(flush=True)
time.sleep(60)
"""


@pytest.fixture
def name():
    return f"test-{secrets.token_hex(6)}"


def attach(bench, service, topics=("state", "matrix")):
    return bench.enter_context(service.client(topics, shared_memory=True))


def cpu_s(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def test_both_transports_carry_the_same_decisions_and_they_never_change(bench, name):
    for index, length in enumerate([256, 1000]):
        np.save(bench.folder / f"{index}.npy", np.exp(1j * np.linspace(-9, 9, length) ** 2))
    service = bench.start(sockets={"shared_memory": name}, waveform={"files": ["0.npy", "1.npy"]})
    controller = attach(bench, service, DECISION_TOPICS)
    listener = bench.client(service, DECISION_TOPICS)
    pairs = []
    for pulse in range(150):
        assert controller.send(Observation(pulse, busy=bench.hop(pulse), waveform=pulse % 2))
        pairs.append((controller.decision(pulse + 1, 10.0), listener.decision(pulse + 1, 10.0)))
    for own, heard in pairs:
        assert own.fields == heard.fields
        assert own.shape == (16, [256, 1000][own.observed_pulse % 2])
        for samples in "matrix", "matrix_int16", "weights", "waveform":
            assert np.array_equal(getattr(own, samples), getattr(heard, samples))

    controller.send(Observation(150, busy=[1]))
    assert bench.eventually(controller.refusals)[0]["reason"] == "length"
    assert listener.send(Observation(0, busy=bench.hop(0)))
    assert listener.decision(1, 10.0).valid


def test_a_reader_that_falls_behind_loses_the_newest_and_reads_the_rest_whole(bench, name):
    service = bench.start(sockets={"shared_memory": name})
    controller, listener = attach(bench, service, ["matrix"]), bench.client(service, ["factors"])
    heard = {}
    for pulse in range(300):
        assert controller.send(Observation(pulse, busy=bench.hop(pulse), look_deg=pulse / 10))
        heard[pulse + 1] = listener.decision(pulse + 1, 10.0)
    assert controller.command("status")["overflows"] == {"matrix": 1}
    read = list(iter(controller.next_decision, None))
    assert [each.pulse for each in read] == list(range(1, 1 + len(read)))
    assert 200 < len(read) < 300
    for each in read:
        np.testing.assert_allclose(each.matrix, heard[each.pulse].matrix, atol=1e-6)
    bench.teach(controller, range(300, 303))


def test_either_side_may_be_killed_and_a_second_of_either_is_refused(bench, name):
    service = bench.start(sockets={"shared_memory": name})
    sockets = service.config.sockets
    (meeting_place,) = Path("/dev/shm").glob(f"*{name}*")
    assert meeting_place.is_socket() and meeting_place.stat().st_mode & 0o777 == 0o600
    command = [sys.executable, "-c", DOOMED, *sockets.endpoints.values(), name]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as doomed:
        try:
            assert doomed.stdout.readline()
            client = bench.enter_context(Client(**dict(sockets)))
            with pytest.raises(ServiceError, match="another controller has it"):
                client.wait_ready(30)
            assert not client.send(Observation(0))
        finally:
            doomed.kill()
    assert client.wait_ready(30)
    bench.teach(client, range(5))

    (other := bench.folder / "other").mkdir()
    config = Config.parse({"sockets": {"shared_memory": name}})
    with pytest.raises(InputError, match=f"shared memory '{name}'.*another service"):
        Service(write_config(config, other))

    start_s = cpu_s(service.process.pid)
    time.sleep(1.0)
    assert cpu_s(service.process.pid) - start_s < 0.1  # it sleeps, and an observation wakes it
    assert client.send(Observation(5))
    bench.eventually(lambda: client.command("status")["observed_pulse"] == 5)
    service.process.send_signal(signal.SIGKILL)
    service.stop()
    assert not client.send(Observation(6))
    assert client.decision(6).observed_pulse == 5  # it was published before the end

    service = bench.start(sockets={"shared_memory": name})
    assert client.wait_ready(30)
    bench.teach(client, range(7, 12))
    assert client.send(Observation(12))
    bench.eventually(lambda: client.command("status")["observed_pulse"] == 12)
    assert service.stop() == 0
    assert client.decision(13).observed_pulse == 12
    assert not meeting_place.exists()


def test_too_little_memory_is_refused_at_the_start(bench, name):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2**24, 2**24))

    with pytest.raises(InputError, match=r"shared_memory needs \d+ MiB in /dev/shm"):
        Service(bench.config_file(sockets={"shared_memory": name}), preexec_fn=limit)
    assert not list(Path("/dev/shm").glob(f"*{name}*"))


def test_standby_decisions_come_through_it_too(bench, name):
    service = bench.start(sockets={"shared_memory": name})
    controller = attach(bench, service, ["matrix"])
    bench.teach(controller, range(50), standby_pulses=8)
    ahead = bench.eventually(lambda: controller.decision(58))
    assert "standby" in ahead.flags
    assert ahead.matrix.any()


def test_standby_decisions_crowd_out_none_for_a_reader_that_asks_a_lead_later(bench, name):
    service = bench.start(sockets={"shared_memory": name}, prediction={"lead": 32})
    controller, watcher = attach(bench, service), bench.client(service, [])
    for pulse in range(80):  # a look that changes now and then has the whole reach made again
        look_deg = pulse // 4
        controller.send(Observation(pulse, look_deg=look_deg, standby_pulses=64))
        bench.eventually(lambda n=pulse: watcher.command("status")["observed_pulse"] == n)
        decision = controller.decision(pulse + 1)
        assert pulse < 31 or "standby" not in decision.flags
    assert watcher.command("status")["overflows"] == {}


@pytest.mark.parametrize("priority", [0, 50])
def test_a_short_wait_yields_only_at_a_real_time_priority(name, priority, monkeypatch):
    """There, heartbeats and commands would stop once pulses left no longer wait."""
    yields, clock_ns = [], iter(range(0, 10**6, 1000))
    monkeypatch.setattr(os, "sched_getparam", lambda _: os.sched_param(priority))
    with Endpoints(Config()) as endpoints:
        transport = SharedMemoryTransport(endpoints, Config(), name)
        monkeypatch.setattr(sockets, "_yield_core", lambda: yields.append(True))
        monkeypatch.setattr(sockets, "perf_counter_ns", clock_ns.__next__)
        assert not transport.wait(30_000)
    assert bool(yields) == bool(priority)
