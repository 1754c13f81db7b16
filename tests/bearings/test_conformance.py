"""What every model of bearings must do."""

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from notchcast.config import Config
from notchcast.engine.bearings import Tracker
from notchcast.engine.snapshot import split_records

pytestmark = pytest.mark.parametrize("model", ["ensemble", "oselm", "article", "react"])


def two_emitters(pulse):
    return [20 + 5 * np.sin(pulse / 9) + 0.05 * np.sin(pulse**2), -40 + 0.1 * pulse]


def test_has_no_tracks_until_a_bearing_comes(new, model):
    tracker = new(model)
    assert tracker.step(None, elapsed=0).shape == tracker.step([]).shape == (0, 5)


def test_one_bearing_is_usable_at_once_and_stays(new, model):
    tracker = new(model, lead=8)
    assert tracker.step([20], power=[3], elapsed=0)[0, [1, 3]].tolist() == [20, 3]
    assert tracker.follow([None] * 500)[-1, 1] == 20


def test_bearings_come_back_within_half_a_turn(new, model):
    assert new(model).step([350, -200, 180])[:, 1].tolist() == [-10, 160, -180]


@pytest.mark.parametrize("lead", [1, 5, 64])
def test_holds_a_still_emitter(new, model, lead):
    assert new(model, lead).follow([33.0] * 60)[-1, 1] == pytest.approx(33, abs=0.01)


def test_the_order_of_the_bearings_does_not_matter(new, model):
    one, other = new(model), new(model)
    for pulse in range(50):
        bearings = two_emitters(pulse)
        assert np.array_equal(one.step(bearings), other.step(bearings[:: (-1) ** pulse]))


def test_a_forecast_starts_with_the_table_and_changes_nothing(new, model):
    asked, left = new(model, lead=3), new(model, lead=3)
    for pulse in range(150):
        bearings = None if pulse % 7 == 3 else two_emitters(pulse)
        table = asked.see(bearings)
        np.testing.assert_allclose(asked.tables(1024 if pulse > 145 else 2)[0], table, atol=1e-9)
        asked.advance()
        assert np.array_equal(table, left.step(bearings))


def test_a_forecast_is_what_a_longer_lead_would_give(new, model):
    near, far = new(model), new(model, lead=20)
    for pulse in range(120):
        near.see(two_emitters(pulse))
        np.testing.assert_allclose(near.tables(20)[-1], far.step(two_emitters(pulse)), atol=1e-6)
        near.advance()


def test_a_restored_tracker_goes_on_bit_for_bit(new, model):
    original, restored = new(model), new(model)
    restored.follow(np.linspace(100, 0, 70))
    for pulse in range(90):
        original.step(two_emitters(pulse))
    for name, field in split_records(original.arrays).items():
        split_records(restored.arrays)[name][...] = field
    for pulse in range(90, 150):
        bearings = [*two_emitters(pulse), 120][: 2 + (pulse > 100)]
        assert np.array_equal(original.step(bearings), restored.step(bearings))


def test_follows_the_prediction_model_by_default(new, model):
    following, named = Tracker(Config.parse({"prediction": {"model": model}})), new(model)
    for pulse in range(30):
        table = following.track(1, np.array(two_emitters(pulse)), None, None)
        following.advance()
        assert np.array_equal(table, named.step(two_emitters(pulse)))


BURST = st.tuples(
    st.sampled_from([0, 1, 1, 2, 300, 10**6, 2**62]),
    st.none() | st.lists(st.floats(-360, 360) | st.sampled_from([0, 1, 180]), max_size=64),
    st.sampled_from([0, 1e-9, 0.3, 7]),
    st.sampled_from([None, 0, 1e-30, 0.1, 360]),
    st.integers(1, 25),
)


@settings(
    derandomize=True,
    max_examples=25,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(bursts=st.lists(BURST, min_size=1, max_size=6))
def test_any_input_leaves_it_finite(new, model, bursts):
    tracker = new(model, lead=64)
    for elapsed, bearings, rate, sigma, pulses in bursts:
        for pulse in range(pulses):
            doa = None if bearings is None else np.add(bearings, rate * pulse)
            sigmas = None if doa is None or sigma is None else np.full(doa.size, sigma)
            table = tracker.step(doa, sigmas, elapsed=elapsed)
            assert len(set(table[:, 0])) == len(table) <= 16
            assert np.all(np.abs(table[:, 1:3]) <= 180)
    assert all(np.isfinite(array).all() for array in split_records(tracker.arrays).values())
