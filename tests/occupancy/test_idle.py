"""OS-ELM-FP against its formulas."""

import numpy as np
import pytest


def idle_intervals(busy):
    pulse = np.arange(len(busy))[:, None]
    return pulse - np.maximum.accumulate(np.where(busy, pulse, -1))


def hidden_layer(arrays, idle):
    return 1 / (1 + np.exp(-(idle @ arrays["elm.input_weights"].T + arrays["elm.bias"])))


def test_the_articles_method_is_a_pseudoinverse_and_then_projections(driver):
    busy = np.random.default_rng(3).integers(0, 2, (40, 5), np.int8)
    drive = driver(5, model="article")
    drive.run(busy, first_elapsed=0)
    arrays = drive.predictor.arrays
    h, y = hidden_layer(arrays, idle_intervals(busy))[:-1], busy[1:]
    readout = (np.linalg.pinv(h[:10]) @ y[:10]).T
    for features, target in zip(h[10:], y[10:], strict=True):
        readout += np.outer(target - readout @ features, features) / (features @ features)
    np.testing.assert_array_equal(arrays["idle"], idle_intervals(busy)[-1])
    np.testing.assert_allclose(arrays["elm.readout"], readout, rtol=1e-6)


@pytest.mark.parametrize("model", ["article", "oselm"])
def test_further_steps_feed_predictions_back(driver, model):
    drive = driver(5, model=model)
    drive.run(np.random.default_rng(4).integers(0, 2, (60, 5), np.int8))
    arrays = drive.predictor.arrays
    idle = arrays["idle"].copy()
    for row in drive.predictor.forecast(12):
        expected = (arrays["elm.readout"] @ hidden_layer(arrays, idle)).clip(0, 1)
        np.testing.assert_allclose(row, expected, atol=1e-6)
        idle = np.where(expected > 0.5, 0, idle + 1)


def test_plain_oselm_learns_the_sweep_and_keeps_time_through_lost_pulses(driver, draw):
    sweep = draw([{"kind": "sweep"}], 400, 5).sensed()
    lost = np.isin(np.arange(400), [350, 351, 352, 370])
    p_busy = driver(5, model="oselm").run(sweep, lost)[300:]
    decided = ~np.isnan(p_busy[:, 0])
    np.testing.assert_array_equal(p_busy[decided] > 0.5, sweep[300:][decided])
