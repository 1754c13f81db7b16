"""One emitter, and the default model."""

import numpy as np
import pytest
from scipy.signal import lfilter

from notchcast.rig.scenarios.paths import Pass, Ship, Weave, wrapped_deg

PULSES = np.arange(500.0)


def rms(errors):
    return np.sqrt(np.mean(wrapped_deg(errors) ** 2))


def test_predicts_through_north(new):
    assert new().follow([358, 359, 360, 1])[2:, 1] == pytest.approx([1, 2], abs=0.05)


@pytest.mark.parametrize("lead", [1, 4, 64])
def test_predicts_any_lead_through_half_a_turn(new, lead):
    true = 150 + 0.7 * PULSES
    rows = new(lead=lead).follow(wrapped_deg(true))
    assert rms(rows[5:-lead, 1] - true[5 + lead :]) < 1e-3
    assert not rows[:, 0].any()


@pytest.mark.parametrize("seen", [10, 90])
def test_coasts_ninety_steps_on_the_articles_geometry(new, seen):
    true = Ship().true_deg(seen + 90)
    rows = new().follow([*true[:seen], *[None] * 89])
    assert np.abs(rows[seen - 1 :, 1] - true[seen:]).max() < 0.01


@pytest.mark.parametrize("path", [Weave(period=70), Pass(closest_pulse=300, rate_deg=0.6)])
def test_sees_far_along_a_noisy_curve(new, random, path):
    true = path.true_deg(500)
    rows = new(lead=40).follow(random.normal(true, 0.1))
    assert rms(rows[200:-40, 1] - true[240:]) < 0.15


@pytest.mark.parametrize("noise", [0.01, 0.5, 4])
def test_learns_the_noise_and_states_an_honest_sigma(new, random, noise):
    true = 10 + 0.05 * PULSES
    rows = np.array([new().follow(random.normal(true, noise)) for _ in range(8)])[:, 100:-1]
    errors = rows[..., 1] - true[101:]
    assert rms(errors) < 0.2 * noise
    assert 0.6 < rms(errors / rows[..., 2]) < 1.5


def test_sigma_grows_while_coasting(new, random):
    tracker = new()
    tracker.follow(random.normal(0.1 * PULSES[:60], 0.2))
    sigmas = tracker.follow([None] * 100)[:, 2]
    assert np.all(np.diff(sigmas) > 0)
    assert sigmas[-1] > 2 * sigmas[0]


def test_a_stated_sigma_weighs_its_bearing(new, random):
    true, sigmas = 0.05 * PULSES, random.choice([0.02, 1.0], PULSES.size)
    measured, tracker = random.normal(true, sigmas), new()
    told = np.array([tracker.step(*seen)[0] for seen in zip(measured, sigmas, strict=True)])
    assert rms(told[100:-1, 1] - true[101:]) < 0.015


@pytest.mark.parametrize(("scatter", "least", "most"), [(0, 0.24, 0.26), (0.25, 0, 0.08)])
def test_a_stated_sigma_averages_out_only_if_it_shows_as_scatter(new, random, scatter, least, most):
    tracker = new()
    sigmas = [tracker.step(bearing, 0.25)[0, 2] for bearing in random.normal(30, scatter, 200)]
    assert least < np.median(sigmas[50:]) < most


def test_ignores_outliers(new, random):
    true = Weave().true_deg(500)
    measured = random.normal(true, 0.1)
    measured[50::17] += random.choice([-8, -2, 3, 12], measured[50::17].size)
    assert np.abs(new().follow(measured)[150:-1, 1] - true[151:]).max() < 0.3


@pytest.mark.parametrize("change", [3.0 * (PULSES > 200), -0.6 * np.maximum(PULSES - 200, 0)])
def test_follows_a_real_jump_or_turn_within_three_pulses(new, random, change):
    true = 0.2 * PULSES + change
    rows = new().follow(random.normal(true, 0.02))
    assert np.abs(wrapped_deg(rows[203:-1, 1] - true[204:])).max() < 0.15


