"""Where each burst begins and ends, and the exact period, from the samples nearest to the edges.

An edge lies in some gap between samples, with a chance in proportion to the gap's width and to the
likelihood of the cells on either side. A period that is slightly wrong shuffles them, so summing
over the gaps gives the period's likelihood too. Edges that keep to one hop clock pool their cells.
"""

from typing import NamedTuple

import numpy as np

from notchcast.timetables.bursts import Bursts
from notchcast.timetables.samples import Fold, median
from notchcast_kernels.arrays import F64

_CELLS = 6000  # near all the edges together, which sets the cost of a trial
_REACH = 6, 256  # the fewest and most cells on each side of an edge
_TRIALS = np.linspace(-1, 1, 9)
_CLEAR = 5.0  # nats by which a blur must explain the cells better than none


class Edges(NamedTuple):
    """The starts, then the ends, each with a row of the cells around it."""

    places: F64
    offsets: F64  # of the cells' phases from `places`
    ages: F64
    evidence: F64  # log P(cell | it is after the edge) / P(cell | before)
    limits: F64  # (edges, 2) halfway to the neighbouring edges, as offsets

    def located(self, rate: float) -> tuple[F64, F64]:
        """Means and variances, if the phase gains `rate` with age."""
        bounds, chances, _ = self._gaps(rate)
        widths, middles = np.diff(bounds), 0.5 * (bounds[:, 1:] + bounds[:, :-1])
        chances /= chances.sum(axis=1, keepdims=True)
        means = np.vecdot(chances, middles)
        variances = np.vecdot(chances, (middles - means[:, None]) ** 2 + widths**2 / 12)
        return self.places + means, variances

    def _gaps(self, rate: float) -> tuple[F64, F64, float]:
        """Their bounds, the relative chance that the edge is in each, and the log likelihood."""
        offsets = self.offsets + rate * self.ages
        order = np.argsort(offsets, axis=1) + np.arange(len(offsets))[:, None] * offsets.shape[1]
        low, high = self.limits[:, :1], self.limits[:, 1:]
        bounds = np.concatenate((low, offsets.take(order).clip(low, high), high), axis=1)
        logs = np.concatenate((0 * low, -self.evidence.take(order).cumsum(axis=1)), axis=1)
        logs += np.log(bounds[:, 1:] - bounds[:, :-1] + 1e-12 * (high - low))
        tops = logs.max(axis=1, keepdims=True)
        chances = np.exp(np.maximum(logs - tops, -50.0))
        return bounds, chances, float(tops.sum() + np.log(chances.sum(axis=1)).sum())

    @property
    def rate_reach(self) -> float:
        """Beyond this rate, cells cross the limits."""
        return median(np.diff(self.limits)) / float(np.ptp(self.ages))

    def best_rate(self, guess: float, reach: float) -> tuple[float, float]:
        """Its mean and standard deviation, by trials that close in."""
        for _ in range(5):
            rates, step = guess + reach * _TRIALS, reach * (_TRIALS[1] - _TRIALS[0])
            logs = np.array([self._gaps(rate)[2] for rate in rates])
            chances = np.exp(logs - logs.max())
            guess = float(np.average(rates, weights=chances))
            sigma = float(np.average((rates - guess) ** 2, weights=chances) + step**2 / 12) ** 0.5
            if sigma > 0.5 * step:
                break
            reach = step
        return guess, sigma

    def pooled(self, places: F64, members: np.ndarray) -> "Edges":
        """One edge, of the members' cells, were each member at its place plus one shift."""
        shifts = (self.places - places)[members, None]
        offsets = (self.offsets[members] + shifts).ravel()
        limits = np.median(self.limits[members] + shifts, axis=0)
        ages, evidence = self.ages[members].ravel(), self.evidence[members].ravel()
        used = np.flatnonzero(evidence)
        offsets, ages, evidence = (each[None, used] for each in (offsets, ages, evidence))
        return Edges(np.zeros(1), offsets, ages, evidence, limits[None])

    def blur(self, rate: float, means: F64, variances: F64) -> float:
        """The variance of an edge from one cycle to the next, which real emitters have."""
        after = self.offsets + rate * self.ages - (means - self.places)[:, None]
        ratios = np.expm1(self.evidence)
        blurs = np.append(0.0, median(np.diff(self.limits)) * 0.5 ** np.arange(1, 8)) ** 2
        slopes = (0.85 / np.sqrt(variances + blur)[:, None] for blur in blurs)  # tanh for erf
        logs = np.array([np.log1p(ratios * (1 + np.tanh(after * s)) / 2).sum() for s in slopes])
        return float(blurs[logs.argmax()] * (logs.max() > logs[0] + _CLEAR))


def edges_of(fold: Fold, bursts: Bursts, level: float, background: F64) -> Edges:
    channels, starts, ends = bursts[:3]
    places, rows = np.concatenate((starts, ends)), np.tile(channels, 2)
    lengths, gaps = ends - starts, np.roll(starts, -1) - ends
    is_last = np.diff(channels, append=-1) != 0
    is_first = np.roll(is_last, 1)
    gaps[is_last] = starts[is_first] + fold.period - ends[is_last]
    gaps_before = np.roll(gaps, 1)
    gaps_before[is_first] = gaps[is_last]

    sensed = np.count_nonzero(fold.cells) / fold.cells.size
    reach = int(np.clip(_CELLS / (2 * len(places)), *_REACH) / max(sensed, 0.1))
    ranks = fold.rank_at(places)[:, None] + np.arange(-reach, reach)
    offsets = fold.phase_at(ranks) - places[:, None]
    low = np.maximum(-0.5 * np.concatenate((gaps_before, lengths)), offsets[:, 0])
    high = np.minimum(0.5 * np.concatenate((lengths, gaps)), offsets[:, -1])
    limits = np.column_stack((low, high)) + np.array([-1e-9, 1e-9]) * fold.period
    ranks %= len(fold.phases)
    cells, rest = fold.cells[rows[:, None], ranks], background[rows, None]
    evidence = np.where(cells > 0, np.log(level / rest), np.log((1 - level) / (1 - rest)))
    evidence *= (cells != 0) & (offsets >= limits[:, :1]) & (offsets <= limits[:, 1:])
    evidence[len(starts) :] *= -1
    return Edges(places, offsets, fold.ages[ranks], evidence, limits)
