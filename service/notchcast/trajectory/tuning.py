"""Fits the filter's rates to a track, by Gauss-Newton steps on its forecast errors."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from notchcast_kernels.arrays import C128, F64, I64
from notchcast_kernels.positions.imm import (
    ADAPT,
    BLEND,
    DECAY,
    DRIFT,
    JERK,
    LEAVE,
    MODES,
    NOISE,
    TURN,
    default_tuning,
    new_imm,
)
from notchcast_kernels.positions.replay import replay_plane
from notchcast_kernels.state import view

ROUNDS = 14  # bounds the time: each runs the filter once for every rate
_STRIDE = 3.0  # the first step may change the log rates by this much
_WILD = 3.0  # RMS errors, beyond which Gaussian noise seldom goes
_PULL = 0.5  # of each log rate towards its start, so that rates that hardly matter stay sensible


class Plane(NamedTuple):
    """The usable fixes of one plane, and where the platform went after each."""

    axes: int
    points: C128  # (N,)
    steps: F64  # (N,) since the fix before
    fixes: I64  # (N,) before this one, since a restart
    ahead: F64  # (K,) steps
    truth: C128  # (N, K), NaN where unknown

    def errors(self) -> Callable[[F64], C128]:
        """A function from a tuning to its (N, K) forecast errors, 0 where they are unknown."""
        imm, out = view(new_imm(self.axes)), np.empty_like(self.truth)
        unknown = np.isnan(self.truth)

        def errors(tuning: F64) -> C128:
            replay_plane(imm, tuning, self.points, self.steps, self.fixes, self.ahead, out)
            return np.where(unknown, 0, out - self.truth)

        return errors


def tune(plane: Plane) -> F64:
    errors = plane.errors()
    start = min(_starts(), key=lambda tuning: np.log(_typical(errors(tuning))).sum())
    weight = 1 / _typical(errors(start))
    free = _free(plane.axes)

    def tuning_at(shift: F64) -> F64:
        tuning = start.copy()
        tuning[free] *= np.exp(shift.clip(-12, 12))
        for rates in (tuning[:MODES, LEAVE], tuning[BLEND, ADAPT : ADAPT + 1]):
            rates /= np.hypot(1, rates)  # below 1
        return tuning

    def residuals(shift: F64) -> F64:
        scaled = (errors(tuning_at(shift)) * weight).ravel()
        scaled *= (1 + np.abs(scaled) ** 2 / _WILD**2) ** -0.25  # a wild error counts linearly
        return np.concatenate(
            [scaled.view(float) if plane.axes == 2 else scaled.real, shift * _PULL]
        )

    fit = least_squares(
        residuals, np.zeros(free.sum()), x_scale=_STRIDE, max_nfev=ROUNDS, ftol=3e-4
    )
    return tuning_at(fit.x)


def _typical(errors: C128) -> F64:
    """The RMS error at each horizon, with the wildest few clipped."""
    size = np.abs(errors)
    return np.sqrt(np.mean(np.minimum(size, np.quantile(size, 0.995, axis=0)) ** 2, axis=0)) + 1e-9


def _starts() -> list[F64]:
    """Ladders of agility, each also with its last mode turned into one for noisy fixes."""
    starts = []
    for agility in (1e-3, 3e-2, 1.0, 30.0):
        ladder = default_tuning()
        ladder[:MODES, [JERK, JERK + 1, DRIFT]] *= agility
        rough = ladder.copy()
        rough[:3] = ladder[1:4]
        rough[3] = ladder[2]
        rough[3, NOISE : NOISE + 2], rough[3, LEAVE] = 20.0, 0.3
        starts += [ladder, rough]
    return starts


def _free(axes: int) -> np.ndarray:
    free = np.ones(default_tuning().shape, bool)
    free[BLEND] = False
    free[BLEND, [ADAPT, DECAY]] = True
    free[BLEND, TURN] = axes == 2
    free[:MODES, [JERK + 1, NOISE + 1]] = axes == 2
    return free
