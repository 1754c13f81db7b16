import json
import subprocess
import sys
import tomllib

import numpy as np
import pytest

from notchcast.cli.demo import demo
from notchcast.config import Config
from notchcast.engine.transmit import Transmitter
from notchcast.errors import InputError
from notchcast.rig.scenarios import SCENARIOS, Scenario
from notchcast.rig.signals import Interference, Receiver, draw_carriers
from notchcast.rig.simulation import compare
from notchcast.rig.simulation.matrix_scorer import MatrixScorer
from notchcast.tools.launch import running_service

FIVE = Config.parse({"band": {"channels": 5}})


@pytest.fixture(scope="module")
def service():
    with running_service(FIVE) as running:
        yield running


def simulated(service, scenario, pulses=200):
    with service.client() as client:
        client.command("reset")
        return compare(client, scenario, pulses, rate_hz=1e5, seed=11, patient=True).summary()


def notchcast(*arguments, **options):
    command = [sys.executable, "-m", "notchcast", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, **options)


@pytest.mark.parametrize("signal", ["tones", "noise", "ofdm"])
def test_interference_has_its_power_and_place(signal):
    rng, scenario = np.random.default_rng(0), Scenario(signal=signal)
    carriers, busy = draw_carriers(scenario, rng), np.array([0, 0, 0, 1, 0])
    source = Interference(scenario, carriers, FIVE.band, 200e6, 2048)
    power = np.mean([abs(np.fft.fft(source.samples(busy, rng))) ** 2 for _ in range(50)], axis=0)
    inside = abs(np.fft.fftfreq(2048, 1 / 200e6) - 20e6) < 10e6
    assert power[inside].sum() / 2048**2 == pytest.approx(1e5, rel=0.05)
    receiver = Receiver(scenario, carriers, FIVE.band, rng)
    assert np.mean([receiver.spectrum(0 * busy) for _ in range(20)]) == pytest.approx(1, rel=0.05)


def test_the_judge_agrees_with_a_hand_calculation():
    """A chirp's matched filter gains N on the echo, and nothing on a tone."""
    rng, episode = np.random.default_rng(0), SCENARIOS["drift"].draw(2000, 5)
    matrix = np.tile(np.exp(1j * np.pi * (np.arange(1024) - 512) ** 2 / 1024), (16, 1))
    scorer = MatrixScorer(FIVE, episode, draw_carriers(episode.scenario, rng), [matrix], rng)
    for pulse in range(2000):
        scorer.add(pulse, matrix / 2)
    figures = scorer.figures(slice(None))
    assert figures.sir_db == pytest.approx(10 - 6.02 + 10 * np.log10(1024) - 50, abs=0.5)
    assert (figures.collisions, figures.bandwidth_kept) == (1, 1)
    phase = np.pi * np.sin(np.radians(episode.true_deg)) / 2
    sidelobes_db = 20 * np.log10(abs(np.sin(16 * phase) / (16 * np.sin(phase))) + 1e-15)
    assert figures.null_depth_db == pytest.approx(np.median(sidelobes_db), abs=0.1)


def test_prediction_gains_50_db_on_the_triangular_sweep(service):
    result = simulated(service, SCENARIOS["sweep"], 300)
    react, predict = result["react"], result["predict"]
    assert predict["sir_db"] - react["sir_db"] >= 50
    assert predict["sinr_db"] - react["sinr_db"] >= 40
    assert (react["collisions"], predict["collisions"]) == (1, 0)
    assert predict["bandwidth_kept"] > 0.99


def test_the_skirts_of_ofdm_limit_the_gain(service):
    result = simulated(service, SCENARIOS["ofdm"])
    assert 15 < result["predict"]["sir_db"] - result["react"]["sir_db"] < 50


def test_reacting_is_enough_for_an_interferer_that_stays_put(service):
    still = Scenario.parse({"emitters": [{"kind": "barrage", "channels": [1]}], "p_lost": 0.1})
    result = simulated(service, still)
    assert result["lost"] > 0
    assert result["react"]["sir_db"] == pytest.approx(result["predict"]["sir_db"], abs=3)
    assert result["react"]["collisions"] == 0


