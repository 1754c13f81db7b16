import json
import shutil
import socket
import stat
import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest
import zmq
from prometheus_client.parser import text_string_to_metric_families

from notchcast import Config, InputError, Observation
from notchcast.server.endpoints import check_exposure
from notchcast.server.keys import load_keys
from notchcast_protocol import Client, Keys, ServiceError

KEY = "a" * 40


def keygen(path):
    command = [sys.executable, "-m", "notchcast", "keygen", path]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize("transport", ["tcp", "ipc"])
def test_a_second_service_is_refused_and_the_first_goes_on(bench, transport):
    service = bench.start(sockets=bench.tcp_sockets() if transport == "tcp" else {})
    second = bench.command("serve")
    assert second.returncode == 2
    assert "is in use" in second.stderr
    assert "ready" not in second.stderr
    assert bench.teach(bench.client(service), [0]).valid


def test_an_ipc_path_never_replaces_a_file(bench):
    (bench.folder / "decisions").write_text("mine")
    with pytest.raises(InputError, match="not a socket"):
        bench.start()
    assert (bench.folder / "decisions").read_text() == "mine"


def test_ipc_sockets_are_private_and_one_left_by_a_crash_is_reused(bench):
    crashed = bench.start()
    crashed.process.kill()
    crashed.stop()
    service = bench.start()
    for name in service.config.sockets.endpoints:
        assert stat.S_IMODE((bench.folder / name).stat().st_mode) == 0o600
    assert bench.teach(bench.client(service), [0]).valid


@pytest.mark.parametrize(
    "endpoint", ["tcp://*:1", "tcp://0.0.0.0:1", "tcp://eth0:1", "ipc://@radar"]
)
def test_an_open_address_needs_keys_or_an_isolated_network(endpoint):
    def check(**security):  # judges the config alone: nothing is bound
        check_exposure(Config.parse({"sockets": {"control": endpoint}, "security": security}))

    for security in {}, {"key_file": "k"}, {"client_keys": [KEY]}:
        with pytest.raises(InputError, match=r"security\.key_file"):
            check(**security)
    check(key_file="k", client_keys=[KEY])
    check(isolated_network=True)


def test_metrics_stay_on_loopback():
    with pytest.raises(InputError, match=r"metrics\.host"):
        check_exposure(Config.parse({"metrics": {"port": 1, "host": "0.0.0.0"}}))


def test_keys_are_private_and_never_overwritten(bench):
    public = keygen(bench.folder / "radar").stdout.strip()
    secret_file = bench.folder / "radar.key_secret"
    assert stat.S_IMODE(secret_file.stat().st_mode) == 0o600
    assert "exists" in keygen(bench.folder / "radar").stderr
    assert load_keys(secret_file)[0].decode() == public


def test_a_wrong_key_or_none_gets_nothing_on_any_socket(bench):
    service_key = keygen(bench.folder / "service").stdout.strip().encode()
    friend, stranger, sockets = zmq.curve_keypair(), zmq.curve_keypair(), bench.tcp_sockets()
    security = {"key_file": "service.key_secret", "client_keys": [friend[0].decode()]}
    bench.start(sockets=sockets, security=security)
    allowed, *others = (
        bench.enter_context(Client(**sockets, keys=keys))
        for keys in (Keys(service_key, *friend), Keys(service_key, *stranger), None)
    )
    assert allowed.wait_ready(10.0)
    for other in others:
        assert not other.wait_ready(0.5)
        assert bench.teach(allowed, [others.index(other)]).valid
        assert other.next_decision(0.1) is None
        assert not other.alive
        other.send(Observation(99))
        with pytest.raises(ServiceError, match="no answer"):
            other.command("reset", 0.3)
    assert sum(json.loads(bench.command("ctl", "status").stdout)["pulses"].values()) == 2


def test_metrics_show_pulses_drops_latency_and_quality(bench):
    port = bench.free_port()
    client = bench.client(bench.start(metrics={"port": port, "deadline_us": 0.001}))
    bench.teach(client, range(150))
    client.send(Observation(150, busy=[1]))

    def scrape():
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"http://127.0.0.1:{port}/metrics") as page:
            families = text_string_to_metric_families(page.read().decode())
        return {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}

    bench.eventually(lambda: scrape().get(("notchcast_refused_total", "length")))
    metrics = scrape()
    assert metrics["notchcast_pulses_total", "decided"] == 150
    assert metrics["notchcast_latency_seconds_bucket", "+Inf"] == 150
    assert metrics[("notchcast_missed_deadlines_total",)] == 150
    assert metrics["notchcast_prediction_collisions_total", "react"] == 149
    assert metrics["notchcast_prediction_collisions_total", "predict"] < 50


def test_systemd_hears_of_readiness_and_from_the_pulse_loop(bench, monkeypatch):
    manager = bench.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
    manager.bind(str(bench.folder / "notify"))
    manager.settimeout(10)
    monkeypatch.setenv("NOTIFY_SOCKET", str(bench.folder / "notify"))
    bench.start()
    assert [manager.recv(64) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")
def test_the_systemd_unit_verifies(tmp_path):
    unit = (Path(__file__).parents[2] / "deploy/notchcast@.service").read_text()
    installed = unit.replace("/opt/notchcast/bin/notchcast", sys.executable)
    (tmp_path / "notchcast@north.service").write_text(installed)
    command = ["systemd-analyze", "verify", tmp_path / "notchcast@north.service"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, "notchcast" in result.stderr) == (0, False), result.stderr


def test_a_setting_that_cannot_be_had_is_named(bench):
    service = bench.start(realtime={"cpus": [4000]})
    assert any("realtime.cpus" in line and "not applied" in line for line in service.log)
    assert bench.teach(bench.client(service), [0]).valid
