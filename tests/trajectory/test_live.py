import time

import numpy as np
import pytest
from scipy.interpolate import CubicSpline

from notchcast import Config, Engine
from notchcast.engine.decision import Decision
from notchcast.engine.geometry import steering
from notchcast.engine.positions import PositionTracker
from notchcast.engine.stage import Forecast
from notchcast.engine.timing import Timing
from notchcast.tools.launch import running_service
from notchcast.trajectory.live import prepare
from notchcast_protocol import Observation


def bearing_deg(position_m):
    return np.degrees(np.arcsin(position_m[..., 0] / np.linalg.norm(position_m, axis=-1)))


def step(tracker, positions=None, ids=None, elapsed=1, learn=True, lead=1):
    positions_m = None if positions is None else np.reshape(positions, (-1, 3))
    seen = Observation(0, positions_m=positions_m, position_ids=None if ids is None else list(ids))
    decision = Decision(seen, elapsed, pulse=0, setup="")
    decision.timing = Timing(float(elapsed), float(lead))
    decision.tracks = np.zeros((0, 5))
    tracker.observe(decision)
    if learn:
        tracker.learn(decision)
    return decision.tracks, decision.positions_m


@pytest.fixture(scope="module")
def path(fly):
    exact = fly(800, seed=4, noise_m=0)
    return CubicSpline(exact.time_s, exact.position_m - exact.position_m.mean(axis=0) + [0, 9e4, 0])


@pytest.mark.parametrize("convention", ["broadside", "matlab", "endfire"])
def test_the_first_position_is_nulled_in_every_convention(convention):
    config = Config.parse({"array": {"convention": convention}})
    seen = Observation(pulse=0, positions_m=[[300, 400, 1200]], position_ids=[7])
    decision = Engine(config).step(seen)
    assert (list(decision.track_ids), list(decision.nulled)) == ([-8], [1])
    towards = np.exp(-2j * np.pi * 0.5 * np.arange(16) * 300 / 1300)
    np.testing.assert_allclose(steering(config.array, decision.doa_deg)[0], towards, atol=1e-9)
    assert (
        np.abs(towards @ decision.matrix).max() < 0.01 * np.abs(decision.matrix.sum(axis=0)).max()
    )


@pytest.mark.parametrize("held", [False, True], ids=["sparse", "repeated until the next"])
@pytest.mark.parametrize("every", [1, 500])
def test_steady_motion_is_exact_from_the_second_fix(every, held):
    tracker = PositionTracker(Config.parse({"prediction": {"lead": 3}}))
    velocity, start = np.array([0.05, -0.02, 0.01]), np.array([-2e3, 9e3, 500])
    for pulse in range(12 * every):
        fix = start + pulse // every * every * velocity
        table, positions_m = step(tracker, fix if held or pulse % every == 0 else None, lead=3)
        if pulse >= every:
            expected = start + (pulse + 3) * velocity
            np.testing.assert_allclose(positions_m[0], expected, atol=1e-3, rtol=0)
            assert table[0, 1] == pytest.approx(bearing_deg(expected), abs=1e-5)


