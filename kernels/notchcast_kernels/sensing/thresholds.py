"""How far above the noise level a sub-channel's mean power must be to count as busy.

Under noise alone, x = mean power / noise level is Gamma distributed, with mean 1 and variance 1/k,
where k counts the independent samples in the mean. A rule is tabulated once over σ = 1/√k, in which
it is nearly a straight line, so any number of bins and averages costs one interpolation.
"""

import math

import numpy as np
from scipy import special

from notchcast_kernels.arrays import F64
from notchcast_kernels.jit import kernel

_STEPS = 512  # the first is at k = 512², past which the threshold is all but 1
_SAMPLES = np.linspace(0, 1, _STEPS + 1)[1:] ** -2
_INTERFERENCE_RANGE = math.log(1e6)  # the 60 dB of `posterior`


def neyman_pearson_table(false_alarm_rate: float) -> F64:
    """The x at which Q(k, k·x) is the false-alarm rate; Q is the upper incomplete gamma."""
    return np.append(1, special.gammainccinv(_SAMPLES, false_alarm_rate) / _SAMPLES)


def posterior(x: F64, samples: F64, prior_busy: float) -> F64:
    """P(busy | x), when interference lifts the level by anything from 0 to 60 dB, evenly in dB.

    Over ln x, the density is (kx)ᵏ·exp(−kx) / Γ(k) when idle and (1 − Q(k, kx)) / ln 10⁶ when busy.
    """
    energy = samples * x
    idle = np.exp(special.xlogy(samples, energy) - energy - special.gammaln(samples))
    busy = special.gammainc(samples, energy) / _INTERFERENCE_RANGE
    return prior_busy * busy / (prior_busy * busy + (1 - prior_busy) * idle)


def posterior_table(prior_busy: float) -> F64:
    """The x at which the posterior passes one half, by bisection."""
    low, high = np.ones(_STEPS), np.full(_STEPS, 100.0)
    for _ in range(40):
        middle = (low + high) / 2
        busy = posterior(middle, _SAMPLES, prior_busy) > 0.5
        low, high = np.where(busy, low, middle), np.where(busy, middle, high)
    return np.append(1, high)


@kernel
def threshold(table: F64, variance: float) -> float:
    place = min(math.sqrt(variance), 1.0) * _STEPS
    below = min(int(place), _STEPS - 1)
    return table[below] + (place - below) * (table[below + 1] - table[below])
