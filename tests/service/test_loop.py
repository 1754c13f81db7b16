import json
import re
import signal
import subprocess
import sys
from pathlib import Path

import msgpack
import numpy as np
import pytest
import zmq

from notchcast import Engine, Observation
from notchcast.tools.traffic import traffic
from notchcast_protocol import ServiceError

DOCS = Path(__file__).parents[2] / "docs"


def run_example(page, sockets):
    program = re.search(r"```python\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)[1]
    for port, endpoint in enumerate(sockets.values(), 5550):
        program = program.replace(f"tcp://127.0.0.1:{port}", endpoint)
    return subprocess.check_output([sys.executable, "-c", program], text=True, timeout=60)


def test_the_examples_in_the_docs_print_what_the_docs_say(bench):
    service = bench.start(sockets=bench.tcp_sockets())
    for page in "protocol.md", "first-hour.md":
        lines = run_example(page, service.config.sockets.endpoints).splitlines()
        assert lines
        assert all(f"`{line}`" in (DOCS / page).read_text() for line in lines)


def test_every_topic_carries_what_the_engine_decides(bench):
    service = bench.start()
    client = bench.client(service, ["state", "matrix", "factors", "int16"])
    engine = Engine(service.config)
    for pulse, fields in enumerate(traffic(16, pulses=60)):
        observation = Observation(pulse, 1, 77, horizon=2, positions_m=[[900, 900, 50]], **fields)
        client.send(observation)
        received, expected = client.decision(pulse + 1, 10.0), engine.step(observation)
        for name in (*received.fields.keys() - {"v", "shape"}, "matrix", "matrix_int16", "weights"):
            np.testing.assert_array_equal(getattr(received, name), getattr(expected, name), name)
    product = np.outer(received.weights, received.waveform)
    np.testing.assert_allclose(product, received.matrix, atol=1e-6)


def test_an_empty_prefix_and_a_second_subscriber_get_every_topic(bench):
    service = bench.start()
    client = bench.client(service)
    readers = [bench.socket(zmq.SUB, service.config.sockets.decisions) for _ in range(2)]
    for reader in readers:
        reader.subscribe("")
        assert reader.recv_multipart()
    readers[0].close()
    bench.teach(client, [0])
    topics = {readers[1].recv_multipart()[0] for _ in range(12)}
    assert topics >= {b"state", b"matrix", b"factors", b"int16", b"heartbeat"}


def test_bad_observations_are_refused_counted_and_logged_sparingly(bench):
    service = bench.start()
    client = bench.client(service)
    bench.teach(client, range(100))
    sender = bench.socket(zmq.PUSH, service.config.sockets.observations)
    in_db = np.full(64, -90, "<f4").tobytes()
    sender.send(msgpack.packb({"v": 1, "pulse": 100, "spectrum": in_db}))
    sender.send_multipart([msgpack.packb({"v": 1, "pulse": 101}), b"more"])
    sender.send(bytes(6 * 2**20))
    for _ in range(200):
        sender.send(b"\xc1")
    expected = {"value": 1, "frames": 1, "size": 1, "msgpack": 200}
    bench.eventually(lambda: client.command("status")["refused"] == expected)
    about_db = next(refusal for refusal in client.refusals() if refusal["reason"] == "value")
    assert about_db["pulse"] == 100
    assert "dB" in about_db["detail"]
    assert bench.teach(client, [100]).notched.tolist() == bench.hop(101)
    service.stop()
    logged = [line for line in map(json.loads, service.log) if "reason" in line]
    assert {line["reason"] for line in logged} == set(expected)
    assert len(logged) < 20


def test_control_commands(bench):
    service = bench.start(prediction={"lead": 1}, array={"elements": 8})
    client = bench.client(service)
    described = json.loads(bench.command("ctl", "describe").stdout)
    assert [described[key] for key in ("channels", "elements", "samples", "lead")] == [
        16,
        8,
        1024,
        1,
    ]
    assert "learning" not in bench.teach(client, [*range(200), 203]).flags
    status = client.command("status")
    assert status["pulses"] == {"decided": 201, "skipped": 0, "refused": 0, "stale": 0, "lost": 3}
    assert status["quality"]["predict"]["collisions"] < status["quality"]["react"]["collisions"] / 4
    client.command("reset")
    assert "learning" in bench.teach(client, [204]).flags
    for command, words in ("checkpoint", "state_file"), ("explode", "one of"), ("waveform", "bin"):
        with pytest.raises(ServiceError, match=words):
            client.command(command)
    asker = bench.socket(zmq.REQ, service.config.sockets.control)
    for frames in [b""], [b"\xc1"], [b"a", b"b"], [msgpack.packb({"v": 1, "command": []})]:
        asker.send_multipart(frames)
        assert msgpack.unpackb(asker.recv())["ok"] is False


def test_a_new_waveform_starts_at_its_pulse_and_none_is_missed(bench):
    client = bench.client(bench.start(), ["factors"])
    client.send(Observation(0))
    first = client.decision(1, 10.0)
    np.save(bench.folder / "down.npy", np.conj(first.waveform))
    late = bench.command("ctl", "waveform", bench.folder / "down.npy", "--from-pulse", "1")
    assert "was decided before" in late.stderr
    bench.command(
        "ctl", "waveform", bench.folder / "down.npy", "--from-pulse", "5"
    ).check_returncode()
    for pulse in range(1, 8):
        client.send(Observation(pulse))
        decision = client.decision(pulse + 1, 10.0)
        assert (decision.setup == first.setup) == (decision.pulse < 5)
        expected = first.waveform if decision.pulse < 5 else np.conj(first.waveform)
        np.testing.assert_allclose(decision.waveform, expected, atol=1e-3)


def test_a_full_rank_matrix_has_no_valid_factors(bench):
    samples = np.exp(2j * np.pi * np.random.default_rng(0).random((4, 256)))
    np.save(bench.folder / "mimo.npy", samples)
    service = bench.start(
        band={"channels": 4}, array={"elements": 4}, waveform={"samples": 256, "file": "mimo.npy"}
    )
    whole, factored = bench.client(service, ["matrix"]), bench.client(service, ["factors"])
    whole.send(Observation(0))
    assert whole.decision(1, 10.0).valid
    assert not factored.decision(1, 10.0).valid


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_stops_it_cleanly(bench, number):
    service = bench.start()
    bench.teach(bench.client(service), range(3))
    service.process.send_signal(number)
    assert service.process.wait(30) == 0
    service.stop()
    assert json.loads(service.log[-1])["decided"] == 3
    assert [path.name for path in bench.folder.iterdir()] == ["notchcast.toml"]


def test_latency_reports_and_judges(bench):
    bench.start(sockets={"shared_memory": bench.folder.name})
    quick = "latency", "--json", "--no-search", "--rate-hz", "500", "--seconds", "0.2"
    passed = bench.command(*quick, "--budget", "1")
    result = json.loads(passed.stdout)
    assert (passed.returncode, result["pulses"], result["deadline_us"]) == (0, 100, 2000)
    assert 0 < result["round_trip_us"]["p50"] <= result["round_trip_us"]["max"]
    assert (result["transport"], *result["transports"]) == (
        "shared_memory",
        "zeromq",
        "shared_memory",
    )
    for each in result["transports"].values():
        assert sum(each["standby"]["shares"].values()) == pytest.approx(1)
        assert each["standby"]["shares"]["none"] < 1
        if not (each["sender_is_bottleneck"] or each["overloaded"]):
            lead = np.ceil(each["round_trip_us"]["p99.9"] / 2000)
            assert each["recommended_lead"] == (lead if lead <= 64 else None)
    failed = bench.command(*quick[:1], *quick[2:], "--deadline-us", "1")
    assert (failed.returncode, "FAILED" in failed.stdout) == (1, True)
