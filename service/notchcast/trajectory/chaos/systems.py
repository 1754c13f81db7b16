"""Series whose answer is known, to check the analysis against. A seed picks the start or noise."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.integrate import odeint
from scipy.signal import butter, lfilter, sawtooth

from notchcast_kernels.arrays import F64

Maker = Callable[[int, Generator], F64]
_SETTLING = 2000  # samples dropped while an orbit falls onto its attractor


class System(NamedTuple):
    make: Maker
    lyapunov: float | None = None  # per sample, if chaotic

    def draw(self, samples: int, seed: int) -> F64:
        return self.make(samples, np.random.default_rng(seed))


def _orbit(rule: Callable[[float, float], float]) -> Maker:
    """x(n+1) = rule(x(n), x(n−1))"""

    def make(samples: int, random: Generator) -> F64:
        x = random.uniform(0.1, 0.4, 2).tolist()
        for _ in range(_SETTLING + samples):
            x.append(rule(x[-1], x[-2]))
        return np.array(x[-samples:])

    return make


def _logistic(rate: float) -> Maker:
    return _orbit(lambda x, _: rate * x * (1 - x))


def _flow(rates: Callable[..., Sequence[float]], step: float) -> Maker:
    def make(samples: int, random: Generator) -> F64:
        times = step * np.arange(_SETTLING + samples)
        return odeint(lambda state, _: rates(*state), random.uniform(1, 9, 3), times)[-samples:, 0]

    return make


def _lorenz(step: float) -> Maker:
    return _flow(lambda x, y, z: (10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z), step)


def _rossler(c: float, step: float) -> Maker:
    return _flow(lambda x, y, z: (-y - z, x + 0.2 * y, 0.2 + z * (x - c)), step)


def _mackey_glass(samples: int, random: Generator) -> F64:
    """x' = 0.2·x(t−17) / (1 + x(t−17)¹⁰) − 0.1·x, by the trapezium rule, every 2 time units."""
    step, lag, every = 0.1, 170, 20
    x = np.full(lag + 1, random.uniform(0.5, 1.3))
    blocks = []
    for _ in range((_SETTLING + samples) * every // lag + 1):
        drive = 0.2 * x / (1 + x**10)
        keep, gain = (2 - 0.1 * step) / (2 + 0.1 * step), step / (2 + 0.1 * step)
        ahead, _ = lfilter([gain], [1, -keep], drive[1:] + drive[:-1], zi=[keep * x[-1]])
        x = np.append(x[-1], ahead)
        blocks.append(ahead)
    return np.concatenate(blocks)[::every][-samples:]


def _periodic(shape: Callable[[F64], F64]) -> Maker:
    """A function of a phase whose period is 15 to 80 samples."""
    return lambda samples, random: shape(2 * np.pi * np.arange(samples) / random.uniform(15, 80))


def _filtered(numerator: Sequence[float], denominator: Sequence[float]) -> Maker:
    return lambda samples, random: lfilter(numerator, denominator, random.normal(size=samples))


def _noisy(clean: Maker, share: float) -> Maker:
    def make(samples: int, random: Generator) -> F64:
        x = clean(samples, random)
        return x + random.normal(0, share * x.std(), samples)

    return make


def _wandering_sine(samples: int, random: Generator) -> F64:
    return np.sin(random.normal(0.2, 0.03, samples).cumsum())


_HENON = _orbit(lambda x, before: 1 - 1.4 * x * x + 0.3 * before)

SYSTEMS = {
    "logistic map": System(_logistic(4.0), 0.693),
    "logistic map, r = 3.7": System(_logistic(3.7), 0.354),
    "tent map, slope 1.9": System(_orbit(lambda x, _: 1.9 * min(x, 1 - x)), 0.642),
    "Hénon map": System(_HENON, 0.419),
    "Hénon map, 5% noise": System(_noisy(_HENON, 0.05), 0.419),
    "Lorenz, dt 0.01": System(_lorenz(0.01), 0.906 * 0.01),
    "Lorenz, dt 0.02": System(_lorenz(0.02), 0.906 * 0.02),
    "Lorenz, dt 0.05": System(_lorenz(0.05), 0.906 * 0.05),
    "Rössler, dt 0.25": System(_rossler(5.7, 0.25), 0.0714 * 0.25),
    "Mackey–Glass, dt 2": System(_mackey_glass, 0.0050 * 2),
    "white noise": System(_filtered([1], [1])),
    "random walk": System(_filtered([1], [1, -1])),
    "AR(1) noise": System(_filtered([1], [1, -0.95])),
    "AR(2) noise": System(_filtered([1], [1, -1.9, 0.98])),
    "low-pass noise": System(_filtered(*butter(6, 0.05))),
    "sine": System(_periodic(np.sin)),
    "sine, 20% noise": System(_noisy(_periodic(np.sin), 0.2)),
    "sine, wandering phase": System(_wandering_sine),
    "sawtooth": System(_periodic(sawtooth)),
    "chirp": System(_periodic(lambda phase: np.sin(phase + phase**2 / phase[-1]))),
    "quasi-periodic": System(_periodic(lambda phase: np.sin(phase) + np.sin(2**0.5 * phase))),
    "logistic map, period 4": System(_logistic(3.5)),
    "logistic map, period 3, 2% noise": System(_noisy(_logistic(3.83), 0.02)),
    "Rössler, period 2": System(_rossler(3.5, 0.25)),
}
