"""Standby decisions in process: what they are made for, and that making them changes nothing."""

import numpy as np
import pytest

from notchcast import Config, Engine, Observation, Parcel, prepare
from notchcast.engine.standby import Upcoming
from notchcast.engine.topics import header, state
from notchcast.inline import InlineEngine

HOPS = [3, 11, 6, 14, 1, 9, 12]
CENTER_HZ, CHANNEL_HZ = Config().band.center_hz, Config().band.channel_hz
SMALL = {"waveform": {"samples": 256}}
TUNED = {
    "band": {"tuning_range_hz": [CENTER_HZ, CENTER_HZ + 8 * CHANNEL_HZ]},
    "notch": {"protected_bands_hz": [[CENTER_HZ + 1.1 * CHANNEL_HZ, CENTER_HZ + 1.9 * CHANNEL_HZ]]},
}
MODULUS = {"waveform": {"samples": 256, "constant_modulus": True}}
PLANE = {"array": {"positions_wavelengths": [[x / 2, z / 2] for x in range(4) for z in range(4)]}}


def new_engine(kind=Engine, **tables):
    return kind(Config.parse(SMALL | tables))


def hop(pulse):
    return np.arange(16) == HOPS[pulse % len(HOPS)]


def step(engine, pulse, reach=8, **fields):
    """The fresh decision, and the standby ones that follow it."""
    fresh = engine.step(Observation(pulse, standby_pulses=reach, **{"busy": hop(pulse)} | fields))
    return fresh, list(iter(engine.standby, None))


def pulses(decisions):
    return [decision.pulse for decision in decisions]


def test_it_catches_up_after_a_start_or_a_gap_and_then_makes_one_a_pulse():
    engine = new_engine(prediction={"lead": 2})
    assert step(engine, 0, reach=0)[1] == []
    assert pulses(step(engine, 1, reach=4)[1]) == [4, 5, 6, 7]
    assert [pulses(step(engine, n, reach=4)[1]) for n in (2, 3)] == [[8], [9]]
    assert pulses(step(engine, 6, reach=4)[1]) == [10, 11, 12]
    assert pulses(step(engine, 2**64 - 4, reach=4, run=1)[1]) == [2**64 - 1, 0, 1, 2]
    engine.reset()
    assert engine.standby() is None


@pytest.mark.parametrize("timed", [False, True])
def test_they_notch_the_hop_and_null_the_bearing_of_their_own_pulse(timed):
    engine = new_engine()
    for pulse in range(300):
        times = {"time_ns": 10**18 + 500_000 * pulse} if timed else {}
        _, made = step(engine, pulse, reach=20, doa_deg=[20 + 0.05 * pulse], **times)
        if pulse > 250:
            (standby,) = made
            assert (standby.pulse, standby.flags[0]) == (pulse + 21, "standby")
            np.testing.assert_array_equal(standby.notched, hop(standby.pulse))
            assert standby.doa_deg == pytest.approx([20 + 0.05 * standby.pulse], abs=0.01)
            assert standby.nulled.all()