def test_with_much_of_the_band_busy_prediction_spares_the_user_and_beats_excision(service):
    targets = [{"delay": 500 * n, "doppler": n / 8 - 0.5, "snr_db": -18} for n in (1, 2, 3, 5)]
    wide = {"emitters": [{"kind": "hops", "channels": [0, 2, 1], "width": 3}], "signal": "noise"}
    result = simulated(
        service, Scenario.parse(wide | {"inr_db": 30, "clutter": {}, "targets": targets})
    )
    seen = result["detection"]
    assert [seen[name]["found"] for name in ("no_notch", "excise", "predict")] == [0, 4, 4]
    assert seen["predict"]["ghosts"] <= 1
    ideal_db = -18 + 10 * np.log10(64 * 1024)
    # Each free channel also gives 8 of 64 dimensions to the clutter, in the smear of its duty.
    kept = sum(duty - 8 / 64 * (1 - duty) for duty in (2 / 3, 1 / 3, 1 / 3, 2 / 3)) / 5
    excised_db = ideal_db + 10 * np.log10(kept)
    assert seen["excise"]["target_sinr_db"] == pytest.approx(excised_db, abs=1.5)
    assert seen["predict"]["target_sinr_db"] > seen["excise"]["target_sinr_db"] + 1.5
    assert result["no_notch"]["spill_db"] == pytest.approx(0, abs=1e-6)
    assert result["predict"]["spill_db"] < -60 < -10 < result["react"]["spill_db"]


def test_no_radar_is_weakened_in_clear_air(service):
    targets = [{"delay": 700 * n, "doppler": n / 8, "snr_db": -24} for n in (1, 2, 3)]
    scene = {"clutter": {}, "targets": targets, "schedule": {"jitter": 0.2}}
    for seen in simulated(service, Scenario.parse(scene), 80)["detection"].values():
        assert seen["found"] == 3 and seen["ghosts"] <= 1  # noise alone gives one in 50 maps
        assert seen["target_sinr_db"] == pytest.approx(-24 + 10 * np.log10(64 * 1024), abs=1.5)


def test_a_converter_and_an_amplifier_fill_the_notch():
    transmitter, mask = Transmitter(FIVE), np.array([0.0, 1, 0, 0, 0])
    plain, notched = (
        transmitter.decide(p, np.zeros((0, 4)), None).matrix() for p in (0 * mask, mask)
    )

    def depth_db(**hardware):
        rng, episode = np.random.default_rng(0), Scenario(**hardware).draw(2, 5)
        scorer = MatrixScorer(FIVE, episode, np.zeros(1), [plain], rng)
        scorer.add(0, notched)
        return scorer.figures(slice(1)).notch_depth_db

    assert depth_db() < -80
    assert depth_db(amplifier_drive_db=0) < -60  # the pulse is within full scale
    assert -40 < depth_db(amplifier_drive_db=6) < -10
    rounding, signal = 1 / 127**2 / 6, np.mean(abs(notched) ** 2) / 0.8
    assert depth_db(converter_bits=8) == pytest.approx(10 * np.log10(rounding / signal), abs=1)


def test_clutter_with_no_targets_is_refused():
    with pytest.raises(InputError, match="targets"):
        Scenario.parse({"clutter": {"cnr_db": 50}})


def test_a_follower_is_dodged(service):
    result = simulated(service, SCENARIOS["follower"], 400)
    assert result["predict"]["collisions"] < 0.1 < 0.5 < result["react"]["collisions"]


def test_a_longer_lead_is_scored_on_the_right_pulse_and_a_dead_service_is_noticed():
    config = Config.parse({"band": {"channels": 5}, "prediction": {"lead": 3}})
    with running_service(config) as service:
        assert simulated(service, SCENARIOS["sweep"])["predict"]["collisions"] == 0
        with service.client() as client:
            send = client.send
            client.send = lambda seen: service.process.kill() if seen.pulse == 5 else send(seen)
            with pytest.raises(InputError, match="stopped answering"):
                compare(client, SCENARIOS["sweep"], 1000, rate_hz=100)


