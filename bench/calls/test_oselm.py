"""One OS-ELM predict and update from Python, with as many outputs as inputs."""

import itertools

import numpy as np
import pytest
from scipy.special import expit

from notchcast_kernels import oselm
from notchcast_kernels.state import view

SIZES = [(5, 10), (16, 64), (64, 128)]


def notchcast(machine):
    compiled, out, step = view(machine), np.empty(len(machine.readout)), oselm.step
    return lambda x, y: step(compiled, x, y, out)


def numpy(machine):
    weights, bias, readout, covariance = machine[:4]

    def step(x, y):
        h = expit(weights @ x + bias)
        error, spread = y - readout @ h, covariance @ h
        gain = spread / (1 + h @ spread)
        readout[...] += error[:, None] * gain
        covariance[...] -= gain[:, None] * spread

    return step


def reservoirpy(machine):
    """Its RLS readout, whose learning step also predicts. NumPy makes the features."""
    from reservoirpy.nodes import RLS

    weights, bias, readout = machine[:3]
    node = RLS(fit_bias=False)
    node.partial_fit(np.ones((1, len(bias))), np.ones((1, len(readout))))
    return lambda x, y: node._learning_step(expit(weights @ x + bias), y)


def padasip(machine):
    """A filter has one output, so this times one of them: less work than the others do."""
    from padasip.filters import FilterRLS

    weights, bias = machine[:2]
    rls = FilterRLS(len(bias), mu=0.999)
    return lambda x, y: rls.adapt(y[0], expit(weights @ x + bias))


def pyoselm(machine):
    from pyoselm import OSELMRegressor

    hidden, inputs = machine.input_weights.shape
    model = OSELMRegressor(n_hidden=hidden, activation_func="sigmoid", use_woodbury=True)
    model.fit(*np.random.default_rng(0).random((2, 2 * hidden, inputs)))
    return lambda x, y: (model.predict(x[None]), model.partial_fit(x[None], y[None]))


@pytest.mark.parametrize("make", [notchcast, reservoirpy, numpy, padasip, pyoselm])
@pytest.mark.parametrize("turn", range(3))  # so that the peers take turns
@pytest.mark.parametrize("size", SIZES, ids=str)
def test_step(benchmark, size, turn, make):
    inputs, hidden = size
    step = make(oselm.new_oselm(inputs, hidden, inputs, forgetting=0.999))
    samples = itertools.cycle(
        [tuple(xy) for xy in np.random.default_rng(turn).random((999, 2, inputs))]
    )
    benchmark.group = f"OS-ELM predict + update, {inputs} inputs, {hidden} hidden"
    benchmark.extra_info["who"] = make.__name__
    step(*next(samples))
    benchmark(lambda: step(*next(samples)))
