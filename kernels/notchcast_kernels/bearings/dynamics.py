"""How a bearing θ with rate ω moves in t rounds, for each family of models.

still     θ
steady    θ + ω·t
turning   θ + ω·t + α·t²/2
roaming   a rate that fades within a few rounds, as of a hand-held emitter or a smoothed sensor
passing   θ + arg(1 + z·t), where z = ρ + iω and ρ is range rate over range; exact on any
          straight course at a steady speed
weaving   a steady drift plus the real part of a phasor a + ib that turns at Ω, itself a state
"""

import math

from notchcast_kernels.bearings.records import (
    PASSING,
    ROAMING,
    STATES,
    STEADY,
    STILL,
    TURNING,
    WEAVING,
    Filter,
    Model,
    Workspace,
)
from notchcast_kernels.jit import kernel

_DEGREE = math.pi / 180
_ROAMING_ROUNDS = 1.0  # the time constant of a roaming rate


@kernel
def move(model: Model, kalman: Filter, t: float, out: Workspace) -> None:
    """Set `out.moved` to the state after t rounds, and `out.jacobian` to its derivative."""
    x, moved, jacobian = kalman.state, out.moved, out.jacobian
    for i in range(STATES):
        moved[i] = x[i]
        for j in range(STATES):
            jacobian[i, j] = 1.0 if i == j else 0.0
    if model.family == PASSING:
        _pass(kalman, t, out)
    elif model.family == ROAMING:
        kept = math.exp(-min(t / _ROAMING_ROUNDS, 50.0))  # short of the denormal numbers
        jacobian[0, 1], jacobian[1, 1] = _ROAMING_ROUNDS * (1.0 - kept), kept
        moved[0] += x[1] * jacobian[0, 1]
        moved[1] *= kept
    elif model.family != STILL:
        moved[0] += x[1] * t
        jacobian[0, 1] = t
    if model.family == TURNING:
        moved[0] += x[2] * t * t / 2
        moved[1] += x[2] * t
        jacobian[0, 2], jacobian[1, 2] = t * t / 2, t
    elif model.family == WEAVING:
        _weave(kalman, t, out)


@kernel
def _pass(kalman: Filter, t: float, out: Workspace) -> None:
    """The relative position is multiplied by g = 1 + z·t, and z becomes z / g."""
    moved, jacobian = out.moved, out.jacobian
    rate, closing = kalman.state[1] * _DEGREE, kalman.state[2]
    real, imaginary = 1.0 + closing * t, rate * t
    norm = real * real + imaginary * imaginary + 1e-12
    u, v = real / norm, -imaginary / norm  # 1 / g
    moved[0] += math.atan2(imaginary, real) / _DEGREE
    moved[1] = (closing * v + rate * u) / _DEGREE
    moved[2] = closing * u - rate * v
    jacobian[0, 1], jacobian[0, 2] = t * u, t * v / _DEGREE
    jacobian[1, 1] = jacobian[2, 2] = u * u - v * v
    jacobian[1, 2], jacobian[2, 1] = 2 * u * v / _DEGREE, -2 * u * v * _DEGREE


@kernel
def _weave(kalman: Filter, t: float, out: Workspace) -> None:
    """Add the swing to a steady drift. θ and ω include it, as they do in every family."""
    moved, jacobian = out.moved, out.jacobian
    a, b, frequency = kalman.state[2], kalman.state[3], kalman.state[4]
    cos, sin = math.cos(frequency * t), math.sin(frequency * t)
    new_a, new_b = a * cos + b * sin, b * cos - a * sin
    moved[0] += new_a - a - frequency * b * t
    moved[1] += frequency * (new_b - b)
    moved[2], moved[3] = new_a, new_b
    jacobian[0, 2], jacobian[0, 3] = cos - 1, sin - frequency * t
    jacobian[1, 2], jacobian[1, 3] = -frequency * sin, frequency * (cos - 1)
    jacobian[2, 2], jacobian[2, 3], jacobian[3, 2], jacobian[3, 3] = cos, sin, -sin, cos
    jacobian[0, 4], jacobian[1, 4] = t * (new_b - b), new_b - b - frequency * t * new_a
    jacobian[2, 4], jacobian[3, 4] = t * new_b, -t * new_a


@kernel
def process_covariance(model: Model, t: float, i: int, j: int) -> float:
    """Covariance of states i and j after t rounds of white noise on the p-th derivative.

    Q = q · t^n / (n·(p − i)!·(p − j)!), with n = 2p + 1 − i − j, for process noise q.
    """
    p = int(model.family) if model.family <= TURNING else STEADY
    if i > p or j > p:
        return 0.0
    n = 2 * p + 1 - i - j
    total = model.process_noise / (n * max(p - i, 1) * max(p - j, 1))
    span = min(t, _ROAMING_ROUNDS) if model.family == ROAMING else t
    for _ in range(n - 1):
        total *= span
    return total * (t if i + j == 0 else span)