def test_adapts_when_clean_bearings_turn_noisy(new, random):
    true = 0.05 * PULSES
    rows = new().follow(random.normal(true, 1.0 * (PULSES > 200)))
    assert rms(rows[200:-1, 1] - true[201:]) < 0.6


def test_whole_degrees_are_noise_and_not_jumps(new):
    true = 0.02 * PULSES
    assert np.abs(new().follow(true.round())[60:-1, 1] - true[61:]).max() < 0.8


def test_the_learner_finds_what_no_filter_models(new, random):
    true = np.tile([0.0, 1, 3, 1, 2, -1, -2], 150)
    rows = new(lead=5).follow(random.normal(true, 0.05))
    assert rms(rows[800:-5, 1] - true[805:]) < 0.3


def test_beats_persistence_on_a_smoothed_sensor(new, random):
    measured = lfilter([1], np.poly([1, 0.7]), random.normal(size=800))
    assert rms(new().follow(measured)[:-1, 1] - measured[1:]) < 0.8 * rms(np.diff(measured))


@pytest.mark.parametrize("every", [3, 40])
def test_predicts_between_sparse_measurements(new, random, every):
    true = Weave(period=60 * every, rate_deg=0).true_deg(250 * every)
    seen = [None if n % every else random.normal(b, 0.05) for n, b in enumerate(true)]
    assert rms(new().follow(seen)[150 * every : -1, 1] - true[150 * every + 1 :]) < 0.04


def test_a_gap_is_as_good_as_pulses_that_measured_nothing(new):
    lost, empty = new(), new()
    for tracker in (lost, empty):
        tracker.follow(0.1 * PULSES[:50])
    empty.follow([None] * 29)
    np.testing.assert_allclose(lost.step([7.9], elapsed=30), empty.step([7.9]), atol=1e-6)


def test_keeps_its_rate_over_a_gap_of_unknown_length(new):
    tracker = new()
    tracker.follow(0.1 * PULSES[:50])
    assert tracker.step([9.0], elapsed=0)[0, :2] == pytest.approx([0, 9.1], abs=0.01)
    assert tracker.step([9.1])[0, :2] == pytest.approx([0, 9.2], abs=0.01)


def test_stays_finite_and_alert_after_a_long_stillness(new):
    tracker = new()
    tracker.follow([20.0] * 60_000)
    state = tracker.arrays["slots"].view(float)
    assert np.all((state == 0) | ((np.abs(state) > 1e-300) & (np.abs(state) < 1e30)))
    assert tracker.follow(20 + 0.3 * PULSES[1:10])[-1, 1] == pytest.approx(23, abs=0.01)


@pytest.mark.parametrize(("noise", "rate"), [(0.1, 0.1), (0.1, 3), (2, 0)])
def test_a_young_tracks_sigma_is_honest(new, random, noise, rate):
    true = rate * PULSES[:9]
    rows = np.array([new().follow(random.normal(true[:-1], noise)) for _ in range(40)])
    assert np.mean(np.abs(rows[:, 1:, 1] - true[2:]) < 2 * rows[:, 1:, 2]) > 0.8


def test_a_late_second_bearing_keeps_a_narrow_sigma(new):
    assert new().follow([0, *[None] * 49, 5])[-1, 2] < 0.3


@pytest.mark.parametrize(("at", "scatter"), [(5, 0.1), (100, 0.1), (100, 0.02), (100, 0)])
def test_one_bearing_that_is_said_to_be_poor_does_no_harm(new, random, at, scatter):
    measured, sigmas, tracker = random.normal(0, scatter, 130), np.full(130, 0.1), new()
    measured[at], sigmas[at] = 8, 10
    rows = np.array([tracker.step(*seen)[0] for seen in zip(measured, sigmas, strict=True)])
    assert np.abs(rows[at:, 1:3]).max() < 0.3


def test_rides_through_a_fade_on_its_stated_sigmas(new, random):
    true, sigmas, tracker = 0.05 * PULSES, np.where(abs(PULSES - 175) < 25, 3, 0.1), new()
    seen = zip(random.normal(true, sigmas), sigmas, strict=True)
    assert rms(np.array([tracker.step(*pair)[0, 1] for pair in seen])[20:-1] - true[21:]) < 0.4
