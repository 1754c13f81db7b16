"""The online sequential extreme learning machine: fixed random features, a learned linear readout.

    h = sigmoid(W·x + b),   y = β·h

With direct links, h also holds x itself and a constant 1.
"""

import math
from typing import NamedTuple

import numpy as np

from notchcast_kernels.arrays import F64, I64
from notchcast_kernels.jit import kernel
from notchcast_kernels.lanes import convert, first_where, lanes, where
from notchcast_kernels.matrices import dot, multiply, multiply_symmetric, scale
from notchcast_kernels.state import Scratch, aligned

# P is rewritten down its columns, since a load from the start of a row would wait for the
# store to the end of the row before. The processor fetches ahead along this many rows at once.
_BAND_ROWS = 32


class OsElm(NamedTuple):
    input_weights: F64  # W, (hidden, inputs)
    bias: F64  # b
    readout: F64  # β, (outputs, features)
    covariance: F64  # P, (features, features). It is symmetric, so only its lower half is kept.
    features: Scratch[F64]  # h, of the latest input
    prediction: Scratch[F64]  # what the latest update had predicted, where it had a target
    gain: Scratch[F64]  # its k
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
def sigmoid(x: float) -> float:
    """1 / (1 + e⁻ˣ) to 1e-14. Unlike a call to `exp`, a series and five squarings vectorise."""
    small = min(max(x, -36.0), 36.0) / -32.0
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
    for unit in lanes(bias.size):
        features[unit] = sigmoid(features[unit] + bias[unit])
    if features.size > bias.size:
        for i in lanes(x.size):
            features[i + bias.size] = x[i]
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
    multiply_symmetric(elm.covariance, features, gain, elm.ridge_gain)
    denominator = elm.forgetting + dot(features, gain)
    to_u = 1.0 / math.sqrt(elm.forgetting * denominator)
    scale(gain, to_u)
    _shrink_covariance(elm)
    scale(gain, 1.0 / (to_u * denominator))
    _correct_readout(elm, features, target, gain, 1.0)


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
        known = not math.isnan(target[output])
        out[output] = elm.prediction[output] if known else dot(elm.readout[output], elm.features)


@kernel
def _correct_readout(elm: OsElm, features: F64, target: F64, direction: F64, rate: float) -> None:
    readout, prediction = elm.readout, elm.prediction
    first, stop = _known_span(target)
    multiply(readout[first:stop], features, prediction[first:stop])
    for output in range(first, stop):
        if not math.isnan(target[output]):
            row, amount = readout[output], rate * (target[output] - prediction[output])
            for i in range(row.size):
                row[i] += amount * direction[i]


@kernel
def _known_span(target: F64) -> tuple[int, int]:
    first, stop = 0, target.size
    while first < stop and math.isnan(target[first]):
        first += 1
    while first < stop and math.isnan(target[stop - 1]):
        stop -= 1
    return first, stop


@kernel
def _shrink_covariance(elm: OsElm) -> None:
    """P = P/λ − u·uᵀ − v·vᵀ in one pass: u is the sample's share, v the ridge's."""
    covariance, u, v = elm.covariance, elm.gain, elm.ridge_gain
    growth = 1.0 / elm.forgetting
    _restore_ridge(elm, growth)
    for bottom in range(u.size, 0, -_BAND_ROWS):
        for column in lanes(bottom):
            u_column, v_column, number = u[column], v[column], convert(column, np.int32)
            for row in range(max(bottom - _BAND_ROWS, first_where(True, column)), bottom):
                shrunk = growth * covariance[row, column] - u[row] * u_column - v[row] * v_column
                covariance[row, column] = where(number <= row, shrunk, 0.0)


@kernel
def _restore_ridge(elm: OsElm, growth: float) -> None:
    """Give one coordinate, in turn, the ridge that forgetting took from it since its last turn.

    Without this, P grows by 1/λ a step in every direction that the input does not excite, and
    overflows during a long barrage or silence.
    """
    covariance, u, v = elm.covariance, elm.gain, elm.ridge_gain
    turn = elm.updates[0] % u.size
    elm.updates[0] += 1
    weight, u_turn = u.size * (1.0 - elm.forgetting) * elm.ridge, u[turn]
    for i in lanes(turn):
        v[i] = growth * covariance[turn, i] - u_turn * u[i]
    for row in range(turn, u.size):
        v[row] = growth * covariance[row, turn] - u_turn * u[row]
    scale(v, math.sqrt(weight / (1.0 + weight * v[turn])))
