import numpy as np
import pytest

from notchcast.errors import InputError
from notchcast.store.archive import write_archive
from notchcast.trajectory import baselines
from notchcast.trajectory.evaluation import Evaluation, rmse_m
from notchcast.trajectory.model import HORIZONS, KIND, VERSION, TrackModel
from notchcast.trajectory.track import Track
from notchcast.trajectory.training import fit
from notchcast_kernels.positions.imm import DRIFT, JERK, MODES
from notchcast_kernels.positions.platform import GLITCH, REPEAT, RESTART, STOP, USED


def errors(model, track, start):
    evaluation = Evaluation(track, start, model)
    return rmse_m(evaluation.forecast.position_m, evaluation.truth_m)


def without_network(model):
    return TrackModel(model.step_s, model.weights._replace(largest_unit_m=np.zeros(2)))


def test_it_beats_the_tuned_textbook_filters_and_its_own(model, flight):
    truth, own = Evaluation(flight, 1200, model).truth_m, errors(model, flight, 1200)
    for peer in (baselines.constant_velocity, baselines.kalman, baselines.imm):
        assert (own < rmse_m(peer(flight, 1200, HORIZONS)[1199:], truth)).all()
    assert (own / errors(without_network(model), flight, 1200)).mean() < 1


@pytest.mark.parametrize("noise_m", [0.3, 3.0, 60.0])
def test_bounds_keep_their_coverage_on_other_flights(model, fly, noise_m):
    summary = Evaluation(fly(1500, seed=1, noise_m=noise_m), 50, model).summary()
    assert all(0.85 < row["coverage"] < 0.95 for row in summary["horizons"])


def test_a_network_that_does_harm_is_faded_out(model, flight):
    noise = np.random.default_rng(0).normal(0, 0.1, model.weights.output.shape).astype(np.float32)
    bad = TrackModel(1.0, model.weights._replace(output=noise, trust=np.ones((4, 2))))
    truth = Evaluation(flight, 1, bad).truth_m[1000:]
    spoilt, plain = (
        rmse_m(each.forecast(flight).position_m[1000:], truth)
        for each in (bad, without_network(bad))
    )
    assert (spoilt < 1.05 * plain).all()


def cruise(seed, turn_at):
    """An airliner reported every 10 s, up to a second late, which turns by 20° once."""
    rng, steps = np.random.default_rng(seed), np.arange(0, 131, 0.01)
    path = np.cumsum(23 * np.exp(1j * (seed + 0.07 * np.clip(steps - turn_at, 0, 5))))
    seen = np.interp(np.arange(1, 131) - rng.uniform(0, 0.1, 130), steps, path)
    return Track.of(10 * np.arange(130), np.c_[seen.real, seen.imag, np.full(130, 11e3)])


def test_a_straight_cruise_prepares_it_for_a_turn():
    covered = []
    for seed in range(6):
        track = cruise(seed, turn_at=100 + 3 * seed)
        rows = Evaluation(track, 90, TrackModel.train(track[:90])).summary()["horizons"]
        assert all(row["rmse_m"] < row["constant_velocity_rmse_m"] for row in rows)
        covered.append([row["coverage"] for row in rows])
    assert (np.mean(covered, axis=0) > 0.75).all()


def test_a_filter_that_does_harm_gives_way_to_a_straight_line(model, fly):
    level = model.weights.level.copy()
    level[:MODES, [JERK, JERK + 1, DRIFT]] = 1e-9
    sluggish, track = TrackModel(1.0, model.weights._replace(level=level)), fly(300, 1, 0.1)
    rows = Evaluation(track, 50, sluggish).summary()["horizons"]
    assert all(row["rmse_m"] < 1.1 * row["constant_velocity_rmse_m"] for row in rows)


def test_forecasts_turn_and_move_with_the_track(model, flight):
    turn = np.array([[0.6, 0.8, 0], [-0.8, 0.6, 0], [0, 0, 1]])
    moved = Track.of(flight.time_s + 1.7e9, flight.position_m @ turn + 5e6)
    expected = model.forecast(flight, 600).position_m @ turn + 5e6
    np.testing.assert_allclose(model.forecast(moved, 600).position_m, expected, rtol=0, atol=0.05)


def test_streaming_gives_the_same_forecasts(model, flight):
    stream, whole = model.stream(), model.forecast(flight[:200])
    pushed = np.array([stream.push(*sample) for sample in flight[:200].samples])
    np.testing.assert_allclose(pushed[..., :3], whole.position_m, rtol=1e-9)
    np.testing.assert_allclose(pushed[..., 3], whole.radius_m, rtol=1e-6)
    for sample in ((199, 0, 0, 0), (300, np.nan, 0, 0)):
        with pytest.raises(InputError, match="finite, and later"):
            stream.push(*sample)


