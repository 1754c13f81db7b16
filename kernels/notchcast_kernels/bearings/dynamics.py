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
    LANES,
    PASSING,
    ROAMING,
    STATES,
    STILL,
    TURNING,
    WEAVING,
    Bank,
    Workspace,
)
from notchcast_kernels.jit import kernel

_DEGREE = math.pi / 180
_ROAMING_ROUNDS = 1.0  # the time constant of a roaming rate


@kernel
def move(family: float, bank: Bank, lane: int, t: float, out: Workspace) -> None:
    """Set one lane of `out`: the state after t rounds, its derivative F, and how it may wander.

    That is the covariance from unit white noise on the p-th derivative: with n = 2p + 1 − i − j,
    Qᵢⱼ = tⁿ / (n·(p − i)!·(p − j)!).
    """
    for i in range(STATES):
        out.moved.state[i, lane] = bank.state[i, lane]
    if family == STILL:
        out.wander[0, 0, lane] = t
    elif family == TURNING:
        _turn(lane, t, out)
    elif family == ROAMING:
        _roam(lane, t, out)
    elif family == PASSING:
        _pass(lane, t, out)
    else:
        _drift(lane, t, out)
        if family == WEAVING:
            _weave(lane, t, out)


@kernel
def _wander_in_rate(lane: int, t: float, span: float, out: Workspace) -> None:
    """`span` is how long a change of rate lasts."""
    q = out.wander
    q[0, 0, lane], q[0, 1, lane], q[1, 1, lane] = span * span * t / 3, span * span / 2, span


@kernel
def _drift(lane: int, t: float, out: Workspace) -> None:
    x = out.moved.state
    x[0, lane] += x[1, lane] * t
    out.jacobian[0, 1, lane] = t
    _wander_in_rate(lane, t, t, out)


@kernel
def _turn(lane: int, t: float, out: Workspace) -> None:
    x, f, q = out.moved.state, out.jacobian, out.wander
    square, cube = t * t, t * t * t
    x[0, lane] += x[1, lane] * t + x[2, lane] * square / 2
    x[1, lane] += x[2, lane] * t
    f[0, 1, lane], f[0, 2, lane], f[1, 2, lane] = t, square / 2, t
    q[0, 0, lane], q[0, 1, lane], q[0, 2, lane] = cube * square / 20, cube * t / 8, cube / 6
    q[1, 1, lane], q[1, 2, lane], q[2, 2, lane] = cube / 3, square / 2, t


@kernel
def _roam(lane: int, t: float, out: Workspace) -> None:
    x, f = out.moved.state, out.jacobian
    kept = math.exp(-min(t / _ROAMING_ROUNDS, 50.0))  # short of the denormal numbers
    f[0, 1, lane], f[1, 1, lane] = _ROAMING_ROUNDS * (1.0 - kept), kept
    x[0, lane] += x[1, lane] * f[0, 1, lane]
    x[1, lane] *= kept
    _wander_in_rate(lane, t, min(t, _ROAMING_ROUNDS), out)


@kernel
def _pass(lane: int, t: float, out: Workspace) -> None:
    """The relative position is multiplied by g = 1 + z·t, and z becomes z / g."""
    x, f = out.moved.state, out.jacobian
    rate, closing = x[1, lane] * _DEGREE, x[2, lane]
    real, imaginary = 1.0 + closing * t, rate * t
    norm = real * real + imaginary * imaginary + 1e-12
    u, v = real / norm, -imaginary / norm  # 1 / g
    x[0, lane] += math.atan2(imaginary, real) / _DEGREE
    x[1, lane] = (closing * v + rate * u) / _DEGREE
    x[2, lane] = closing * u - rate * v
    f[0, 1, lane], f[0, 2, lane] = t * u, t * v / _DEGREE
    f[1, 1, lane] = f[2, 2, lane] = u * u - v * v
    f[1, 2, lane], f[2, 1, lane] = 2 * u * v / _DEGREE, -2 * u * v * _DEGREE
    _wander_in_rate(lane, t, t, out)


@kernel
def _weave(lane: int, t: float, out: Workspace) -> None:
    """Add the swing to a steady drift. θ and ω include it, as they do in every family."""
    x, f = out.moved.state, out.jacobian
    a, b, frequency = x[2, lane], x[3, lane], x[4, lane]
    cos, sin = math.cos(frequency * t), math.sin(frequency * t)
    new_a, new_b = a * cos + b * sin, b * cos - a * sin
    x[0, lane] += new_a - a - frequency * b * t
    x[1, lane] += frequency * (new_b - b)
    x[2, lane], x[3, lane] = new_a, new_b
    f[0, 2, lane], f[0, 3, lane] = cos - 1, sin - frequency * t
    f[1, 2, lane], f[1, 3, lane] = -frequency * sin, frequency * (cos - 1)
    f[2, 2, lane], f[2, 3, lane], f[3, 2, lane], f[3, 3, lane] = cos, sin, -sin, cos
    f[0, 4, lane], f[1, 4, lane] = t * (new_b - b), new_b - b - frequency * t * new_a
    f[2, 4, lane], f[3, 4, lane] = t * new_b, -t * new_a


@kernel
def transform(work: Workspace, source: Bank, out: Bank) -> None:
    """Covariances: out = F·sourceᵀ. The terms that no family has are left out."""
    f, p, product = work.jacobian, source.covariance, out.covariance
    for j in range(STATES):
        for n in range(LANES):
            a, b, c, d, e = p[j, 0, n], p[j, 1, n], p[j, 2, n], p[j, 3, n], p[j, 4, n]
            product[0, j, n] = a + f[0, 1, n] * b + f[0, 2, n] * c + f[0, 3, n] * d + f[0, 4, n] * e
            product[1, j, n] = f[1, 1, n] * b + f[1, 2, n] * c + f[1, 3, n] * d + f[1, 4, n] * e
            product[2, j, n] = f[2, 1, n] * b + f[2, 2, n] * c + f[2, 3, n] * d + f[2, 4, n] * e
            product[3, j, n] = f[3, 2, n] * c + f[3, 3, n] * d + f[3, 4, n] * e
            product[4, j, n] = e
