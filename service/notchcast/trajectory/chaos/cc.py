"""The C-C method (Kim, Eykholt and Salas, 1999): a delay and a window from correlation sums."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from notchcast.trajectory.chaos.series import standardise
from notchcast_kernels.arrays import F64
from notchcast_kernels.chaos.correlation import dependence

MAX_DELAY = 200
_SAMPLES = 8000  # the cost is quadratic, and the curves have settled by here
_SHORTEST_SUBSERIES = 20


@dataclass(frozen=True)
class CcCurves:
    """Summaries of S(m, r, t) = C(m, r, t) − C(1, r, t)^m. Element 0 belongs to t = 1."""

    mean: F64  # S̄, over m = 2…5 and r = σ/2…2σ
    spread: F64  # ΔS, the mean over m of the range over r

    @property
    def combined(self) -> F64:
        """S_cor = ΔS + |S̄|"""
        return self.spread + np.abs(self.mean)

    @property
    def delay(self) -> int:
        """The first local minimum of ΔS."""
        falls = np.diff(self.spread) < 0
        fell, rises_next = np.append(False, falls), np.append(~falls, True)
        return int(np.argmax(fell & rises_next)) + 1

    @property
    def window(self) -> int:
        """The global minimum of S_cor."""
        return int(np.argmin(self.combined)) + 1

    @property
    def dimension(self) -> int:
        return max(2, round(self.window / self.delay) + 1)


def cc_method(series: ArrayLike) -> CcCurves:
    x = standardise(series)[:_SAMPLES]
    delays = range(1, min(MAX_DELAY, x.size // _SHORTEST_SUBSERIES) + 1)
    statistic = np.array([dependence(x, delay, 0.5) for delay in delays])
    return CcCurves(statistic.mean(axis=(1, 2)), np.ptp(statistic, axis=2).mean(axis=1))