@pytest.mark.parametrize(("every", "pulse_s"), [(1, 0.002), (10, 0.1)])
def test_training_helps_and_sigmas_are_honest(path, every, pulse_s):
    truth = path(np.arange(600 * every + 1) * pulse_s)
    fixes = truth + np.random.default_rng(0).normal(0, 10, truth.shape)
    errors = {}
    for train in (False, True):
        config = Config.parse({"positions": {"train": train}})
        tracker, rows, asked = PositionTracker(config), [], []
        for pulse, fix in enumerate(fixes[:-1]):
            rows.append(step(tracker, None if pulse % every else fix)[0][0])
            if parcel := tracker.request():
                asked.append(len(parcel.arrays["samples"]))
                tracker.install(prepare(config, parcel))
        assert asked == ([64, 256] if train else [])
        misses = (np.array(rows)[:, 1] - bearing_deg(truth[1:]))[256 * every :]
        sigmas = np.abs(misses) / np.array(rows)[256 * every :, 2]
        assert np.mean(sigmas < 2) > 0.88
        assert np.mean(sigmas < 0.5) < 0.7
        errors[train] = np.sqrt(np.mean(misses**2))
    last_fix = fixes[np.arange(len(truth) - 1) // every * every]
    assert errors[True] < errors[False] < np.std(bearing_deg(last_fix) - bearing_deg(truth[1:]))


def test_a_forecast_is_what_coasting_would_give_and_changes_nothing(path):
    tracker = PositionTracker(Config())
    for pulse in range(30):
        step(tracker, path([pulse, pulse + 300]))
    table, _ = step(tracker, path([30, 330]), learn=False)
    before = {name: array.copy() for name, array in tracker.arrays.items()}
    tracker.forecast(ahead := Forecast(5, Timing(1.0, 1.0), 0.0, tracks=np.zeros((5, 0, 5))))
    np.testing.assert_equal(tracker.arrays, before)
    np.testing.assert_array_equal(ahead.tracks[0], table)
    np.testing.assert_array_equal(
        ahead.tracks[1:], [step(tracker, learn=False)[0] for _ in range(4)]
    )


def test_ids_follow_their_emitters_and_the_silent_are_dropped():
    tracker = PositionTracker(Config())
    for pulse in range(20):
        reports = [(5, [pulse, 1e3, 0]), (9, [-1e3, 1e3 + pulse, 0])][:: (-1) ** pulse]
        table, positions_m = step(tracker, *list(zip(*reports, strict=True))[::-1])
    assert table[:, 0].tolist() == [-6, -10]
    np.testing.assert_allclose(positions_m, [[20, 1e3, 0], [-1e3, 1020, 0]], atol=1e-3)
    assert len(step(tracker, [119, 1e3, 0], [5], elapsed=100)[0]) == 2
    assert step(tracker)[0][:, 0].tolist() == [-6]


def test_a_ninth_emitter_waits_for_a_free_slot():
    tracker = PositionTracker(Config())
    for pulse in range(10):
        step(tracker, [[100 * n + pulse, 1e3, 0] for n in range(8)], range(8))
    assert -100 not in step(tracker, [5, 5, 5], [99])[0][:, 0]
    table, positions_m = step(tracker, [5, 5, 5], [99], elapsed=500)
    assert (table[:, 0].tolist(), positions_m.tolist()) == ([-100], [[5, 5, 5]])


@pytest.mark.parametrize("elapsed", [0, 2**62])
def test_after_an_unknown_time_old_positions_are_not_used(elapsed):
    tracker = PositionTracker(Config())
    for pulse in range(10):
        step(tracker, [pulse, 1e3, 0])
    assert len(step(tracker, elapsed=elapsed)[0]) == 0
    step(tracker, [5e4, 1e3, 0])
    np.testing.assert_allclose(step(tracker, [5e4 - 2, 1e3, 0])[1], [[5e4 - 4, 1e3, 0]], atol=1e-3)


def test_a_restored_engine_continues_bit_for_bit(path):
    config = Config()
    first, second = Engine(config), Engine(config)
    fixes = path(np.arange(320)) + np.random.default_rng(0).normal(0, 5, (320, 3))
    for pulse in range(300):
        first.step(Observation(pulse=pulse, positions_m=fixes[[pulse]]))
        if (parcel := first.request()) and parcel.stage == "positions":
            first.install(prepare(config, parcel))
        second.step(Observation(pulse=pulse, positions_m=fixes[[-pulse, pulse]] / 2))
    second.restore(first.snapshot())
    for pulse in range(300, 320):
        seen = Observation(pulse=pulse, positions_m=fixes[[pulse]])
        np.testing.assert_array_equal(first.step(seen).tracks, second.step(seen).tracks)


@pytest.mark.parametrize("seed", range(6))
def test_wild_reports_leave_every_output_finite(seed):
    config, rng = Config(), np.random.default_rng(seed)
    tracker, positions = PositionTracker(config), np.zeros((3, 3))
    for pulse in range(1500):
        if rng.random() < 0.7:
            size = (
                10.0 ** rng.choice([-300, -9, 0, 0, 0, 0, 0, 9], (3, 1)) if seed % 2 else pulse % 2
            )
            positions = positions * (rng.random() < 0.99) + size * rng.normal(size=(3, 3))
        elapsed = int(rng.choice([1, 3, 40, 10**6, 0], p=[0.9, 0.08, 0.014, 0.003, 0.003]))
        table, positions_m = step(tracker, positions.clip(-1e9, 1e9), elapsed=elapsed)
        assert np.isfinite(np.hstack([table, positions_m])).all()
        assert ((np.abs(table[:, 1]) <= 90) & (table[:, 2] >= 0) & (table[:, 2] <= 90)).all()
        if pulse < 200 and (parcel := tracker.request()):
            tracker.install(prepare(config, parcel))


def test_the_service_publishes_forecasts_and_installs_what_its_worker_trains(path):
    untrained = PositionTracker(Config())
    with running_service(Config()) as service, service.client(topics=("state",)) as client:
        for pulse in range(3000):
            fix = path([pulse / 10]).round()
            client.send(Observation(pulse=pulse, positions_m=fix, position_ids=[3]))
            decision = client.decision(pulse + 1, 10.0)
            if np.abs(decision.positions_m - step(untrained, fix)[1]).max() > 1e-6:
                break
            time.sleep(0.05 * (pulse > 64))
    assert 64 <= pulse < 2999
    assert (list(decision.track_ids), list(decision.nulled)) == ([-4], [1])
    np.testing.assert_allclose(decision.positions_m, path([(pulse + 1) / 10]), atol=5)
