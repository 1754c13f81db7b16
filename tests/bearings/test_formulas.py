"""Kernels against their formulas in plain NumPy."""

import numpy as np
import pytest

from notchcast_kernels.bearings import bank, motion, records
from notchcast_kernels.oselm import new_oselm


@pytest.fixture
def track_and_scratch():
    tracks = records.new_tracks(1, 20)
    return tracks.slots[0], tracks.scratch[0]


@pytest.mark.parametrize("index", range(records.FILTERS))
def test_the_jacobian_is_the_derivative_of_the_move(track_and_scratch, index):
    track, scratch = track_and_scratch
    model, state = track["filters"][index], np.array([20, 0.4, -0.02, 1.5, 0.1])

    def moved(mean):
        model["mean"] = mean
        motion.move(model, 7.0, scratch)
        return scratch["moved"].copy()

    slopes = [(moved(state + step) - moved(state - step)) / 2e-6 for step in 1e-6 * np.eye(5)]
    np.testing.assert_allclose(scratch["jacobian"], np.transpose(slopes), atol=1e-3)


def test_a_filter_of_the_bank_is_the_textbook_kalman_filter(track_and_scratch, random):
    track, scratch = track_and_scratch
    model = track["filters"][records.MODELS.index(records.Model(records.STEADY, 1e-2))]
    track["noise"] = noise = 0.04
    bank.start(track, 0.0, noise, 0.0)
    x, p, time = np.zeros(2), np.diag([noise, bank.FIRST_RATE_VARIANCE]), 0.0
    for t in [1.0, 1.0, 3.0, 1.0, 2.5, 1.0]:
        time += t
        bearing = random.normal(0.3 * time, 0.2)
        bank.advance(track, t, scratch)
        bank.correct(track, bearing, noise)
        f = np.array([[1, t], [0, 1]])
        x, p = f @ x, f @ p @ f.T + 1e-2 * noise * np.array([[t**3 / 3, t**2 / 2], [t**2 / 2, t]])
        gain = p[0] / (p[0, 0] + noise)
        x, p = x + gain * (bearing - x[0]), p - np.outer(gain, p[0])
    np.testing.assert_allclose(model["mean"][:2], x)
    np.testing.assert_allclose(model["covariance"][:2, :2], p)


def test_the_articles_model_is_the_articles_formulas(new):
    true_deg = 10 + 60 * np.sin(np.arange(30) / 25)
    layer, x = new_oselm(1, 10, 1), np.radians(true_deg)

    def hidden(x):
        return 1 / (1 + np.exp(-np.multiply.outer(x, layer.input_weights[:, 0]) - layer.bias))

    beta = np.linalg.lstsq(hidden(x[:10]), x[1:11])[0]
    for h, y in zip(hidden(x[10:-1]), x[11:], strict=True):
        beta += (y - beta @ h) * h / (h @ h)
    two_ahead = beta @ hidden(beta @ hidden(x[-1]))
    predicted = new("article", lead=2).follow(true_deg)[-1, 1]
    assert predicted == pytest.approx(np.degrees(two_ahead), abs=1e-3)


@pytest.mark.parametrize("model", ["oselm", "article"])
def test_both_os_elms_beat_reacting_on_a_clean_drift(new, model):
    true = 20 + 0.1 * np.arange(101)
    assert abs(new(model).follow(true[:-1])[-1, 1] - true[-1]) < 0.01
