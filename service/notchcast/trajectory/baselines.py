"""What a forecaster must beat: constant velocity, and tuned textbook Kalman and IMM filters.

Each takes a track, the number of its first samples to tune on, and horizons in steps. It returns
(N, horizons, 3): the forecasts made at every sample, from that sample and earlier ones alone.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import expm
from scipy.optimize import least_squares

from notchcast.trajectory.evaluation import straight_on
from notchcast.trajectory.track import Track
from notchcast_kernels.arrays import F64, I64
from notchcast_kernels.positions.platform import GAP_STEPS
from notchcast_kernels.positions.textbook import SIZE, run_textbook

KALMAN_FILTERS = (("cruise",), ("manoeuvre",))
IMM_FILTERS = (("cruise", "manoeuvre"), ("cruise", "manoeuvre", "left", "right"))
TUNING_SAMPLES = 4000  # the latest ones, which bounds the time


class Settings(NamedTuple):
    """Variances in m², with time in steps. Pairs are horizontal, then vertical."""

    noise: float
    noise_up: float
    cruise: float  # white acceleration, in straight flight
    cruise_up: float
    jerk: float  # white jerk, in a manoeuvre
    jerk_up: float
    decay: float  # of a manoeuvre's acceleration (Singer's model)
    decay_up: float
    turning: float  # white acceleration, in a turn
    turn_rate: float
    switch_odds: float


class Textbook(NamedTuple):
    modes: tuple[str, ...]
    settings: Settings
    step_s: float

    @property
    def noise(self) -> F64:
        return np.array([self.settings.noise, self.settings.noise, self.settings.noise_up])

    @property
    def start(self) -> F64:
        return np.concatenate([self.noise, 1e6 * self.noise, self.noise])

    @property
    def switch(self) -> F64:
        odds = np.where(np.eye(len(self.modes)), 1.0, self.settings.switch_odds)
        return odds / odds.sum(axis=1, keepdims=True)

    def intervals(self, track: Track) -> tuple[F64, I64]:
        """The distinct intervals in steps, and which leads to each sample; -1 for a fresh start."""
        steps = np.diff(track.time_s, prepend=-np.inf) / self.step_s
        fresh = steps > GAP_STEPS
        distinct, kinds = np.unique(np.where(fresh, 1, steps).round(2), return_inverse=True)
        return distinct, np.where(fresh, -1, kinds)

    def matrices(self, steps: F64) -> tuple[F64, F64]:
        """F and Q, each (intervals, modes, 9, 9)."""
        pairs = [_matrices(mode, self.settings, steps) for mode in self.modes]
        transitions, process_noises = (np.stack(part, axis=1) for part in zip(*pairs, strict=True))
        return transitions, process_noises

    def extrapolate(self, states: F64, chances: F64, horizons: Sequence[int]) -> F64:
        transitions = self.matrices(np.array(horizons, float))[0][:, :, :3]
        return np.tensordot(states * chances[..., None], transitions, axes=([1, 2], [1, 3]))

    def forecast(self, track: Track, horizons: Sequence[int]) -> F64:
        steps, kinds = self.intervals(track)
        positions = np.ascontiguousarray(track.position_m)
        states, chances = run_textbook(
            positions, kinds, *self.matrices(steps), self.noise, self.switch, self.start
        )
        return self.extrapolate(states, chances, horizons)


def constant_velocity(track: Track, trained: int, horizons: Sequence[int]) -> F64:
    return straight_on(track, np.array(horizons) * track[:trained].step_s)


def kalman(track: Track, trained: int, horizons: Sequence[int]) -> F64:
    """The better of a constant-velocity and a Singer filter."""
    return _best(KALMAN_FILTERS, track[:trained], horizons).forecast(track, horizons)


def imm(track: Track, trained: int, horizons: Sequence[int]) -> F64:
    """The better of an IMM of those two, and one with left and right turns as well."""
    return _best(IMM_FILTERS, track[:trained], horizons).forecast(track, horizons)


def tune_textbook(
    modes: tuple[str, ...], track: Track, horizons: Sequence[int]
) -> tuple[float, Textbook]:
    """The filter with the least geometric mean of RMSE over the horizons, and that mean."""
    step_s = track.step_s
    truth = track.at(track.time_s[:, None] + np.array(horizons) * step_s, step_s)
    truth[:5] = np.nan  # no filter has settled yet
    known = np.isfinite(truth[..., 0])

    def errors(logs: F64) -> F64:
        candidate = Textbook(modes, Settings(*np.exp(logs)), step_s)
        return np.where(known[..., None], candidate.forecast(track, horizons) - truth, 0.0)

    def rmse(logs: F64) -> F64:
        return np.sqrt((errors(logs) ** 2).sum(axis=(0, 2)) / known.sum(axis=0).clip(1)) + 1e-12

    start = min(_starts(track), key=lambda logs: np.log(rmse(logs)).mean())
    weight = 1 / rmse(start)[:, None]
    fit = least_squares(
        lambda shift: np.append(errors(start + shift.clip(-14, 14)) * weight, 0.05 * shift),
        np.zeros(len(start)),
        max_nfev=20,
        ftol=3e-4,
    )
    logs = start + fit.x.clip(-14, 14)
    return float(np.exp(np.log(rmse(logs)).mean())), Textbook(
        modes, Settings(*np.exp(logs)), step_s
    )


def _best(filters: Sequence[tuple[str, ...]], track: Track, horizons: Sequence[int]) -> Textbook:
    tuned = [tune_textbook(modes, track[-TUNING_SAMPLES:], horizons) for modes in filters]
    return min(tuned, key=lambda pair: pair[0])[1]


def _starts(track: Track) -> list[F64]:
    """Logs of settings, sized by the track's third differences, which are mostly noise."""
    roughness = np.mean(np.diff(track.position_m, 3, axis=0) ** 2, axis=0) / 20 + 1e-12  # 1+9+9+1
    r = np.array([roughness[:2].mean(), roughness[2]])
    return [
        np.log([*r * trust, *r * agility / 10, *r * agility, 0.1, 0.1, r[0] * agility, turn, 0.03])
        for agility, trust in ((1e-4, 1), (1e-3, 1), (1e-2, 1), (0.1, 1), (1, 0.5), (10, 0.01))
        for turn in (0.05, 0.25)
    ]


def _matrices(mode: str, settings: Settings, steps: F64) -> tuple[F64, F64]:
    """F = exp(A·t), and Q for white noise on the highest derivative in use."""
    t = steps[:, None, None]
    rates = np.eye(SIZE, k=3)
    if mode == "manoeuvre":
        rates[6:, 6:] = -np.diag([settings.decay, settings.decay, settings.decay_up])
        powers, level, up = np.array([2, 1, 0]), settings.jerk, settings.jerk_up
        used = np.array([0.5, 1.0, 1.0])
    else:
        rates[3:6, 6:] = 0.0
        turn = {"cruise": 0.0, "left": settings.turn_rate, "right": -settings.turn_rate}[mode]
        rates[3, 4], rates[4, 3] = -turn, turn
        level = settings.cruise if mode == "cruise" else settings.turning
        powers, up, used = np.array([1, 0, 0]), settings.cruise_up, np.array([1.0, 1.0, 0.0])
    orders = powers[:, None] + powers + 1
    process_noise = np.kron(np.outer(used, used) * t**orders / orders, np.diag([level, level, up]))
    transition = expm(rates * t)
    if mode != "manoeuvre":
        transition[:, 6:] = 0.0
    return transition, process_noise
