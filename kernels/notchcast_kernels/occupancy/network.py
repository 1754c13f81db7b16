"""A small network that corrects the odds of a prior. All sub-channels share its weights.

    odds = odds₀ · exp(w₀·x + Σ vⱼ·max(wⱼ·x, 0))

It starts with w₀ = v = 0, so as the prior, and descends the log loss by AdaGrad. Its hidden layer
learns too: left random, as in an ELM, twice as many units do far worse on real traffic.
"""

import math
from typing import NamedTuple

import numpy as np

from notchcast_kernels.arrays import F32, F64, I8
from notchcast_kernels.jit import kernel
from notchcast_kernels.lanes import convert, lanes, total, where
from notchcast_kernels.occupancy import series
from notchcast_kernels.occupancy.product import add_product
from notchcast_kernels.state import Fixed, Scratch, aligned

INPUTS, UNITS = 96, 16  # whole vectors, and constants, so that the loops over them unroll
RATES = 0.12, 0.05  # of the hidden and the other weights; over √lead, since answers come that late
KEPT = np.float32(1 - 1e-4)  # of the squared gradients on each step, so that learning never stops
LEAST_SQUARES = np.float32(0.1)  # so that a tiny gradient makes a tiny step
FIRST_SQUARES = 30.0  # of w₀: without it, each of many useless inputs starts with a full step
SUREST_PRIOR = 0.003  # odds of 0 could not be corrected
NEGLIGIBLE_ERROR = 1e-3  # not learned from, which makes a known pattern or a quiet band cheap


class Network(NamedTuple):
    """Its rings hold the pulses whose answer is still to come."""

    weights: F32  # w, (INPUTS, UNITS)
    readout: F32  # v, (UNITS,); the first stays 0
    direct_squares: F32  # (INPUTS,) of the gradients of w₀
    hidden_squares: F32  # (2, UNITS) of those of wⱼ and vⱼ
    inputs: F32  # x, (lead + 1, INPUTS, M)
    units: F32  # (lead + 1, M, UNITS)
    answers: F32  # (lead + 1, M)
    errors: Scratch[F32]  # (M, UNITS) of the answers, at each unit that fired
    gradient: Scratch[F32]  # (INPUTS, UNITS)
    direct: Scratch[F32]  # (INPUTS,) its first column
    rates: Fixed[F32]


def new_network(channels: int, lead: int, seed: int) -> Network:
    weights = np.random.default_rng(seed).normal(0.0, INPUTS**-0.5, (UNITS, INPUTS))
    weights[0] = 0.0
    return Network(
        weights=aligned(weights.T.astype(np.float32)),
        readout=np.zeros(UNITS, np.float32),
        direct_squares=np.full(INPUTS, FIRST_SQUARES, np.float32),
        hidden_squares=np.zeros((2, UNITS), np.float32),
        inputs=aligned(np.zeros((lead + 1, INPUTS, channels), np.float32)),
        units=aligned(np.zeros((lead + 1, channels, UNITS), np.float32)),
        answers=np.zeros((lead + 1, channels), np.float32),
        errors=aligned(np.zeros((channels, UNITS), np.float32)),
        gradient=aligned(np.zeros((INPUTS, UNITS), np.float32)),
        direct=aligned(np.zeros(INPUTS, np.float32)),
        rates=np.array(RATES, np.float32) / math.sqrt(lead),
    )


@kernel
def clear(network: Network, slot: int) -> None:
    for channel in range(network.units.shape[1]):
        for unit in lanes(UNITS):
            network.units[slot, channel, unit] = 0.0


@kernel
def hear(network: Network, slot: int, first: int, stop: int) -> None:
    """Add a range of `network.inputs[slot]` to the units, so that each goes in once it is known."""
    add_product(network.inputs[slot].T, network.weights, first, stop, network.units[slot])