def test_late_decisions_are_not_used(service):
    with service.client() as client:
        result = compare(client, SCENARIOS["sweep"], 300, rate_hz=1e6).summary()
    assert result["late"] == 300
    assert result["predict"]["collisions"] == 1


def test_simulate_prints_strict_json_even_for_a_silent_scenario(service, tmp_path):
    (tmp_path / "silent.toml").write_text("p_lost = 0.1\n")
    done = notchcast(
        "simulate", tmp_path / "silent.toml", "--config", service.config_file,
        "--pulses", 50, "--wait", "--json",
    )  # fmt: skip
    result = json.loads(done.stdout, parse_constant=pytest.fail)
    assert (result["pulses"], result["predict"]["sir_db"]) == (50, None)
    assert result["no_notch"]["sinr_db"] == pytest.approx(40.1, abs=0.01)


def test_demo_prints_its_table_and_saves_its_picture(tmp_path):
    done = notchcast("demo", "weave", "--pulses", 200, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    for text in (
        "Excise",
        "on receive",
        "Targets found, of 12",
        "Null depth",
        "Matched-filter SIR",
        "p99",
    ):
        assert text in done.stdout
    assert "Simulating 200 pulses" in done.stderr
    assert (tmp_path / "notchcast-demo.png").read_bytes().startswith(b"\x89PNG")


def test_a_busy_machine_cannot_starve_the_worker_that_the_demo_waits_for(monkeypatch):
    def refuse(config):
        raise InputError(f"idle_worker is {config.realtime.idle_worker}")

    monkeypatch.setattr("notchcast.tools.launch.running_service", refuse)
    with pytest.raises(InputError, match="idle_worker is False"):
        demo()


def test_simulate_gives_the_settings_that_a_scenario_lacks_as_toml(service):
    with pytest.raises(InputError) as refusal:
        simulated(service, SCENARIOS["retuning"])
    _, lines = str(refusal.value).split("\n", 1)
    assert not SCENARIOS["retuning"].settings_for(Config.parse(tomllib.loads(lines)))


@pytest.mark.parametrize(
    ("arguments", "message"), [(["swoop"], "sweep, markov"), (["--picture", "my.toml"], ".png")]
)
def test_demo_refuses_mistakes(tmp_path, arguments, message):
    done = notchcast("demo", *arguments, cwd=tmp_path)
    assert done.returncode == 2 and message in done.stderr


def test_a_retuning_radar_sees_each_emitter_where_it_is():
    band = Config.parse({"band": {"tuning_range_hz": [9.97e9, 10.03e9]}}).band
    world = Scenario.parse({"emitters": [{"kind": "barrage", "channels": [20]}]})
    episode, low_hz = world.draw(640, 16, band=band), band.range_start_hz + 20 * band.channel_hz
    carriers_hz = np.array([episode.tuning.center_hz(band, pulse) for pulse in range(640)])
    edges_hz = carriers_hz[:, None] + np.linspace(-50e6, 50e6, 17)
    touched = (edges_hz[:, :-1] < low_hz + band.channel_hz) & (edges_hz[:, 1:] > low_hz)
    np.testing.assert_array_equal(episode.busy, touched)
    assert len(set(carriers_hz)) == 10


def test_prediction_keeps_its_gain_with_retunes_and_lengths():
    world = SCENARIOS["retuning"].model_copy(update={"lengths": [256, 512]})
    config = Config.parse(world.settings_for(Config()))
    with running_service(config) as service, service.client() as client:
        summary = compare(client, world, 500, rate_hz=1000, patient=True).summary()
        with pytest.raises(InputError, match="tuning_range_hz"):
            compare(client, world.model_copy(update={"retune": 0.5}), 50, rate_hz=5000)
    assert summary["predict"]["collisions"] < 0.02 < 0.1 < summary["react"]["collisions"]
    assert summary["predict"]["bandwidth_kept"] > 0.85
