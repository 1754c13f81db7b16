"""The online sequential extreme learning machine: fixed random features, a learned linear readout.

    h = sigmoid(W·x + b),   y = β·h

With direct links, h also holds x itself and a constant 1.
"""

import math
from typing import NamedTuple

import numpy as np

from notchcast_kernels.arrays import F64, I64
from notchcast_kernels.jit import kernel
from notchcast_kernels.state import Scratch, aligned


class OsElm(NamedTuple):
    input_weights: F64  # W, (hidden, inputs)
    bias: F64  # b
    readout: F64  # β, (outputs, features)
    covariance: F64  # P, (features, features)
    features: Scratch[F64]  # h, of the latest input
    prediction: Scratch[F64]  # what the latest update had predicted
    gain: Scratch[F64]
    ridge_gain: Scratch[F64]
    updates: I64
    forgetting: float  # λ
    ridge: float


def new_oselm(
    inputs: int,
    hidden: int,
    outputs: int,
    *,
    direct_links: bool = False,
    forgetting: float = 1.0,
    ridge: float = 1e-2,
    weight_scale: float = 1.0,
    seed: int = 0,
) -> OsElm:
    """An untrained machine, with W uniform in ±`weight_scale` and b in ±1."""
    random = np.random.default_rng(seed)
    features = hidden + (inputs + 1 if direct_links else 0)
    return OsElm(
        input_weights=aligned(random.uniform(-weight_scale, weight_scale, (hidden, inputs))),
        bias=random.uniform(-1.0, 1.0, hidden),
        readout=aligned(np.zeros((outputs, features))),
        covariance=aligned(np.eye(features) / ridge),
        features=aligned(np.zeros(features)),
        prediction=np.zeros(outputs),
        gain=aligned(np.zeros(features)),
        ridge_gain=aligned(np.zeros(features)),
        updates=np.zeros(1, np.int64),
        forgetting=float(forgetting),
        ridge=float(ridge),
    )


@kernel
def dot(left: F64, right: F64) -> float:
    total = 0.0
    for i in range(left.size):
        total += left[i] * right[i]
    return total


@kernel
def multiply(matrix: F64, vector: F64, out: F64) -> None:
    """out[:rows] = matrix · vector

    Four sums at once share each load of the vector. Their rows are a quarter of the matrix apart,
    so each reads straight on through memory, which the processor fetches ahead.
    """
    rows, columns = matrix.shape
    quarter = rows // 4
    for first in range(quarter):
        second, third, fourth = first + quarter, first + 2 * quarter, first + 3 * quarter
        a = b = c = d = 0.0
        for column in range(columns):
            a += matrix[first, column] * vector[column]
            b += matrix[second, column] * vector[column]
            c += matrix[third, column] * vector[column]
            d += matrix[fourth, column] * vector[column]
        out[first], out[second], out[third], out[fourth] = a, b, c, d
    for row in range(rows - rows % 4, rows):
        out[row] = dot(matrix[row], vector)


@kernel
def sigmoid(x: float) -> float:
    """1 / (1 + e⁻ˣ) to 1e-14. Unlike a call to `exp`, a series and five squarings vectorise."""
    small = -min(max(x, -36.0), 36.0) / 32.0
    power = 1.0
    for term in range(16, 0, -1):
        power = 1.0 + power * small * (1.0 / term)
    for _ in range(5):
        power *= power
    return 1.0 / (1.0 + power)


@kernel
def activate(elm: OsElm, x: F64) -> None:
    """Set `elm.features` from an input."""
    features, bias = elm.features, elm.bias
    multiply(elm.input_weights, x, features)
    for unit in range(bias.size):
        features[unit] = sigmoid(features[unit] + bias[unit])
    if features.size > bias.size:
        for i in range(x.size):
            features[bias.size + i] = x[i]
        features[-1] = 1.0


@kernel
def predict(elm: OsElm, x: F64, out: F64) -> None:
    activate(elm, x)
    multiply(elm.readout, elm.features, out)


@kernel
def update(elm: OsElm, features: F64, target: F64) -> None:
    """Recursive least squares (Liang et al., 2006). A NaN target leaves its output as it is.

    k = P·h / (λ + hᵀP·h),   β += (y − β·h)·kᵀ,   P = (P − k·hᵀP) / λ
    """
    gain = elm.gain
    multiply(elm.covariance, features, gain)
    denominator = elm.forgetting + dot(features, gain)
    _correct_readout(elm, features, target, gain, 1.0 / denominator)
    _shrink_covariance(elm, denominator)


@kernel
def project(elm: OsElm, features: F64, target: F64) -> None:
    """The article's update, a projection: β += (y − β·h)·hᵀ / (hᵀh)."""
    _correct_readout(elm, features, target, features, 1.0 / max(dot(features, features), 1e-300))


@kernel
def step(elm: OsElm, x: F64, target: F64, out: F64) -> None:
    """Predict into `out`, then learn from `target`."""
    activate(elm, x)
    update(elm, elm.features, target)
    for output in range(out.size):
        out[output] = elm.prediction[output]


@kernel
def _correct_readout(elm: OsElm, features: F64, target: F64, direction: F64, rate: float) -> None:
    readout, prediction = elm.readout, elm.prediction
    multiply(readout, features, prediction)
    for output in range(prediction.size):
        amount = 0.0 if math.isnan(target[output]) else rate * (target[output] - prediction[output])
        for i in range(direction.size):
            readout[output, i] += amount * direction[i]


@kernel
def _shrink_covariance(elm: OsElm, denominator: float) -> None:
    """P = P/λ − u·uᵀ − v·vᵀ in one pass: u is the sample's share, v the ridge's."""
    covariance, u, v = elm.covariance, elm.gain, elm.ridge_gain
    growth = 1.0 / elm.forgetting
    scale = math.sqrt(growth / denominator)
    for i in range(u.size):
        u[i] *= scale
    _restore_ridge(elm, growth)
    for row in range(u.size):
        u_row, v_row = u[row], v[row]
        for column in range(u.size):
            covariance[row, column] = (
                growth * covariance[row, column] - u_row * u[column] - v_row * v[column]
            )


@kernel
def _restore_ridge(elm: OsElm, growth: float) -> None:
    """Give one coordinate, in turn, the ridge that forgetting took from it since its last turn.

    Without this, P grows by 1/λ a step in every direction that the input does not excite, and
    overflows during a long barrage or silence.
    """
    covariance, u, v = elm.covariance, elm.gain, elm.ridge_gain
    turn = elm.updates[0] % u.size
    elm.updates[0] += 1
    weight = u.size * (1.0 - elm.forgetting) * elm.ridge
    for i in range(u.size):
        covariance[i, turn] = covariance[turn, i]  # rounding's asymmetry would grow by 1/λ too
        v[i] = growth * covariance[turn, i] - u[turn] * u[i]
    scale = math.sqrt(weight / (1.0 + weight * v[turn]))
    for i in range(u.size):
        v[i] *= scale
