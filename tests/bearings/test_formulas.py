"""Kernels against their formulas in plain NumPy."""

import numpy as np
import pytest
from scipy.linalg import expm

from notchcast_kernels.bearings import bank, dynamics, records
from notchcast_kernels.oselm import new_oselm
from notchcast_kernels.state import view

NODES, WEIGHTS = np.polynomial.legendre.leggauss(3)


@pytest.fixture
def tracks():
    return records.new_tracks(lead=1, drop_after_misses=20, max_bearings=1, max_forecast=1)


@pytest.mark.parametrize("lane", range(records.FILTERS))
def test_the_jacobian_is_the_derivative_of_the_move_and_carries_covariance(tracks, random, lane):
    filters, work = tracks.slots[0]["filters"], tracks.work[0]
    state = np.array([20, 0.4, -0.02, 1.5, 0.1])

    def moved(mean):
        filters["state"][:, lane] = mean
        dynamics.move(float(records.MODELS[lane].family), filters, lane, 7.0, work)
        return work["moved"]["state"][:, lane].copy()

    slopes = [(moved(state + step) - moved(state - step)) / 2e-6 for step in 1e-6 * np.eye(5)]
    jacobian = work["jacobian"][..., lane]
    np.testing.assert_allclose(jacobian, np.transpose(slopes), atol=1e-3)
    filters["covariance"][..., lane] = source = random.normal(size=(5, 5))
    dynamics.transform(work, filters, work["moved"])
    np.testing.assert_allclose(work["moved"]["covariance"][..., lane], jacobian @ source.T)


@pytest.mark.parametrize("model", [records.MODELS[7], records.MODELS[14]])
def test_a_filter_of_the_bank_is_the_textbook_kalman_filter(tracks, random, model):
    track, tracks = tracks.slots[0], view(tracks)
    size, lane = {records.STEADY: 2, records.TURNING: 3}[model.family], records.MODELS.index(model)
    track["noise"] = noise = 0.04
    bank.start(tracks, track, 0.0, noise, 0.0)
    x, time = np.zeros(size), 0.0
    p = np.diag([noise, bank.FIRST_RATE_VARIANCE, model.spread**2][:size])
    for t in [1.0, 1.0, 3.0, 1.0, 2.5, 1.0]:
        time += t
        bearing = random.normal(0.3 * time, 0.2)
        bank.advance(tracks, track, t)
        bank.correct(tracks, track, bearing, noise)
        f = expm(t * np.eye(size, k=1))
        kick = [expm(s * np.eye(size, k=1))[:, -1] for s in t * (NODES + 1) / 2]
        q = np.einsum("n,ni,nj", WEIGHTS * t / 2, kick, kick)
        x, p = f @ x, f @ p @ f.T + model.process_noise * noise * q
        gain = p[0] / (p[0, 0] + noise)
        x, p = x + gain * (bearing - x[0]), p - np.outer(gain, p[0])
    np.testing.assert_allclose(track["filters"]["state"][:size, lane], x)
    np.testing.assert_allclose(track["filters"]["covariance"][:size, :size, lane], p)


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
