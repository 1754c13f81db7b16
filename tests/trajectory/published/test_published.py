import itertools

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import expit

from notchcast.errors import InputError
from notchcast.trajectory.chaos import Embedding, embed
from notchcast.trajectory.chaos.systems import SYSTEMS
from notchcast.trajectory.published import (
    LEARNERS,
    Forecaster,
    Network,
    NetworkLearner,
    Scale,
    fit,
    volterra_series,
)
from notchcast.trajectory.published.forecaster import examples
from notchcast.trajectory.published.network import parameter_count
from notchcast_kernels.volterra.network import SIGMOID, descend

HENON = SYSTEMS["Hénon map"].draw(700, seed=0)
VECTORS = np.random.default_rng(0).uniform(0, 1, (50, 3))


def random_network(degree):
    return Network(
        np.random.default_rng(1).uniform(-1, 1, parameter_count(3, 4, degree)), 3, degree
    )


@pytest.mark.parametrize("degree", [SIGMOID, 1, 3])
def test_the_output_matches_its_formula(degree):
    network = random_network(degree)
    expected = network.parameters[-1]
    for unit in network.parameters[:-1].reshape(4, -1):
        u = VECTORS @ unit[:3]
        expected += unit[-1] * (np.polyval(unit[3:-1][::-1], u) if degree else expit(u + unit[3]))
    np.testing.assert_allclose(network(VECTORS), expected, atol=1e-12)


@pytest.mark.parametrize("degree", [SIGMOID, 3])
def test_training_steps_down_the_gradient_with_momentum(degree):
    network, targets, rate = random_network(degree), VECTORS.sum(axis=1), 1e-5

    def gradient(at):
        return approx_fprime(
            at, lambda p: ((Network(p, 3, degree)(VECTORS) - targets) ** 2).sum() / 2
        )

    start = network.parameters.copy()
    first = -rate * gradient(start)
    second = -1.02 * rate * gradient(start + first) + 0.7 * first
    descend(network.parameters, degree, VECTORS.T.copy(), targets, rate, 0.7, 0.0, 2)
    np.testing.assert_allclose(network.parameters - start, first + second, rtol=1e-4, atol=1e-9)


def test_training_never_raises_the_error_and_stops_at_the_goal():
    errors = NetworkLearner(goal=0.025).train(random_network(3), VECTORS, VECTORS[:, 0] ** 2)
    assert (np.diff(errors) <= 0).all()
    assert errors[-1] <= 0.025 < errors[-2]


@pytest.mark.parametrize("degree", [1, 2, 3, 6])
def test_kernels_reproduce_a_polynomial_network(degree):
    network = random_network(degree)
    kernels = [network.kernel(order) for order in range(degree + 2)]
    series = [volterra_series(kernels, vector) for vector in VECTORS]
    np.testing.assert_allclose(series, network(VECTORS), rtol=0, atol=1e-9)
    assert not kernels[-1].any()


def test_kernels_are_symmetric():
    kernel = random_network(3).kernel(3)
    for axes in itertools.permutations(range(3)):
        np.testing.assert_allclose(kernel.transpose(axes), kernel)


def test_kernels_of_sigmoids_converge_near_zero():
    network, vector = random_network(SIGMOID), 0.5 * VECTORS[0]
    kernels = [network.kernel(order) for order in range(11)]
    errors = [abs(volterra_series(kernels[:n], vector) - network(vector[None])[0]) for n in (2, 11)]
    assert errors[1] < 1e-9 < 1e-5 < errors[0]


def test_a_kernel_too_large_to_hold_is_refused():
    with pytest.raises(InputError, match="entries"):
        random_network(3).kernel(30)


def test_normalisation_inverts_outside_the_training_range():
    scale, x = Scale(10.0, 30.0), np.array([10.0, 30.0, 50.0])
    assert scale.normalise(x).tolist() == [0, 1, 2]
    assert scale.restore(scale.normalise(x)).tolist() == x.tolist()


def test_examples_are_delay_vectors_and_skip_gaps():
    vectors, targets = examples(HENON, Embedding(2, 3))
    assert vectors.tolist() == embed(HENON, 2, 3)[:-1].tolist()
    assert targets.tolist() == HENON[5:].tolist()
    times = np.arange(700.0) + 50 * (np.arange(700) > 300)
    assert examples(HENON, Embedding(2, 3), times)[1].tolist() == np.delete(HENON, 301)[5:].tolist()


def test_recursion_feeds_forecasts_back_at_their_delay():
    x = [1.0, 2.0, 3.0, 4.0]
    adder = Forecaster(Scale(0.0, 1.0), Embedding(2, 2), lambda rows: rows.sum(axis=1))
    assert adder.forecast(x, [1, 2, 3, 4])[-1].tolist() == [4 + 2, 6 + 3, 9 + 4, 13 + 6]


@pytest.fixture(scope="module", params=LEARNERS)
def forecaster(request):
    return fit(HENON[:500], LEARNERS[request.param], Embedding(1, 2))


def test_every_model_learns_the_henon_map(forecaster):
    errors = forecaster.forecast(HENON, [1])[500:-1, 0] - HENON[501:]
    assert errors.std() < 0.1 * HENON.std()


def test_later_samples_cannot_change_a_forecast(forecaster):
    times = np.random.default_rng(0).uniform(0.7, 1.3, 700).cumsum()
    changed = np.append(HENON[:601], 5 - HENON[601:])
    before, after = (forecaster.forecast(x, [1, 6], times) for x in (HENON, changed))
    assert (before[:601] == after[:601]).all()
    assert (before[601] != after[601]).any()


@pytest.mark.parametrize("name", LEARNERS)
def test_a_constant_axis_stays_constant(name):
    level = np.full(300, 120.0)
    assert (fit(level, LEARNERS[name]).forecast(level, [1, 6]) == 120).all()
