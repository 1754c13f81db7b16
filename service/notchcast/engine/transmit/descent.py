"""L-BFGS on many problems at once, a row each, so that they share every FFT call."""

from collections import deque
from collections.abc import Callable

import numpy as np

from notchcast_kernels.arrays import F32

Cost = Callable[[F32], tuple[F32, F32]]  # from rows to each one's cost and gradient

_MEMORY = 4  # steps remembered; more cost more than they save
_FIRST_STEP = 0.02  # of a typical variable's size, which must be about 1
_TINY = np.float32(1e-30)


def descend(cost: Cost, x: F32, steps: int) -> F32:
    """There is no line search: a row whose cost would rise stays, and tries a shorter step."""
    value, slope = cost(x)
    history: deque[tuple[np.ndarray, ...]] = deque(maxlen=_MEMORY)
    gain = _FIRST_STEP * x.shape[1] ** 0.5 / np.sqrt(_dot(slope, slope) + _TINY)
    length = np.ones_like(gain)
    for _ in range(steps):
        move = _newton_step(slope, gain, history) * -length
        new_value, new_slope = cost(x + move)
        turn = new_slope - slope
        curvature = _dot(move, turn)
        convex = curvature > _TINY**0.5
        history.append((move, turn, convex / np.maximum(curvature, _TINY)))
        gain = np.where(convex, curvature / (_dot(turn, turn) + _TINY), gain)
        better = (new_value < value)[:, None]
        x, slope = np.where(better, x + move, x), np.where(better, new_slope, slope)
        value, length = np.fmin(value, new_value), np.where(better, 1, length / 3)
    return x


def _newton_step(slope: F32, gain: F32, history: deque[tuple[np.ndarray, ...]]) -> F32:
    step, shares = slope.copy(), []
    for move, turn, weight in reversed(history):
        shares.append(weight * _dot(move, step))
        step -= shares[-1] * turn
    step *= gain
    for move, turn, weight in history:
        step += (shares.pop() - weight * _dot(turn, step)) * move
    return step


def _dot(a: F32, b: F32) -> F32:
    return np.vecdot(a, b)[:, None]
