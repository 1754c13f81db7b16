"""Bearings and positions, when pulses are uneven and say so."""

import numpy as np
import pytest

from notchcast import Config, Engine
from notchcast.rig.scenarios import SCHEDULES
from notchcast_protocol import Observation

PULSES, SETTLED, UNEVEN = 330, 100, ["stagger", "jitter", "dwells"]


def true_deg(time_ns):
    return 10 + 100e-9 * time_ns + 5 * np.sin(time_ns / 2e7)


def times_ns(schedule):
    return SCHEDULES[schedule].times_ns(PULSES + 20, 2000, np.random.default_rng(1))


def errors_deg(time_ns, kind, lead=2, hold=0):
    engine, errors = Engine(Config.parse({"prediction": {"lead": lead}})), []
    for pulse, deg in enumerate(np.random.default_rng(2).normal(true_deg(time_ns), 0.01)[:PULSES]):
        report = {
            "bearing": {"doa_deg": [deg]},
            "elevation": {"doa_deg": [40], "doa_elevation_deg": [deg]},
            "position": {"positions_m": [[*np.sin(np.radians([deg, 90 - deg])) * 5000, 0]]},
        }[kind]
        planned = time_ns[pulse + lead :][: hold or 1]
        report |= {"time_ns": time_ns[pulse], "pulse_times_ns": planned, "hold_pulses": hold}
        decision = engine.step(Observation(pulse, **report))
        found = decision.doa_elevation_deg if kind == "elevation" else decision.doa_deg
        errors.append(found[0] - true_deg(planned[0]))
    return np.array(errors)


def rms(errors):
    return np.sqrt(np.mean(errors[SETTLED:] ** 2))


@pytest.mark.parametrize("kind", ["bearing", "elevation", "position"])
def test_uneven_pulses_predict_about_as_well_as_even_ones(kind):
    even = rms(errors_deg(times_ns("even"), kind))
    for schedule in UNEVEN:
        assert rms(errors_deg(times_ns(schedule), kind)) < 1.6 * even < 0.03


@pytest.mark.parametrize("kind", ["bearing", "position"])
def test_a_hold_is_forecast_at_its_planned_times(kind, monkeypatch):
    from notchcast.engine.transmit import Transmitter

    held, hold, time_ns = [], Transmitter.hold, times_ns("jitter")
    time_ns[PULSES + 4 :] += 4_000_000
    monkeypatch.setattr(Transmitter, "hold", lambda *given: held.append(given[2]) or hold(*given))
    errors_deg(time_ns, kind, hold=6)
    assert held[-1][:, 0, 1] == pytest.approx(true_deg(time_ns[PULSES + 1 :][:6]), abs=0.15)


@pytest.mark.parametrize("factor", [1 / 30, 30])
def test_a_track_keeps_its_motion_through_a_new_rate(factor):
    intervals_ns = np.where(np.arange(PULSES + 20) < 150, 1e5, 1e5 * factor) / max(factor / 5, 1)
    assert np.abs(errors_deg(intervals_ns.cumsum().astype(int), "bearing")[SETTLED:]).max() < 0.1


@pytest.mark.parametrize("paused", [[1], [10, 11]])
@pytest.mark.parametrize("pause_ns", [10**8, 60 * 10**9])
def test_pauses_that_passed_for_the_interval_are_soon_forgotten(paused, pause_ns):
    engine, errors, time_ns = Engine(), [], 0
    for pulse, noise_deg in enumerate(np.random.default_rng(2).normal(0, 0.01, PULSES)):
        time_ns += pause_ns if pulse in paused else 10**5
        seen = Observation(pulse, time_ns=time_ns, doa_deg=[true_deg(1e5 * pulse) + noise_deg])
        errors.extend(engine.step(seen).doa_deg[:1] - true_deg(1e5 * (pulse + 1)))
    assert rms(np.array(errors)) < 0.01


@pytest.mark.parametrize("kind", ["bearing", "position"])
@pytest.mark.parametrize("cycle_us", [(100, 400, 1600), (1600, 400, 100), (100, 250, 600)])
def test_intervals_that_are_never_alike_cost_little(cycle_us, kind):
    uneven = 1000 * np.resize(cycle_us, PULSES + 20).cumsum()
    even = np.linspace(0, uneven[-1], len(uneven)).astype(int)
    assert rms(errors_deg(uneven, kind, lead=1)) < 2 * rms(errors_deg(even, kind, lead=1))


def test_wild_times_leave_every_track_finite():
    engine, rng, time_ns = Engine(), np.random.default_rng(3), 0
    for pulse in range(3000):
        wild = pulse % 200 > 150 and rng.random() < 0.5
        step_ns, ahead_ns = 10 ** rng.uniform(0, 16, 2) if wild else [1e5, 1e5]
        time_ns += int(step_ns)
        seen = {"doa_deg": [abs(pulse % 16 - 8)], "positions_m": [[pulse, 1000, 50]]}
        seen |= {"time_ns": time_ns, "pulse_times_ns": [time_ns + int(ahead_ns)]}
        decision = engine.step(Observation(pulse, hold_pulses=4 * (pulse % 7 == 0), **seen))
        assert np.isfinite(decision.tracks).all() and np.isfinite(decision.matrix).all()


@pytest.mark.parametrize("seed", range(3))
def test_wild_times_and_pulse_numbers_together_neither_hang_it_nor_spoil_a_track(seed):
    engine, rng, pulse, time_ns = Engine(), np.random.default_rng(seed), 0, 0
    for _ in range(1000):
        pulse = (pulse + int(rng.choice([1, 1, 1, 70, 2**31, 2**56]))) % 2**64
        time_ns = (time_ns + int(rng.choice([1, 10**6, 10**6, 10**18, -(10**12)]))) % 2**64
        decision = engine.step(Observation(pulse, time_ns=time_ns, doa_deg=[20 + rng.random()]))
        assert decision is None or np.isfinite(decision.tracks).all()
