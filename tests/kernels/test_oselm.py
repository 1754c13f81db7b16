import numpy as np
import pytest

from notchcast_kernels import oselm
from notchcast_kernels.state import learned_arrays, view


def features_of(elm, inputs):
    hidden = 1 / (1 + np.exp(-(inputs @ elm.input_weights.T + elm.bias)))
    if elm.features.size == elm.bias.size:
        return hidden
    return np.column_stack([hidden, inputs, np.ones(len(inputs))])


def train(elm, inputs, targets):
    compiled, out = view(elm), np.empty(targets.shape[1])
    for x, y in zip(inputs, targets, strict=True):
        oselm.step(compiled, x, y, out)
    return out


@pytest.mark.parametrize("hidden", [1, 12, 67])
@pytest.mark.parametrize("direct_links", [False, True])
def test_updates_reach_the_batch_ridge_solution(direct_links, hidden):
    random = np.random.default_rng(1)
    inputs, targets = random.normal(size=(300, 5)), random.normal(size=(300, 3))
    elm = oselm.new_oselm(5, hidden, 3, direct_links=direct_links, ridge=0.1)
    train(elm, inputs, targets)
    h = features_of(elm, inputs)
    batch = np.linalg.solve(h.T @ h + 0.1 * np.eye(h.shape[1]), h.T @ targets)
    np.testing.assert_allclose(elm.readout, batch.T, atol=1e-8)


def test_forgetting_follows_the_information_form():
    random = np.random.default_rng(2)
    inputs = random.normal(size=(50, 3))
    elm = oselm.new_oselm(3, 6, 1, forgetting=0.9, ridge=0.5)
    train(elm, inputs, random.normal(size=(50, 1)))
    information = 0.5 * np.eye(6)
    for t, h in enumerate(features_of(elm, inputs)):
        information = 0.9 * information + np.outer(h, h)
        information[t % 6, t % 6] += 6 * 0.1 * 0.5
    expected = np.tril(np.linalg.inv(information))
    np.testing.assert_allclose(np.tril(elm.covariance), expected, atol=1e-10)


def test_constant_input_stays_bounded_and_relearns():
    elm = oselm.new_oselm(5, 10, 1, forgetting=0.99)
    train(elm, np.ones((100_000, 5)), np.ones((100_000, 1)))
    assert np.abs(elm.covariance).max() < 2 / elm.ridge
    assert train(elm, -np.ones((5, 5)), np.zeros((5, 1))) == pytest.approx(0, abs=0.02)


def test_projection_matches_the_articles_formula():
    elm = oselm.new_oselm(2, 4, 2)
    h, y = np.array([0.1, 0.7, 0.4, 0.9]), np.array([1.0, -2.0])
    oselm.project(view(elm), h, y)
    np.testing.assert_allclose(elm.readout, np.outer(y, h) / (h @ h))


def test_a_nan_target_leaves_its_output_alone():
    elm = oselm.new_oselm(2, 4, 2)
    train(elm, np.ones((3, 2)), np.array([[np.nan, 1.0]] * 3))
    assert not elm.readout[0].any()
    assert elm.readout[1].all()


def test_an_output_with_no_target_is_still_predicted():
    elm = oselm.new_oselm(2, 4, 3)
    train(elm, np.ones((3, 2)), np.ones((3, 3)))
    expected = elm.readout @ features_of(elm, np.zeros((1, 2)))[0]
    out = train(elm, np.zeros((1, 2)), np.array([[np.nan, 1.0, np.nan]]))
    np.testing.assert_allclose(out, expected)


def test_a_model_stored_with_both_halves_of_its_covariance_learns_alike():
    inputs, targets = np.random.default_rng(3).normal(size=(2, 60, 3))
    half, whole = (oselm.new_oselm(3, 41, 3, forgetting=0.99) for _ in range(2))
    train(half, inputs, targets)
    train(whole, inputs[:30], targets[:30])
    whole.covariance[:] = np.tril(whole.covariance) + np.tril(whole.covariance, -1).T
    train(whole, inputs[30:], targets[30:])
    np.testing.assert_array_equal(whole.readout, half.readout)


def test_learned_arrays_are_the_live_state():
    elm = oselm.new_oselm(2, 4, 1)
    arrays = learned_arrays(elm)
    train(elm, np.ones((3, 2)), np.ones((3, 1)))
    assert arrays["updates"][0] == 3


def test_the_sigmoid_matches_its_formula():
    x = np.linspace(-50, 50, 2001)
    np.testing.assert_allclose(list(map(oselm.sigmoid, x)), 1 / (1 + np.exp(-x)), 0, 1e-14)
