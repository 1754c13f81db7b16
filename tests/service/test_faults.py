import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import msgpack
import numpy as np
import pytest
import zmq

from notchcast import Engine, Observation
from notchcast.tools.traffic import traffic
from notchcast_protocol import Client, ServiceError, encode_observation


@contextmanager
def frozen(service):
    service.process.send_signal(signal.SIGSTOP)
    os.waitpid(service.process.pid, os.WUNTRACED)
    yield
    time.sleep(0.2)  # for what was sent to reach the kernel's buffer
    service.process.send_signal(signal.SIGCONT)


def resident_mb(service):
    pages = int(Path(f"/proc/{service.process.pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGESIZE") / 2**20


def worker_pid(service):
    pid = service.process.pid
    return int(Path(f"/proc/{pid}/task/{pid}/children").read_text())


def test_a_backlog_is_skipped_and_counted_and_its_newest_pulse_decided(bench):
    service = bench.start()
    client = bench.client(service)
    bench.teach(client, range(100))
    with frozen(service):
        for pulse in sorted([*range(100, 200), 99, 120, 191, 192, 199]):
            if pulse != 150:
                assert client.send(Observation(pulse, busy=bench.hop(pulse)))
    assert client.decision(200, 10.0).notched.tolist() == bench.hop(200)
    pulses = bench.eventually(lambda: (p := client.command("status")["pulses"])["stale"] == 5 and p)
    assert pulses["skipped"] > 50
    assert (pulses["decided"] + pulses["skipped"], pulses["lost"]) == (199, 1)


def test_the_newest_pulse_is_published_whatever_arrives_behind_it(bench):
    service = bench.start()
    client = bench.client(service)
    bench.teach(client, range(100))
    sender = bench.socket(zmq.PUSH, service.config.sockets.observations)
    listener = bench.client(service)
    bursts = {
        101: [Observation(100), Observation(101), Observation(95)],
        102: [Observation(102)] * 5,
        103: [Observation(103), Observation(104, busy=[1])],
    }
    for newest, burst in bursts.items():
        with frozen(service):
            for observation in burst:
                sender.send(encode_observation(observation))
        assert listener.decision(newest + 1, 10.0)


def test_one_absurd_pulse_number_loses_no_pulses_and_starts_no_waveform(bench):
    client = bench.client(bench.start())
    setup = bench.teach(client, range(10)).setup
    samples = np.conj(Engine().step(Observation(0)).waveform).tobytes()
    client.command("waveform", 120.0, samples=samples, from_pulse=5000)
    with pytest.raises(ServiceError, match="waits for pulse 5000"):
        client.command("waveform", 120.0, samples=samples, from_pulse=6000)
    assert bench.teach(client, [10**9, 11, 12]).setup == setup
    assert client.command("status")["pulses"]["lost"] == 0
    assert bench.teach(client, [9013, 9014]).setup != setup
    assert client.command("status")["pulses"]["lost"] == 9000


def test_a_stalled_subscriber_costs_others_nothing_and_wakes_to_nothing_stale(bench):
    service = bench.start()
    healthy, stalled = bench.client(service, ["matrix"]), bench.client(service, ["matrix"])
    before_mb = resident_mb(service)
    bench.teach(healthy, range(3000))  # 375 MB of matrices, and each must arrive
    assert resident_mb(service) - before_mb < 64
    bench.eventually(lambda: stalled.heartbeat["observed_pulse"] == 2999)
    for _ in range(20):
        assert stalled.newest() is None
        time.sleep(0.02)
    bench.eventually(lambda: stalled.next_decision(0.2) is None)
    bench.teach(healthy, [3000])
    assert bench.eventually(stalled.newest).pulse == 3001


def test_a_slow_reader_gets_every_matrix_intact(bench):
    service = bench.start()
    driver, engine = bench.client(service), Engine(service.config)
    reader = bench.socket(zmq.SUB, service.config.sockets.decisions, rcvhwm=1, rcvbuf=4096)
    reader.subscribe("matrix")
    reader.subscribe("welcome")
    reader.recv_multipart()
    observations = [Observation(n, **fields) for n, fields in enumerate(traffic(16, pulses=100))]
    for observation in observations:
        driver.send(observation)
        assert driver.decision(observation.pulse + 1, 10.0)
    for observation in observations:
        _, header, samples = reader.recv_multipart()
        assert msgpack.unpackb(header)["observed_pulse"] == observation.pulse
        assert samples == engine.step(observation).matrix.tobytes()


@pytest.mark.parametrize("run", [None, 7])
def test_the_client_never_takes_an_old_decision_for_a_current_one(bench, run):
    service = bench.start()
    client = bench.client(service)
    bench.teach(client, range(70), run=run)
    assert client.newest().pulse == 70
    with frozen(service):
        client.send(Observation(70, run))
        assert client.decision(71, 0.05) is None
        assert client.newest() is None
        client.send(Observation(4, run))  # a new count, and pulse 5 was decided before
        assert client.decision(5, 0.05) is None
    assert "restarted" in client.decision(5, 10.0).flags


def test_either_side_may_start_first_or_restart(bench):
    sockets = bench.tcp_sockets()
    client = bench.enter_context(Client(**sockets))
    assert not client.wait_ready(0.05)
    assert not client.send(Observation(0))
    for first_pulse in 1, 50:
        service = bench.start(sockets=sockets)
        assert client.wait_ready(10.0)
        bench.teach(client, range(first_pulse, first_pulse + 3))
        assert sum(client.command("status")["pulses"].values()) == 3  # nothing from the outage
        time.sleep(0.3)  # for heartbeats to queue up unread
        service.process.kill()
        service.process.wait()
        time.sleep(0.5)
        assert not client.alive
        assert client.newest() is None
        assert not client.send(Observation(first_pulse + 3))


def test_a_frame_past_the_transports_limit_does_not_stop_the_service(bench):
    service = bench.start(sockets=bench.tcp_sockets())
    client = bench.client(service)
    sender = bench.socket(zmq.PUSH, service.config.sockets.observations)
    dropped = bench.enter_context(sender.get_monitor_socket(zmq.EVENT_DISCONNECTED))
    sender.send(bytes(33 * 2**20))
    assert dropped.poll(10_000)
    assert bench.teach(client, range(3)).valid
    sender.send(encode_observation(Observation(3)))
    bench.eventually(lambda: client.command("status")["observed_pulse"] == 3)


def test_a_dead_worker_is_replaced_and_dies_with_the_service(bench):
    service = bench.start(storage={"state_file": "state.npz"})
    client = bench.client(service)
    first = worker_pid(service)
    os.kill(first, signal.SIGKILL)
    bench.teach(client, range(20))
    bench.eventually(lambda: any("worker died" in line for line in service.log))
    assert client.command("checkpoint", 60.0)["ok"]
    status = Path(f"/proc/{worker_pid(service)}/status")
    service.process.kill()
    bench.eventually(lambda: not status.exists() or "zombie" in status.read_text())


@pytest.mark.parametrize("pipe", ["full", "closed"])
def test_a_log_pipe_that_takes_nothing_stops_nothing(bench, pipe):
    config_file = bench.config_file(sockets=(sockets := bench.tcp_sockets()))
    read_end, write_end = os.pipe()
    command = [sys.executable, "-m", "notchcast", "serve", "--config", config_file]
    process = bench.enter_context(subprocess.Popen(command, stderr=write_end))
    bench.callback(process.kill)
    log = bench.enter_context(open(read_end))  # noqa: PTH123, SIM115
    assert any("ready" in line for line in log)
    if pipe == "closed":
        log.close()
    else:
        os.write(write_end, bytes(65536))
    os.close(write_end)
    client = bench.enter_context(Client(**sockets))
    assert client.wait_ready(10.0)
    client.send(Observation(0, spectrum=-np.ones(16)))
    assert bench.eventually(client.refusals)
    assert bench.teach(client, range(100)).notched.tolist() == bench.hop(100)
    process.terminate()
    assert process.wait(30) == 0