@pytest.mark.parametrize(
    "tables",
    [{}, TUNED, PLANE, {"prediction": {"model": "oselm", "lead": 3}}, MODULUS],
    ids=["default", "tuned", "plane", "oselm", "modulus"],
)
def test_making_them_changes_no_fresh_decision_and_nothing_learned(tables):
    asked, plain = (new_engine(InlineEngine, **tables) for _ in range(2))
    random = np.random.default_rng(1)
    for pulse in np.cumsum(random.choice([1, 1, 1, 1, 3], 150)).tolist():
        fields = {
            "doa_deg": [30 + 3 * np.sin(pulse / 9), -40.0][: 1 + pulse // 60],
            "positions_m": [[900 + pulse, 900, 50]],
            "time_ns": 1000 * pulse + int(random.integers(300)),
            "hold_pulses": 6 * (pulse % 40 == 0),
            "look_deg": 5.0 * (pulse // 50),
        }
        if tables is TUNED:
            fields["next_center_hz"] = CENTER_HZ + pulse % 3 * CHANNEL_HZ
        (one, _), (other, _) = step(asked, pulse, **fields), step(plain, pulse, reach=0, **fields)
        assert header(one) | state(one) == header(other) | state(other)
        np.testing.assert_array_equal(one.matrix, other.matrix)
    stored = [{n: a.tobytes() for n, a in e.snapshot().arrays.items()} for e in (asked, plain)]
    assert stored[0] == stored[1]


def test_a_cycle_of_carriers_and_looks_is_followed_and_protection_holds_at_each():
    def choices(pulse):
        return {"next_center_hz": CENTER_HZ + pulse % 3 * CHANNEL_HZ, "look_deg": pulse % 2 * 9.0}

    engine = new_engine(**TUNED)
    for pulse in range(40):
        _, made = step(engine, pulse, busy=None, **choices(pulse))
        for standby in made:
            protected = 9 - round((standby.center_hz - CENTER_HZ) / CHANNEL_HZ)
            power = np.abs(np.fft.fftshift(np.fft.fft(standby.waveform, 4096))) ** 2
            assert power.reshape(16, -1)[protected].max() < 1e-4 * power.mean()
        if pulse > 20:
            (standby,) = made
            chosen = choices(standby.pulse - 1)
            assert standby.made_for == (chosen["next_center_hz"], 0, chosen["look_deg"], None)
            assert standby.center_hz == chosen["next_center_hz"]
            assert standby.transmission.look_deg == chosen["look_deg"]


def test_choices_that_cannot_be_guessed_cost_one_decision_a_pulse():
    engine = new_engine()
    counts = [len(step(engine, pulse, look_deg=0.1 * pulse)[1]) for pulse in range(9)]
    assert counts[2:] == [1] * 7


def test_a_hold_replaces_those_that_it_covers():
    engine = new_engine()
    for pulse in range(30):
        step(engine, pulse, look_deg=7.0)
    fresh, made = step(engine, 30, hold_pulses=4, look_deg=7.0)
    assert pulses(made) == [32, 33, 34, 39]
    for standby in made[:3]:
        assert (standby.covers, standby.flags[-1]) == ((31, 34), "held")
        np.testing.assert_array_equal(standby.matrix, fresh.matrix)
    assert "held" not in made[3].flags


def test_a_pause_or_a_new_emitter_has_them_made_again():
    engine = new_engine()
    for pulse in range(30):
        step(engine, pulse, time_ns=1000 * pulse)
    plan = [31_000, 32_000, 50_000]
    assert len(step(engine, 30, time_ns=30_000, pulse_times_ns=plan)[1]) == 8
    assert len(step(engine, 31, time_ns=31_000, pulse_times_ns=plan[1:])[1]) == 1
    latest = {}
    for pulse in range(32, 44):
        _, made = step(engine, pulse, time_ns=1000 * (pulse + 17), doa_deg=[30.0])
        latest |= {standby.pulse: standby for standby in made}
    assert all(latest[pulse].nulled.tolist() == [1] for pulse in range(45, 53))


def test_a_scheduled_waveform_is_used_from_its_pulse():
    engine = new_engine()
    samples = np.exp(-1j * np.linspace(-14, 14, 256) ** 2)
    upcoming = Upcoming(5, prepare(engine.config, Parcel("waveform", {"samples": samples})))
    fresh, _ = step(engine, 0, busy=None)
    made = list(iter(lambda: engine.standby(upcoming), None))
    engine.install(upcoming.waveform)
    later, _ = step(engine, 4, busy=None)
    assert [standby.setup for standby in made] == [fresh.setup] * 3 + [later.setup] * 5
    np.testing.assert_array_equal(made[2].matrix, fresh.matrix)
    np.testing.assert_array_equal(made[3].matrix, later.matrix)


@pytest.mark.parametrize("notch", [{}, {"method": "article"}])
def test_each_waveform_of_a_bank_gets_its_own(tmp_path, notch):
    chirp = np.exp(1j * np.linspace(-20, 20, 256) ** 2)
    np.save(tmp_path / "0.npy", chirp)
    np.save(tmp_path / "1.npy", [np.roll(chirp[:224], 5 * row) for row in range(16)])
    tables = {"waveform": {"files": ["0.npy", "1.npy"]}, "notch": notch}
    engine, latest = Engine(Config.parse(tables, tmp_path)), {}
    for pulse in range(40):
        fresh, made = step(engine, pulse, busy=hop(0), waveform=pulse % 2)
        latest |= {standby.pulse: standby for standby in made}
        if pulse > 30:
            np.testing.assert_array_equal(latest[fresh.pulse].matrix, fresh.matrix)
