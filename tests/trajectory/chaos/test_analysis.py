import itertools
import json

import numpy as np
import pytest

from notchcast.errors import InputError
from notchcast.trajectory.chaos import Embedding, analyse, cc_method, embed, small_data_exponent
from notchcast.trajectory.chaos.series import mean_period, standardise
from notchcast.trajectory.chaos.surrogates import iaaft
from notchcast.trajectory.chaos.systems import SYSTEMS
from notchcast_kernels.chaos.correlation import dependence
from notchcast_kernels.chaos.neighbours import mean_log_distance, nearest
from notchcast_kernels.chaos.tangent import log_growth

NOISE = np.random.default_rng(0).normal(size=300)


def test_embedding_rows_run_back_in_time():
    assert embed(range(7), 2, 3).tolist() == [[4, 2, 0], [5, 3, 1], [6, 4, 2]]
    with pytest.raises(InputError, match="no vector"):
        embed(range(4), 2, 3)


def test_the_cc_statistic_matches_its_formula():
    def share(series, m, r):
        pairs = itertools.combinations(embed(series, 1, m), 2)
        return np.mean([np.abs(a - b).max() <= r for a, b in pairs])

    x = NOISE[:62]
    expected = [
        [
            np.mean([share(x[s::3], m, r) - share(x[s::3], 1, r) ** m for s in range(3)])
            for r in (0.5, 1.0, 1.5, 2.0)
        ]
        for m in (2, 3, 4, 5)
    ]
    np.testing.assert_allclose(dependence(x, 3, 0.5), expected, atol=1e-12)


def test_neighbours_and_their_parting_match_their_formulas():
    vectors, references = embed(NOISE, 2, 3), np.arange(0, 250, 7)
    distances = np.linalg.norm(vectors[references, None] - vectors[:250], axis=2)
    distances[np.abs(references[:, None] - np.arange(250)) <= 5] = np.inf
    found = nearest(NOISE, 2, 3, 250, references, 5)
    assert found.tolist() == distances.argmin(axis=1).tolist()

    apart = [np.linalg.norm(vectors[references + k] - vectors[found + k], axis=1) for k in range(9)]
    curve = mean_log_distance(NOISE, 2, 3, references, found, 9)
    np.testing.assert_allclose(curve, np.log(apart).mean(axis=1))


def test_a_tangent_grows_by_the_largest_root():
    fibonacci = np.ones((2000, 2))
    assert log_growth(fibonacci) == pytest.approx(np.log((1 + 5**0.5) / 2), rel=1e-4)


def test_the_mean_period_of_a_sine_is_its_period():
    assert mean_period(np.sin(2 * np.pi * np.arange(1000) / 25)) == pytest.approx(25)


def test_a_surrogate_keeps_values_and_correlation_but_not_order():
    x = standardise(SYSTEMS["AR(1) noise"].draw(2000, 0))
    surrogate = iaaft(x, np.random.default_rng(0))
    assert np.sort(surrogate).tolist() == np.sort(x).tolist()
    assert surrogate[1:] @ surrogate[:-1] == pytest.approx(x[1:] @ x[:-1], rel=0.01)
    assert abs(np.corrcoef(surrogate, x)[0, 1]) < 0.5


@pytest.mark.parametrize("name", SYSTEMS)
def test_known_series_get_their_verdict_and_exponent(name):
    system = SYSTEMS[name]
    analysis = analyse(system.draw(4000, seed=1))
    json.dumps(analysis.summary(), allow_nan=False)
    assert analysis.chaotic == (system.lyapunov is not None)
    if system.lyapunov:
        tolerance = 0.05 if "map" in name and "noise" not in name else 0.15
        assert analysis.lyapunov == pytest.approx(system.lyapunov, rel=tolerance)


@pytest.mark.parametrize("name", ["logistic map", "Hénon map", "Lorenz, dt 0.05"])
def test_the_small_data_exponent_stands_alone(name):
    x = SYSTEMS[name].draw(4000, seed=2)
    slope = small_data_exponent(x, analyse(x).embedding).exponent
    assert slope == pytest.approx(SYSTEMS[name].lyapunov, rel=0.05 if "map" in name else 0.15)


def test_a_positive_slope_is_not_enough():
    analysis = analyse(SYSTEMS["random walk"].draw(4000, seed=3))
    assert analysis.divergence.exponent > 0
    assert not analysis.chaotic


def test_cc_finds_the_delay_of_lorenz():
    assert 14 <= cc_method(SYSTEMS["Lorenz, dt 0.01"].draw(4000, seed=4)).delay <= 21


@pytest.mark.parametrize("samples", [500, 200_000])
def test_short_and_long_series(samples):
    analysis = analyse(SYSTEMS["Hénon map"].draw(samples, seed=5))
    assert analysis.chaotic
    assert analysis.lyapunov == pytest.approx(0.419, rel=0.1)


def test_an_oversampled_series_is_thinned_and_reported_in_its_own_samples():
    coarse = SYSTEMS["Lorenz, dt 0.01"].draw(6000, seed=6)
    analysis = analyse(np.interp(np.arange(59_990) / 10, np.arange(6000), coarse))
    assert analysis.stride > 5
    assert 130 <= analysis.delay <= 230
    assert analysis.lyapunov == pytest.approx(0.000906, rel=0.2)


@pytest.mark.parametrize(("gain", "offset"), [(1e-200, 0), (-1e200, 0), (1, 1e6)])
def test_units_do_not_matter(gain, offset):
    x = SYSTEMS["Hénon map"].draw(1000, seed=7)
    assert analyse(gain * x + offset).lyapunov == pytest.approx(analyse(x).lyapunov, rel=0.01)


@pytest.mark.parametrize(
    "series",
    [
        np.arange(200),
        np.arange(1000) % 2,
        np.arange(1000) == 500,
        np.arange(1000) == 999,
        np.arange(300) > 100,
        np.arange(30_000) > 29_000,
        np.exp(np.arange(400) / 20),
        np.sin(np.arange(200) / 40),
        np.round(NOISE),
        *(np.round(8 * np.sin(np.arange(237) / scale)) for scale in (9, 14, 19, 27)),
    ],
)
def test_degenerate_series_are_not_chaotic(series):
    summary = analyse(series).summary()
    json.dumps(summary, allow_nan=False)
    assert summary["chaotic"] is False


@pytest.mark.parametrize(
    ("series", "cause"),
    [
        (NOISE[:50], "too short: 50 samples"),
        (np.full(500, 0.1), "constant"),
        (np.append(NOISE, np.nan), "sample 300"),
        (np.ones((300, 2)), "one column"),
        (NOISE * 1j, "real numbers"),
    ],
)
def test_an_unusable_series_is_refused_with_its_cause(series, cause):
    with pytest.raises(InputError, match=cause):
        analyse(series)


def test_an_embedding_longer_than_the_series_is_refused():
    with pytest.raises(InputError, match="cannot be followed"):
        small_data_exponent(NOISE, Embedding(100, 5))
