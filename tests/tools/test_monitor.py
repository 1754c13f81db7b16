import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from rich.console import Console

from notchcast import Config
from notchcast.tools.launch import running_service
from notchcast.tools.monitor import Frame, Sampler, render
from notchcast_protocol import Observation

STATUS = {
    "latency_us": {"p50": 31.0, "p99": 77.0, "max": 1200.0},
    "pulses": {"decided": 5, "skipped": 0, "refused": 0, "stale": 0, "lost": 4321},
    "missed_deadlines": 1,
    "quality": {"predict": {"collisions": 1.0}, "react": {"collisions": 4.0}},
}


@pytest.fixture(scope="module")
def service():
    with running_service(Config.parse({"prediction": {"lead": 4}})) as running:
        yield running


def state(pulse, busy, notched, **more):
    return {
        "observed_pulse": pulse,
        "pulse": pulse + 1,
        "valid": True,
        "flags": [],
        "center_hz": 9.4317e9,
        "shape": [16, 256],
        "busy": busy,
        "notched": notched,
        "p_busy": notched,
        "track_ids": [3],
        "doa_deg": [-12.5],
        "doa_elevation_deg": [0.0],
        "doa_sigma_deg": [0.25],
        "nulled": [1],
    } | more


def screen(frame, width=80, height=24):
    console = Console(width=width, color_system=None)
    with console.capture() as capture:
        console.print(render(frame, width, height))
    return capture.get()


def test_a_row_compares_what_was_sensed_with_the_notch_made_for_that_pulse():
    states = [state(7, [1, 0, 0, 0], [1, 0, 1, 0]), state(8, [1, 1, 0, None], [0, 0, 0, 1])]
    text = screen(Frame(states, STATUS, 2000.0))
    assert "8 " + "".join(mark * 8 for mark in "▓█░?") in text
    assert "7 " + "▒" * 8 + " " * 24 in text
    for fact in (
        "2,000 pulses/s",
        "9,431.700 MHz  256 samples",
        "-12.5° ± 0.25",
        "nulled",
        "77 µs",
        "4,321",
    ):
        assert fact in text


@pytest.mark.parametrize(("width", "height"), [(80, 24), (200, 60), (60, 24)])
def test_one_busy_sub_channel_of_256_shows_and_the_frame_fits(width, height):
    busy = np.eye(256, dtype=int)[101].tolist()
    states = [state(2**63 + n, busy, [0] * 256) for n in range(100)]
    lines = screen(Frame(states, STATUS, None), width, height).splitlines()
    assert len(lines) <= height
    assert sum("█" in line for line in lines[:-1]) == height - 6


def test_text_from_the_wire_is_not_markup():
    assert "[/bold]" in screen(Frame([state(0, [0], [0], flags=["[/bold]"])], STATUS, None))


def test_a_silent_service_is_announced():
    assert "silent" in screen(Frame([state(0, [0], [0])], None, None))


@pytest.fixture
def traffic(service):
    done = threading.Event()

    def drive():
        with service.client(topics=["factors"]) as client:
            pulse = 0
            while not done.is_set():
                client.send(Observation(pulse=pulse, busy=np.arange(16) == pulse % 5, doa_deg=[20]))
                client.decision(pulse + 4, 1.0)
                pulse += 1
                time.sleep(0.001)

    thread = threading.Thread(target=drive)
    thread.start()
    yield
    done.set()
    thread.join()


@pytest.mark.usefixtures("traffic")
def test_a_fast_run_is_sampled_in_bursts_of_consecutive_pulses(service):
    with service.client(topics=()) as client:
        sampler = Sampler(client)
        frame = [sampler.frame(rows=3) for _ in range(5)][-1]
    steps = np.diff([each["pulse"] for each in frame.states])
    assert 7 < len(frame.states) <= 5 * 7
    assert (steps[-6:] == 1).all()
    assert steps.max() > 1
    assert frame.pulses_per_s > 0


@pytest.mark.usefixtures("traffic")
def test_a_pipe_gets_one_frame(service):
    command = [sys.executable, "-m", "notchcast", "monitor", "--config", service.config_file]
    text = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    assert "latency p99" in text
    assert "+20.0°" in text


def test_elevations_are_shown_once_there_are_any():
    raised = state(0, [0], [0], doa_deg=[-112.5], doa_elevation_deg=[-41.0])
    assert "-112.5°-41.0° ±0.25 nulled" in screen(Frame([raised], STATUS, None))
