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

    weights: F32  # w, (UNITS, INPUTS)
    readout: F32  # v, (UNITS,); the first is not used
    direct_squares: F32  # (INPUTS,) of the gradients of w₀
    hidden_squares: F32  # (2, UNITS) of those of wⱼ and vⱼ
    inputs: F32  # x, (lead + 1, M, INPUTS)
    units: F32  # (lead + 1, M, UNITS)
    answers: F32  # (lead + 1, M)
    errors: Scratch[F32]  # (M,)
    gradient: Scratch[F32]  # (INPUTS,)
    rates: Fixed[F32]


def new_network(channels: int, lead: int, seed: int) -> Network:
    weights = np.random.default_rng(seed).normal(0.0, INPUTS**-0.5, (UNITS, INPUTS))
    weights[0] = 0.0
    return Network(
        weights=aligned(weights.astype(np.float32)),
        readout=np.zeros(UNITS, np.float32),
        direct_squares=np.full(INPUTS, FIRST_SQUARES, np.float32),
        hidden_squares=np.zeros((2, UNITS), np.float32),
        inputs=aligned(np.zeros((lead + 1, channels, INPUTS), np.float32)),
        units=np.zeros((lead + 1, channels, UNITS), np.float32),
        answers=np.zeros((lead + 1, channels), np.float32),
        errors=np.zeros(channels, np.float32),
        gradient=aligned(np.zeros(INPUTS, np.float32)),
        rates=np.array(RATES, np.float32) / math.sqrt(lead),
    )


@kernel
def predict(network: Network, slot: int, prior: F64, out: F64) -> None:
    """From `network.inputs[slot]`."""
    weights, inputs, units = network.weights, network.inputs[slot], network.units[slot]
    for channel in range(out.size):
        for first in range(0, UNITS, 4):  # four sums at once share each load of the input
            a = b = c = d = np.float32(0.0)
            for i in range(INPUTS):
                a += weights[first, i] * inputs[channel, i]
                b += weights[first + 1, i] * inputs[channel, i]
                c += weights[first + 2, i] * inputs[channel, i]
                d += weights[first + 3, i] * inputs[channel, i]
            units[channel, first], units[channel, first + 1] = a, b
            units[channel, first + 2], units[channel, first + 3] = c, d
    for channel in range(out.size):
        total = units[channel, 0]
        for unit in range(1, UNITS):
            total += network.readout[unit] * max(units[channel, unit], np.float32(0.0))
        start = min(max(prior[channel], SUREST_PRIOR), 1.0 - SUREST_PRIOR)
        busy = start * math.exp(min(max(total, np.float32(-20.0)), np.float32(20.0)))
        out[channel] = network.answers[slot, channel] = busy / (busy + 1.0 - start)


@kernel
def learn(network: Network, slot: int, runs: I8) -> None:
    """One step, on what was sensed of the pulse that `slot` asked about."""
    weights, inputs, units = network.weights, network.inputs[slot], network.units[slot]
    errors, gradient = network.errors, network.gradient
    for channel in range(runs.size):
        error = (runs[channel] > 0) - network.answers[slot, channel]
        errors[channel] = error if runs[channel] and abs(error) > NEGLIGIBLE_ERROR else 0.0
    for unit in range(UNITS):
        slope, fired = np.float32(0.0), False
        for channel in range(runs.size):
            if errors[channel] and (unit == 0 or units[channel, unit] > 0.0):
                error, fired = errors[channel], True
                slope += error * units[channel, unit]
                for i in range(INPUTS):
                    gradient[i] += error * inputs[channel, i]
        if fired and unit:
            _step_hidden(network, unit, slope)
        elif fired:
            squares, rate = network.direct_squares, network.rates[1]
            for i in range(INPUTS):
                squares[i] = _accumulate(squares[i], gradient[i] * gradient[i])
                weights[0, i] += rate * gradient[i] / math.sqrt(squares[i])
                gradient[i] = 0.0


@kernel
def _step_hidden(network: Network, unit: int, slope: np.float32) -> None:
    """Its weights share one rate, so that an input that is seldom used is not made much of."""
    weights, gradient, squares = network.weights, network.gradient, network.hidden_squares
    gain, square = network.readout[unit], np.float32(0.0)
    for i in range(INPUTS):
        square += gradient[i] * gradient[i]
    squares[0, unit] = _accumulate(squares[0, unit], gain * gain * square / np.float32(INPUTS))
    squares[1, unit] = _accumulate(squares[1, unit], slope * slope)
    step = network.rates[0] * gain / math.sqrt(squares[0, unit])
    for i in range(INPUTS):
        weights[unit, i] += step * gradient[i]
        gradient[i] = 0.0
    network.readout[unit] += network.rates[1] * slope / math.sqrt(squares[1, unit])


@kernel
def _accumulate(squares: np.float32, square: np.float32) -> np.float32:
    return max(KEPT * squares + square, LEAST_SQUARES)
