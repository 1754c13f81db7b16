"""The small-data Lyapunov exponent (Rosenstein, Collins and De Luca, 1993)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from notchcast.errors import InputError
from notchcast.trajectory.chaos.embedding import Embedding, evenly
from notchcast.trajectory.chaos.series import exclusion, mean_period, standardise
from notchcast_kernels.arrays import F64
from notchcast_kernels.chaos.neighbours import mean_log_distance, nearest

MIN_RISE = 0.6  # a curve that climbs less than this has no straight portion
_PAIRS = 4000
_PERIODS_FOLLOWED = 50


@dataclass(frozen=True)
class Divergence:
    curve: F64  # y(k): the mean log distance of neighbours k samples later, in standard deviations
    delay: int
    settled: int  # the first k whose vectors hold none of the samples that paired them

    @property
    def rise(self) -> float:
        """How far y climbs after `settled` and stays. Quasi-periodic neighbours meet again."""
        later = self.curve[self.settled :]
        return float(later[self._reaches(0.8, self.settled) - self.settled :].min() - later[0])

    @property
    def slowing(self) -> float:
        """The time to 70% of the climb over that to 35%: 2 for a line, far more for diffusion."""
        early, late = (self._reaches(share, self.settled) - self.settled for share in (0.35, 0.7))
        return late / max(early, 1)

    @property
    def window(self) -> tuple[int, int]:
        """The first and last k of the straight portion: from 20% to 65% of the climb.

        Before it, pairs are still turning toward the unstable direction. After it, the farthest
        have reached the attractor's size.
        """
        if self.rise < MIN_RISE:
            return self.settled, self.curve.size - 1
        start = min(self.delay, self.settled)
        first = max(self._reaches(0.2, start), min(2 * self.delay, self.settled))
        first = min(first, self.curve.size - 3)
        return first, max(self._reaches(0.65, start), first + 2)

    @property
    def exponent(self) -> float:
        """The least-squares slope of y in the window, per sample."""
        steps = np.arange(self.window[0], self.window[1] + 1)
        return float(np.polyfit(steps, self.curve[steps], 1)[0])

    def _reaches(self, share: float, start: int) -> int:
        climb = self.curve[start:] - self.curve[start]
        return start + int(np.argmax(climb >= share * climb.max()))


def small_data_exponent(series: ArrayLike, embedding: Embedding) -> Divergence:
    """Pair each vector with its nearest neighbour from another orbit, and follow the pairs."""
    x = standardise(series)
    if min(embedding) < 1 or 2 * embedding.span > x.size:
        raise InputError(f"{x.size} samples cannot be followed in {embedding}")
    steps = int(min(x.size / 5, _PERIODS_FOLLOWED * mean_period(x)))
    vectors = x.size - embedding.span - steps
    references = evenly(vectors, _PAIRS)
    neighbours = nearest(x, *embedding, vectors, references, exclusion(x))
    curve = mean_log_distance(x, *embedding, references, neighbours, steps)
    return Divergence(curve, embedding.delay, min(embedding.span + 1, steps // 2))
