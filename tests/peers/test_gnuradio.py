import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import pytest
import zmq

LEAD, ELEMENTS, SAMPLES, BINS, CHANNEL = 4, 16, 1024, 256, 3
CYCLES = (CHANNEL + 0.5) / 16 - 0.5  # per sample, at that sub-channel's centre


@pytest.fixture
def bridge(deploy, service, ipc):
    @contextmanager
    def start(*options):
        command = [sys.executable, deploy / "gnuradio/bridge.py", "--config", service.config_file]
        command += ["--spectra", ipc("spectra"), "--samples", ipc("samples"), "--deadline-ms=2000"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with service.client() as client:
            client.command("reset")
        with subprocess.Popen([*command, *options], **pipes) as process:
            try:
                assert "ready" in process.stderr.readline()
                yield process
            finally:
                process.kill()

    return start


@pytest.fixture
def blocks(ipc):
    """Plain sockets in place of a flowgraph's sink and source."""
    context = zmq.Context()
    context.rcvtimeo = context.sndtimeo = 20_000

    def open_blocks(pattern):
        kinds = (zmq.XPUB, zmq.SUB) if pattern == "pub" else (zmq.PUSH, zmq.PULL)
        sink, source = map(context.socket, kinds)
        sink.bind(ipc("spectra"))
        source.connect(ipc("samples"))
        if pattern == "pub":
            source.subscribe("")
            sink.recv()
        return sink, source

    yield open_blocks
    context.destroy(linger=0)


def vectors(form, count):
    noise = np.random.default_rng(0).normal(size=(count, BINS, 2)) @ [1, 1j]
    if form == "iq":
        return (noise + 30 * np.exp(2j * np.pi * CYCLES * np.arange(BINS))).astype("<c8")
    power = np.abs(noise) ** 2 + 1e4 * (np.arange(BINS) // 16 == CHANNEL)
    return (10 * np.log10(power) if form == "db" else power).astype("<f4")


@pytest.mark.parametrize(
    ("pattern", "key", "form"), [("pub", "", "power"), ("pub", "rx", "iq"), ("push", "", "db")]
)
def test_each_vector_in_gives_a_notched_pulse_out(bridge, blocks, pattern, key, form):
    prefix = [key.encode()] if key else []
    with bridge(
        f"--sockets={pattern}", f"--key={key}", f"--format={form}", "--bins=256"
    ) as process:
        sink, source = blocks(pattern)
        if key:
            sink.send_multipart([b"rx2", b"another block's message"])
        for part in np.split(vectors(form, 60), [1, 1, 4, 30]):
            sink.send_multipart([*prefix, part.tobytes()])
        messages = [source.recv_multipart() for _ in range(LEAD + 60)]
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=20)[0] == "decided=60 late=0 invalid=0 standby=0\n"

    assert all(message[:-1] == prefix for message in messages)
    pulses = np.frombuffer(b"".join(m[-1] for m in messages), "<c8").reshape(-1, SAMPLES, ELEMENTS)
    assert not pulses[:LEAD].any()
    power = np.abs(np.fft.fft(pulses[-1, :, 0])) ** 2
    assert power[round(CYCLES * SAMPLES)] < 1e-3 * power.mean()
    assert power[round(-CYCLES * SAMPLES)] > 0.1 * power.mean()


def test_standby_decisions_carry_it_through_a_stall(bridge, blocks, service):
    with bridge("--sockets=push", "--bins=256", "--deadline-ms=300") as process:
        sink, source = blocks("push")
        sink.send(vectors("power", 40).tobytes())
        for _ in range(LEAD + 40):
            source.recv()
        time.sleep(0.5)  # the service makes them only when no observation waits
        service.process.send_signal(signal.SIGSTOP)
        try:
            sink.send(vectors("power", 5).tobytes())
            pulses = np.array([np.frombuffer(source.recv(), "<c8")[::ELEMENTS] for _ in range(5)])
        finally:
            service.process.send_signal(signal.SIGCONT)
        process.send_signal(signal.SIGINT)
        assert int(process.communicate(timeout=20)[0].split("standby=")[1]) >= 5
    power = np.abs(np.fft.fft(pulses)) ** 2
    assert (power[:, round(CYCLES * SAMPLES)] < 1e-3 * power.mean(axis=1)).all()


@pytest.mark.parametrize(
    ("bins", "payload", "cause"),
    [(256, bytes(19 + 1024), "not whole vectors of 256"), (8, bytes(32 * 50), "refused")],
    ids=["a tag header", "too few bins"],
)
def test_a_mismatch_stops_the_bridge_with_its_cause(bridge, blocks, bins, payload, cause):
    with bridge(f"--bins={bins}") as process:
        sink, _source = blocks("pub")
        sink.send(payload)
        assert cause in process.communicate(timeout=20)[1]
        assert process.returncode == 1


def test_with_real_gnu_radio(bridge, deploy, ipc):
    python = shutil.which("python3", path="/usr/bin")
    probe = [python, "-c", "import gnuradio.zeromq"]
    if not python or subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("GNU Radio is not installed for /usr/bin/python3")
    command = [python, deploy / "gnuradio/flowgraph.py", "--key=radar"]
    command += ["--spectra", ipc("spectra"), "--samples", ipc("samples")]
    with bridge("--key=radar"):
        result = subprocess.run(command, capture_output=True, text=True, timeout=60, check=True)
    assert float(result.stdout.split("notch_depth_db=")[1]) > 30