def test_glitches_repeats_jumps_and_gaps_do_little_harm(model, flight):
    time_s, position_m = flight.time_s.copy(), flight.position_m.copy()
    position_m[1300] += 50e3
    position_m[1400:1403] = position_m[1399]
    position_m[1402] += [0.05, 0, 8]  # a fresh altitude, as a map projection shows it
    position_m[1500:] += 80e3
    time_s[1600:] += 3600
    found = model.forecast(Track.of(time_s, position_m))
    odd = {n: status for n, status in enumerate(found.statuses) if status != USED}
    assert odd == {0: RESTART, 1502: RESTART, 1600: RESTART} | dict.fromkeys(
        (1300, 1500, 1501), GLITCH
    ) | dict.fromkeys((1400, 1401, 1402), REPEAT)
    for n in (1300, 1301, 1402, 1403, 1510, 1600, 1610):
        assert np.linalg.norm(found.position_m[n, 0] - position_m[n + 1]) < 150


def test_a_platform_that_stops_dead_is_believed_after_five_steps(model, flight):
    position_m = flight.position_m[:300].copy()
    position_m[200:] = position_m[199]
    found = model.forecast(Track.of(np.arange(300), position_m))
    assert found.statuses[205] == STOP
    np.testing.assert_allclose(found.position_m[205:] - position_m[199], 0, atol=1e-9)


def test_a_slow_platform_with_coarse_coordinates_is_not_stale(model):
    walk = np.cumsum(np.random.default_rng(0).normal(0, 0.2, (500, 3)), axis=0).round()
    walk[:, 0] += 1e-4 * walk[:, 2]
    found = model.forecast(Track.of(np.arange(500), walk), start=50)
    assert np.mean(found.statuses == USED) > 0.98
    assert found.radius_m.max() < 100


def test_the_next_move_tells_a_stop_from_stale_reports(model, flight):
    stale = flight.position_m[:230].copy()
    stale[200:212] = stale[199]
    found = model.forecast(Track.of(np.arange(230), stale))
    assert found.statuses[[211, 212]].tolist() == [STOP, USED]
    assert np.linalg.norm(found.position_m[214, 0] - stale[215]) < 40

    stale[212:] = stale[199] + np.arange(1, 19)[:, None] * [2, 0, 0]
    found = model.forecast(Track.of(np.arange(230), stale))
    assert found.statuses[212] == RESTART
    np.testing.assert_allclose(found.position_m[213, 0], stale[214], atol=0.01)


@pytest.mark.parametrize(
    ("path", "tolerance_m"),
    [
        (lambda t: [100 * t, 0 * t, 0 * t], 1e-3),
        (lambda t: [0 * t, 0 * t, 5 * t], 1e-3),
        (lambda t: [2e3 * np.cos(t / 10), 2e3 * np.sin(t / 10), 3 * t], 0.5),
    ],
    ids=["line", "ascent", "helix"],
)
def test_exact_paths_are_followed(path, tolerance_m):
    time_s = np.arange(400.0)
    track = Track.of(time_s, np.transpose(path(time_s)))
    assert (errors(TrackModel.train(track[:300]), track, 300) < tolerance_m).all()


def test_glitches_in_training_do_not_spoil_the_model(model, flight):
    position_m = flight.position_m.copy()
    position_m[[1, 300, 301, 700]] += 1e6
    spoilt = TrackModel.train(Track.of(flight.time_s, position_m)[:1200])
    assert (errors(spoilt, flight, 1200) < 1.1 * errors(model, flight, 1200)).all()


def test_one_thread_trains_the_same_model(fly):
    track = fly(200, seed=1)
    alone = fit(track, track.step_s, HORIZONS, lambda share: None)
    assert alone.hidden.any()
    np.testing.assert_equal(TrackModel.train(track).weights, alone)


def test_other_tracks_help_a_short_one(fly):
    track = fly(600, seed=2)
    alone = TrackModel.train(track[:40])
    helped = TrackModel.train(track[:40], others=[fly(700, seed=3)])
    assert errors(helped, track, 40)[-1] < errors(alone, track, 40)[-1]
    with pytest.raises(InputError, match="5 s apart"):
        TrackModel.train(track, others=[track[::5]])


def test_a_saved_model_forecasts_the_same(model, flight, tmp_path):
    model.save(tmp_path / "model.npz")
    loaded = TrackModel.load(tmp_path / "model.npz")
    np.testing.assert_equal(loaded.forecast(flight), model.forecast(flight))


@pytest.mark.parametrize(
    ("version", "change", "cause"),
    [
        (VERSION + 1, {}, "format"),
        (VERSION, {"hidden": np.zeros((2, 2), np.float32)}, "not those of"),
        (VERSION, {"horizons": np.array([6.0, 4, 2, 1])}, "not those of"),
        (VERSION, {"width": np.full(4, np.nan)}, "not those of"),
    ],
)
def test_a_wrong_model_file_is_refused(model, tmp_path, version, change, cause):
    write_archive(tmp_path / "m", KIND, version, {"step_s": 1}, model.weights._asdict() | change)
    with pytest.raises(InputError, match=cause):
        TrackModel.load(tmp_path / "m")
