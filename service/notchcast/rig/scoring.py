"""Scores decisions against what then happened, in constant memory."""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike


class Score(NamedTuple):
    """Shares from 0 to 1. One with nothing to count is NaN."""

    pulses: int
    brier: float  # mean (p_busy − busy)² over sub-channels
    wrong: float  # pulses with any sub-channel on the wrong side of 0.5
    collisions: float  # pulses that left any busy sub-channel unnotched
    busy_missed: float  # busy sub-channels left unnotched
    bandwidth_kept: float  # idle sub-channels left unnotched


class Scorer:
    def __init__(self) -> None:
        self._sums: Counter[str] = Counter()

    def add(self, p_busy: ArrayLike, notched: ArrayLike, busy: ArrayLike) -> None:
        """One pulse (M,) or many (pulses, M). A `busy` of -1 is unknown and is not scored."""
        p_busy, notched, busy = np.broadcast_arrays(*np.atleast_2d(p_busy, notched, busy))
        on, off, used = busy == 1, busy == 0, notched == 0
        known = on | off
        self._sums.update(
            pulses=known.any(axis=1).sum(),
            squared_error=np.square(p_busy - on.astype(float))[known].sum(),
            wrong=(known & ((p_busy > 0.5) != on)).any(axis=1).sum(),
            collided=(on & used).any(axis=1).sum(),
            busy=on.sum(),
            busy_used=(on & used).sum(),
            idle=off.sum(),
            idle_used=(off & used).sum(),
        )

    def score(self) -> Score:
        sums = self._sums
        return Score(
            pulses=int(sums["pulses"]),
            brier=_share(sums["squared_error"], sums["busy"] + sums["idle"]),
            wrong=_share(sums["wrong"], sums["pulses"]),
            collisions=_share(sums["collided"], sums["pulses"]),
            busy_missed=_share(sums["busy_used"], sums["busy"]),
            bandwidth_kept=_share(sums["idle_used"], sums["idle"]),
        )


def score(p_busy: ArrayLike, notched: ArrayLike, busy: ArrayLike) -> Score:
    """The score of a whole run that is already in memory."""
    scorer = Scorer()
    scorer.add(p_busy, notched, busy)
    return scorer.score()


def _share(part: float, whole: float) -> float:
    return float(part / whole) if whole else math.nan
