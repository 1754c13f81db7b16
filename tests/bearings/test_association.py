"""Many emitters: who is who, and who is real."""

import numpy as np
import pytest

from notchcast.rig.scenarios import Scenario
from notchcast.rig.scenarios.paths import Drift


def test_eight_emitters_keep_their_ids_through_crossings_misses_and_clutter(new):
    paths = [
        Drift(from_deg=20 * n - 70, rate_deg=(-1) ** n * 0.11, noise_deg=0.2, p_miss=0.1)
        for n in range(8)
    ]
    episode, tracker = Scenario(bearings=paths, false_bearings=0.5).draw(401, 1, 200), new()
    tables = [tracker.step(episode.doa_deg(pulse)) for pulse in range(400)]
    assert np.mean([len(table) for table in tables[30:]]) < 8.05
    tables = [table[:8] for table in tables]
    assert len({tuple(table[:, 0]) for table in tables[30:]}) == 1
    emitters = np.abs(tables[30][:, 1, None] - episode.true_deg[31]).argmin(axis=1)
    errors = np.array(tables[30:])[..., 1] - episode.true_deg[31:, emitters]
    assert np.abs(errors).max() < 0.6


def test_false_bearings_alone_seldom_make_a_track(new):
    episode, tracker = Scenario(false_bearings=1).draw(1000, 1, 200), new()
    assert np.mean([len(tracker.step(episode.doa_deg(n))) for n in range(1000)]) < 0.05


def test_a_false_bearing_is_gone_at_the_next_measurement(new):
    tracker = new()
    tracker.follow([20] * 30)
    tracker.step([20, -75])
    assert tracker.step([20])[:, 1].tolist() == [20]


def test_a_flood_of_strong_false_bearings_evicts_no_track(new, random):
    tracker, real = new(), np.linspace(-70, 70, 8)
    for _ in range(20):
        tracker.step(real)
    false = 0
    for _ in range(100):
        table = tracker.step([*random.uniform(-180, 180, 56), *real], power=[1e3] * 56 + [1] * 8)
        assert table[:8, 0].tolist() == list(range(8))
        false += len(table) - 8
    assert false < 10
    np.testing.assert_allclose(table[:8, 1], real, atol=0.01)


@pytest.mark.parametrize("emitters", [12, 30])
def test_shows_the_strongest_of_too_many(new, emitters):
    tracker, bearings = new(), np.linspace(-170, 170, emitters)
    powers = 3.0 ** np.arange(emitters)
    for pulse in range(60):
        count = emitters - (pulse < 30)  # the strongest of all comes late
        table = tracker.step(bearings[:count], power=powers[:count])
    np.testing.assert_allclose(np.sort(table[:, 1]), bearings[-16:], atol=0.01)


def test_a_new_emitter_gets_a_new_id_and_a_vanished_one_ends(new):
    tracker = new(drop_after_misses=5)
    tracker.follow([20] * 30)
    assert tracker.step([20, -50])[:, :2].tolist() == [[0, 20], [1, -50]]
    ids = [tracker.step([-50])[:, 0].tolist() for _ in range(5)]
    assert ids == [[0, 1]] * 4 + [[1]]


@pytest.mark.parametrize(("nothing", "tracks"), [(None, 1), ([], 0)])
def test_not_measured_is_not_the_same_as_not_seen(new, nothing, tracks):
    tracker = new()
    tracker.follow([20] * 30)
    assert [len(tracker.step(nothing)) for _ in range(200)][-1] == tracks


def test_emitters_that_take_turns_are_all_tracked(new):
    tracker, bearings = new(), [-60, -10, 35, 80]
    for pulse in range(100):
        table = tracker.step([bearings[pulse % 4]])
    assert table[:, 1].tolist() == bearings


def test_a_track_that_could_be_anywhere_ends(new, random):
    tracker = new()
    tracker.follow(random.normal(0.1 * np.arange(50), 0.2))
    assert len(tracker.step(None, elapsed=2**62)) == 0


@pytest.mark.parametrize("dwell", [2, 5, 8])
@pytest.mark.parametrize("noise", [0.1, 0.5])
def test_blinking_emitters_are_not_taken_for_one_noisy_emitter(new, random, dwell, noise):
    true, tracker = np.tile(np.repeat([-40.0, 10, 55, -10], dwell), 40)[:300], new()
    tables = [tracker.step(bearing) for bearing in random.normal(true, noise)]
    errors = [np.abs(t[:, 1] - b).min(initial=180) for t, b in zip(tables, true, strict=True)]
    assert np.mean(np.array(errors[100:]) > 2) < 0.02


def test_a_noisy_emitter_keeps_its_first_id(new, random):
    def has_a_second(tracker):
        return any(tracker.step(bearing)[:, 0].any() for bearing in random.normal(0, 2, 30))

    assert np.mean([has_a_second(new()) for _ in range(200)]) < 0.06
