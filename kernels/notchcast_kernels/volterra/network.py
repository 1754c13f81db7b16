"""One hidden layer of polynomial or sigmoid units, and its training with momentum.

    ŷ = c + Σ_l r_l·g_l(Σ_i w_li·z_i),   g_l(u) = Σ_k a_lk·u^k  or  1 / (1 + exp(−u − b_l))

The parameters are one vector: [w_l, a_l or b_l, r_l] for each unit, then c. Inputs are
(m, samples), so that every inner loop runs along the samples.
"""

import math

import numpy as np

from notchcast_kernels.arrays import F64
from notchcast_kernels.jit import kernel
from notchcast_kernels.matrices import dot

SIGMOID = 0  # in place of a polynomial's degree
_SPEED_UP, _SLOW_DOWN = 1.02, 0.5


@kernel
def outputs(parameters: F64, degree: int, inputs: F64) -> F64:
    return _forward(parameters, degree, inputs, _layer(parameters, degree, inputs))


@kernel
def _error_and_gradient(
    parameters: F64, degree: int, inputs: F64, targets: F64, layer: F64, gradient: F64
) -> float:
    """E = ½·Σ (ŷ − y)², with ∇E written into `gradient`. `layer` is scratch."""
    residual = _forward(parameters, degree, inputs, layer)
    _add(residual, -1.0, targets)
    width = (parameters.size - 1) // len(layer)
    for unit in range(len(layer)):
        own = slice(unit * width, (unit + 1) * width)
        _backward(parameters[own], degree, inputs, layer[unit], residual, gradient[own])
    gradient[-1] = _sum(residual)
    return 0.5 * dot(residual, residual)


@kernel
def descend(
    parameters: F64,
    degree: int,
    inputs: F64,
    targets: F64,
    rate: float,
    momentum: float,
    goal: float,
    epochs: int,
) -> F64:
    """step = −η·∇E + α·step, in place, until E ≤ `goal`. Returns E before and after each epoch.

    A step that raises E is taken back and halves η: no fixed η suits cubic units from any start.
    """
    layer = _layer(parameters, degree, inputs)
    step, trial = np.zeros(parameters.size), parameters.copy()
    gradient, trial_gradient = np.empty(parameters.size), np.empty(parameters.size)
    errors = np.empty(epochs + 1)
    errors[0] = _error_and_gradient(parameters, degree, inputs, targets, layer, gradient)
    epoch, inertia = 0, 0.0
    while epoch < epochs and errors[epoch] > goal:
        for i in range(step.size):
            step[i] = inertia * step[i] - rate * gradient[i]
            trial[i] = parameters[i] + step[i]
        error = _error_and_gradient(trial, degree, inputs, targets, layer, trial_gradient)
        if error <= errors[epoch]:
            _add(parameters, 1.0, step)
            gradient, trial_gradient = trial_gradient, gradient
            rate, inertia = rate * _SPEED_UP, momentum
        else:
            error, rate, inertia = errors[epoch], rate * _SLOW_DOWN, 0.0
        epoch += 1
        errors[epoch] = error
    return errors[: epoch + 1]


@kernel
def _layer(parameters: F64, degree: int, inputs: F64) -> F64:
    """Room for u, g(u) and g'(u) of each unit."""
    units = (parameters.size - 1) // (len(inputs) + degree + 2)
    return np.empty((units, 3, inputs.shape[1]))


@kernel
def _forward(parameters: F64, degree: int, inputs: F64, layer: F64) -> F64:
    m, width = len(inputs), len(inputs) + degree + 2
    result = np.full(inputs.shape[1], parameters[-1])
    for unit in range(len(layer)):
        own = parameters[unit * width : (unit + 1) * width]
        u, value, slope = layer[unit, 0], layer[unit, 1], layer[unit, 2]
        u.fill(0.0)
        for i in range(m):
            _add(u, own[i], inputs[i])
        if degree == SIGMOID:
            _sigmoid(own[m], u, value, slope)
        else:
            _polynomial(own[m:-1], u, value, slope)
        _add(result, own[-1], value)
    return result


@kernel
def _sigmoid(threshold: float, u: F64, value: F64, slope: F64) -> None:
    for n in range(u.size):
        value[n] = 1.0 / (1.0 + math.exp(-u[n] - threshold))
        slope[n] = value[n] * (1.0 - value[n])


@kernel
def _polynomial(coefficients: F64, u: F64, value: F64, slope: F64) -> None:
    """Horner's rule, with the derivative."""
    value.fill(0.0)
    slope.fill(0.0)
    for coefficient in coefficients[::-1]:
        for n in range(u.size):
            slope[n] = slope[n] * u[n] + value[n]
            value[n] = value[n] * u[n] + coefficient


@kernel
def _backward(own: F64, degree: int, inputs: F64, unit: F64, residual: F64, gradient: F64) -> None:
    """One unit's share of the gradient. Overwrites the unit's scratch."""
    m, readout = len(inputs), own[-1]
    u, value, slope = unit[0], unit[1], unit[2]
    gradient[-1] = dot(residual, value)
    _multiply(slope, residual)
    for i in range(m):
        gradient[i] = readout * dot(slope, inputs[i])
    if degree == SIGMOID:
        gradient[m] = readout * _sum(slope)
        return
    power = value
    power.fill(1.0)
    for k in range(degree + 1):
        gradient[m + k] = readout * dot(residual, power)
        _multiply(power, u)


@kernel
def _add(total: F64, weight: float, term: F64) -> None:
    for n in range(total.size):
        total[n] += weight * term[n]


@kernel
def _multiply(product: F64, factor: F64) -> None:
    for n in range(product.size):
        product[n] *= factor[n]


@kernel
def _sum(terms: F64) -> float:
    total = 0.0
    for n in range(terms.size):
        total += terms[n]
    return total
