"""What every model promises, whatever its accuracy."""

import numpy as np
import pytest

from notchcast.engine.occupancy import MODELS
from notchcast_kernels.occupancy import COASTING, LEARNING

pytestmark = pytest.mark.parametrize("model", MODELS)


def rough_input(channels, pulses):
    """A pattern with misreadings, unsensed cells and pulses, and gaps of every size."""
    random = np.random.default_rng(channels)
    pattern = random.random((9, channels)) < 0.3
    for pulse in range(pulses):
        busy = (pattern[pulse % 9] ^ (random.random(channels) < 0.02)).astype(np.int8)
        busy[random.random(channels) < random.choice([0, 0.3, 1], p=[0.8, 0.1, 0.1])] = -1
        elapsed = random.choice([1, 0, 2, 200, 10**9, 2**62], p=[0.95, *[0.01] * 5])
        yield busy, int(elapsed), random.integers(-1, 2, channels, np.int8)


def snapshot(predictor):
    return {name: array.copy() for name, array in predictor.arrays.items()}


@pytest.mark.parametrize(("channels", "lead"), [(1, 1), (2, 64), (5, 4), (33, 1), (256, 2)])
def test_it_gives_probabilities_on_any_input(driver, model, channels, lead):
    predictor = driver(channels, model=model, lead=lead).predictor
    for busy, elapsed, transmitted in rough_input(channels, 400):
        predictor.observe(elapsed, busy, transmitted)
        rows = predictor.forecast(5)
        assert rows.shape == (5, channels)
        assert ((rows >= 0) & (rows <= 1)).all()
        np.testing.assert_array_equal(rows[0], predictor.p_busy)
        predictor.learn()


def test_a_forecast_changes_nothing(driver, model):
    asked, left_alone = driver(7, model=model), driver(7, model=model)
    for busy, elapsed, transmitted in rough_input(7, 200):
        asked.predictor.observe(elapsed, busy, transmitted)
        before = snapshot(asked.predictor)
        asked.predictor.forecast(1024)
        np.testing.assert_equal(asked.predictor.arrays, before)
        expected = left_alone.step(busy, elapsed, transmitted)
        np.testing.assert_array_equal(asked.predictor.p_busy, expected)
        asked.predictor.learn()


@pytest.mark.parametrize("saved_at", [0, 6, 300])
def test_its_arrays_are_all_of_its_state(driver, model, saved_at):
    original, restored = driver(7, model=model, lead=3), driver(7, model=model, lead=3)
    pulses = list(rough_input(7, 500))
    for pulse in pulses[:saved_at]:
        original.step(*pulse)
    for pulse in pulses[::-1]:
        restored.step(*pulse)
    for name, array in snapshot(original.predictor).items():
        restored.predictor.arrays[name][...] = array
    for pulse in pulses[saved_at:]:
        np.testing.assert_array_equal(restored.step(*pulse), original.step(*pulse))


def test_it_reacts_until_it_has_learned(driver, model):
    drive, learning = driver(5, model=model), []
    for pulse in range(30):
        busy = np.eye(5, dtype=np.int8)[pulse % 5]
        p_busy = drive.step(busy, elapsed=min(pulse, 1))
        learning.append(bool(drive.flags & LEARNING))
        if learning[-1] or model == "react":
            np.testing.assert_array_equal(p_busy, busy)
    assert learning == sorted(learning, reverse=True)
    assert (learning[0], learning[-1]) == (model != "react", False)


def test_it_coasts_when_nothing_is_sensed(driver, model):
    drive, busy = driver(3, model=model), np.array([1, 0, 1], np.int8)
    drive.run(np.tile(busy, (100, 1)))
    drive.step(np.array([-1, 0, -1], np.int8))
    assert drive.flags == 0
    for _ in range(20):
        np.testing.assert_array_equal(drive.step(drive.unknown) > 0.5, busy)
        assert drive.flags == COASTING
