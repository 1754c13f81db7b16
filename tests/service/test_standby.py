"""A real service, stopped by signal, and what its clients then hand out."""

import os
import signal
from contextlib import contextmanager

import numpy as np
import pytest

from notchcast import Observation
from notchcast.tools.monitor.sampler import Sampler

REACH = 24


@contextmanager
def stalled(service):
    service.process.send_signal(signal.SIGSTOP)
    os.waitpid(service.process.pid, os.WUNTRACED)
    try:
        yield
    finally:
        service.process.send_signal(signal.SIGCONT)


def supplied(bench, client, pulses, **fields):
    """Drive the hop list, and wait for the furthest standby decision."""
    last = bench.teach(client, pulses, standby_pulses=REACH, **fields)
    bench.eventually(lambda: client.decision(last.pulse + REACH))
    return last


def ask(bench, client, pulse, **fields):
    client.send(Observation(pulse, busy=bench.hop(pulse), standby_pulses=REACH, **fields))
    return client.decision(pulse + 1, 0.001)


def test_every_pulse_has_a_right_matrix_through_stalls(bench):
    service = bench.start()
    client = bench.client(service, ["state", "matrix"])
    supplied(bench, client, range(300))
    for first in 300, 360, 420:
        with stalled(service):
            for pulse in range(first, first + 20):
                decision = ask(bench, client, pulse)
                assert (decision.pulse, decision.valid) == (pulse + 1, True)
                assert "standby" in decision.flags
                assert decision.notched.tolist() == bench.hop(pulse + 1)
                power = np.abs(np.fft.fftshift(np.fft.fft(decision.matrix[0]))) ** 2
                assert power.reshape(16, -1)[decision.notched == 1].max() < 1e-4 * power.mean()
        assert "standby" not in supplied(bench, client, range(first + 20, first + 60)).flags
    assert client.command("status")["overflows"] == {}


def test_only_decision_hands_them_out_and_only_to_the_one_who_asked(bench):
    service = bench.start()
    client, passive, logger = (bench.client(service) for _ in range(3))
    supplied(bench, client, range(5))
    assert client.newest().pulse == bench.eventually(passive.newest).pulse == 5
    assert passive.decision(6, 0.05) is None
    assert [each.pulse for each in iter(lambda: logger.next_decision(0.3), None)] == [1, 2, 3, 4, 5]
    assert client.command("status")["pulses"]["decided"] == 5


def test_the_monitor_shows_none(bench):
    service = bench.start()
    client, sampler = bench.client(service), Sampler(bench.client(service, []))
    for first in range(0, 9000, 3):
        supplied(bench, client, range(first, first + 3))
        if len(states := sampler.frame(100).states) > 3:
            break
    assert {state["pulse"] - state["observed_pulse"] for state in states} == {1}


def test_one_made_for_something_else_is_never_handed_out(bench):
    center_hz = 10e9
    band = {"center_hz": center_hz, "tuning_range_hz": [center_hz, center_hz + 5e7]}
    service = bench.start(band=band, waveform={"samples": 256})
    client = bench.client(service)
    supplied(bench, client, range(10))
    with stalled(service):
        others = {"next_center_hz": center_hz + 1e7}, {"look_deg": 5}, {"waveform": 1}
        for pulse, other in enumerate([*others, {"look_elevation_deg": 5}], 10):
            assert ask(bench, client, pulse, **other) is None
        assert ask(bench, client, 14)
        assert ask(bench, client, 15, hold_pulses=3, look_deg=5) is None
        assert ask(bench, client, 16) is None  # the hold keeps its look
        assert ask(bench, client, 18)
        assert ask(bench, client, 19, run=1) is None


@pytest.mark.parametrize("own_command", [True, False])
def test_none_has_the_old_waveform_once_a_new_one_is_due(bench, own_command):
    service = bench.start(waveform={"samples": 256})
    client = bench.client(service)
    old = supplied(bench, client, range(10)).setup
    samples = np.exp(-1j * np.linspace(-14, 14, 256) ** 2).astype("<c8").tobytes()
    commander = client if own_command else bench.client(service)
    answer = commander.command("waveform", 60, samples=samples, from_pulse=20.0)
    if own_command:
        assert getattr(client.decision(20), "setup", None) != old
    bench.eventually(lambda: getattr(client.decision(10 + REACH), "setup", old) != old)
    with stalled(service):
        setups = [ask(bench, client, pulse).setup for pulse in np.arange(10, 30)]
    new = bench.teach(client, range(30, 32)).setup
    assert setups == [old] * 9 + [new] * 11 and answer["setup"] == new


def test_they_outlive_their_service_but_not_the_start_of_another(bench):
    service = bench.start(waveform={"samples": 256})
    client = bench.client(service)
    supplied(bench, client, range(10))
    service.stop()
    bench.eventually(lambda: not client.alive)
    assert "standby" in ask(bench, client, 10).flags

    service = bench.start(waveform={"samples": 512})
    assert client.wait_ready(30)
    with stalled(service):
        assert ask(bench, client, 11) is None
    bench.eventually(lambda: client.decision(12 + REACH))
    with stalled(service):
        assert ask(bench, client, 12).shape[1] == 512