@kernel
def predict(network: Network, slot: int, prior: F64, out: F64) -> None:
    """Once every input has been heard."""
    units = network.units[slot]
    for cell in range(out.size):
        hidden = 0.0
        for unit in lanes(UNITS):
            hidden += network.readout[unit] * max(units[cell, unit], 0.0)
        out[cell] = units[cell, 0] + total(hidden)
    for channel in lanes(out.size):
        start = min(max(prior[channel], SUREST_PRIOR), 1.0 - SUREST_PRIOR)
        busy = start * series.exp(min(max(out[channel], -20.0), 20.0))
        out[channel] = network.answers[slot, channel] = busy / (busy + 1.0 - start)


@kernel
def learn(network: Network, slot: int, runs: I8) -> None:
    """One step, on what was sensed of the pulse that `slot` asked about."""
    first, stop = _find_errors(network, slot, runs)
    if first < stop:
        for i in range(INPUTS):
            for unit in lanes(UNITS):
                network.gradient[i, unit] = 0.0
        add_product(network.inputs[slot], network.errors, first, stop, network.gradient)
        _step_direct(network)
        _step_hidden(network, network.units[slot], first, stop)


@kernel
def _find_errors(network: Network, slot: int, runs: I8) -> tuple[int, int]:
    """Returns the span of the sub-channels that have one."""
    first, stop = runs.size, 0
    for channel in range(runs.size):
        error = np.float32(runs[channel] > 0) - network.answers[slot, channel]
        counts = (runs[channel] != 0) & (abs(error) > NEGLIGIBLE_ERROR)
        first, stop = min(first, channel if counts else first), channel + 1 if counts else stop
        for unit in lanes(UNITS):
            fired = (convert(unit, np.int32) == 0) | (network.units[slot, channel, unit] > 0.0)
            network.errors[channel, unit] = where(fired & counts, error, np.float32(0.0))
    return first, stop


@kernel
def _step_direct(network: Network) -> None:
    direct, squares, rate = network.direct, network.direct_squares, network.rates[1]
    for i in range(INPUTS):
        direct[i] = network.gradient[i, 0]
    for inputs in lanes(INPUTS):
        square = squares[inputs] = _accumulate(squares[inputs], direct[inputs] * direct[inputs])
        direct[inputs] = rate * direct[inputs] / math.sqrt(square)


@kernel
def _step_hidden(network: Network, units: F32, first: int, stop: int) -> None:
    """A unit's weights share one rate, so that an input that is seldom used is not made much of.

    The direct weights take their step in the same pass.
    """
    weights, gradient, squares = network.weights, network.gradient, network.hidden_squares
    for unit in lanes(UNITS):
        slope, fired = np.float32(0.0), False
        for channel in range(first, stop):
            error = network.errors[channel, unit]
            slope, fired = slope + error * units[channel, unit], fired | (error != 0.0)
        square = _sum_of_squares(gradient, unit)
        gain, is_hidden = network.readout[unit], convert(unit, np.int32) > 0
        of_weights = _accumulate(squares[0, unit], gain * gain * square / INPUTS)
        of_readout = _accumulate(squares[1, unit], slope * slope)
        squares[0, unit] = where(fired & is_hidden, of_weights, squares[0, unit])
        squares[1, unit] = where(fired & is_hidden, of_readout, squares[1, unit])
        step = network.rates[0] * gain / math.sqrt(of_weights)
        for i in range(INPUTS):
            weights[i, unit] += where(is_hidden, step * gradient[i, unit], network.direct[i])
        change = network.rates[1] * slope / math.sqrt(of_readout)
        network.readout[unit] = where(is_hidden, gain + change, 0.0)


@kernel
def _sum_of_squares(gradient: F32, unit: int) -> np.float32:
    """In three parts, which need not wait for each other."""
    a = b = c = np.float32(0.0)
    for i in range(0, INPUTS, 3):
        x, y, z = gradient[i, unit], gradient[i + 1, unit], gradient[i + 2, unit]
        a, b, c = a + x * x, b + y * y, c + z * z
    return a + b + c


@kernel
def _accumulate(squares: np.float32, square: np.float32) -> np.float32:
    return max(KEPT * squares + square, LEAST_SQUARES)
