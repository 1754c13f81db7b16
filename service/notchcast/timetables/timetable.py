"""One emitter's bursts within its period: fitting them, checking them, and finding their phase."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from notchcast.timetables.bursts import Bursts, find_bursts
from notchcast.timetables.edges import Edges, edges_of
from notchcast.timetables.hop_clock import HopClock, hop_clock
from notchcast.timetables.samples import Fold, Samples, median
from notchcast_kernels.arrays import F64, I64
from notchcast_kernels.timetables.records import BURST, MOST_BURSTS

_FITTED_CELLS = 2**23  # bounds the time and memory of a fit
_LEVEL_CELLS = 30  # a burst's own level counts once it has more cells than this
_MOST_REPEATS = 64  # a larger multiple of a period is never the first to be found
_SURE_NATS = 12.0  # for a phase that is found again, against all others together and against none


@dataclass(frozen=True, eq=False)
class Timetable:
    period: float
    origin: float
    rate_sigma: float
    pulses: int
    channels: I64
    bursts: np.ndarray  # of BURST
    origin_sigma: float = 0.0
    gate: "Timetable | None" = None  # if any, it is on only within that one's bursts too
    slot: int = -1  # where the engine has it already

    @cached_property
    def width(self) -> float:
        return median(self.bursts["length"])

    @property
    def level(self) -> float:
        return float(np.average(self.bursts["level"], weights=self.bursts["length"]))

    @property
    def edge_sigma(self) -> float:
        return float(np.mean(self.bursts["start_sigma"] + self.bursts["end_sigma"]) / 2)

    def claims(self, samples: Samples, sigmas: float) -> np.ndarray:
        """The cells within its bursts, with each edge moved out by so many standard deviations."""
        fold, bursts = samples.fold(self.period, self.origin), self.bursts
        shared = self.origin_sigma + self.rate_sigma * np.abs(fold.ages).max()
        shared = min(shared, 0.1 * self.width)
        starts = bursts["start"] - sigmas * (bursts["start_sigma"] + shared)
        ends = bursts["start"] + bursts["length"] + sigmas * (bursts["end_sigma"] + shared)
        claimed = fold.in_time_order(fold.covered(self.channels, starts, ends))
        return claimed & self.gate.claims(samples, sigmas) if self.gate else claimed

    def repeats(self) -> int:
        """How many times its pattern seems to repeat within its period."""
        starts, lengths = self.bursts["start"], self.bursts["length"]
        lanes = 3 * self.period * self.channels
        places = np.sort(np.concatenate([lanes + starts + lap * self.period for lap in range(3)]))
        for parts in range(min(int(1.3 * np.bincount(self.channels).max()), _MOST_REPEATS), 1, -1):
            moved = lanes + starts + self.period / parts
            if (
                places[np.searchsorted(places, moved - lengths / 3)] < moved + lengths / 3
            ).mean() > 0.7:
                return parts
        return 1

    def rephased(self, samples: Samples) -> Self | None:
        """At the one phase that explains these samples, if there is one."""
        bins = 2 ** int(np.clip(np.log2(32 * self.period / self.width), 8, 16))
        step, origin, rates = self.period / bins, samples.times[-1], samples.busy_rates()
        places = ((samples.times - origin) % self.period / step + 0.5).astype(int) % bins
        spectrum = np.zeros(bins // 2 + 1, complex)
        for channel in np.unique(self.channels):
            own, on = self.bursts[self.channels == channel], np.zeros(2 * bins)
            bounds = np.column_stack((own["start"], own["start"] + own["length"])) / step
            for first, stop in np.ceil(bounds).astype(int).tolist():
                on[first:stop] = 1.0
            rest = min(rates[channel], 0.5)
            evidence = np.log([1.0, 0.9 / rest, 0.1 / (1 - rest)])[samples.cells[channel]]
            sensed = np.bincount(places, evidence, bins)
            spectrum += np.fft.rfft(on[:bins] + on[bins:]) * np.fft.rfft(sensed).conj()
        logs = np.fft.irfft(spectrum)
        best = int(logs.argmax())
        shifts = ((np.arange(bins) - best + bins // 2) % bins - bins // 2) * step
        chances, near = np.exp(logs - logs[best]), np.abs(shifts) <= self.width
        if logs[best] - np.log(bins) < _SURE_NATS or chances[~near].sum() > np.exp(-_SURE_NATS):
            return None
        shift = np.average(shifts[near], weights=chances[near])
        sigma = np.average((shifts[near] - shift) ** 2 + step**2, weights=chances[near]) ** 0.5
        return replace(self, origin=origin - best * step - shift, origin_sigma=sigma, slot=-1)


def fit(samples: Samples, period: float) -> Timetable | None:
    """`period` must be near enough for the bursts to show."""
    pulses, samples = len(samples), samples.thinned(_FITTED_CELLS)
    origin = float(samples.times.mean())  # where an error in the period moves no edge
    background = rates = samples.busy_rates()
    for attempt in range(4):
        fold = samples.fold(period, origin)
        if not attempt:
            background = _background(fold, find_bursts(fold, rates), rates)
        bursts = find_bursts(fold, background)
        if not 0 < len(bursts.starts) <= MOST_BURSTS:
            return None
        background, level = _background(fold, bursts, rates), _level(bursts)
        edges = edges_of(fold, bursts, level, background)
        rate, rate_sigma = edges.best_rate(0.0, edges.rate_reach)
        period /= 1 + rate
        if abs(rate) < max(0.2 * edges.rate_reach, rate_sigma):
            break
    means, variances = edges.located(rate)
    if clock := hop_clock(means, variances, fold.period):
        if (slotted := clock.bursts(fold, bursts, background)) is not bursts:
            bursts, level = slotted, _level(slotted)
            edges = edges_of(fold, bursts, level, _background(fold, bursts, rates))
            clock = clock._replace(ticks=edges.places, keeps=np.isfinite(edges.places))
        rate, rate_sigma, means, variances = _on_clock(edges, clock, rate, rate_sigma)
    variances += edges.blur(rate, means, variances)
    (starts, ends), period = means.reshape(2, -1) / (1 + rate), fold.period / (1 + rate)
    table = np.zeros(len(starts), BURST)
    table["start"], table["length"] = starts % period, np.maximum(ends - starts, 1e-9 * period)
    table["start_sigma"], table["end_sigma"] = np.sqrt(variances).reshape(2, -1)
    table["level"] = (bursts.hits + _LEVEL_CELLS * level) / (bursts.cells + _LEVEL_CELLS)
    order = np.lexsort((table["start"], bursts.channels))
    return Timetable(period, origin, rate_sigma, pulses, bursts.channels[order], table[order])


def _on_clock(
    edges: Edges, clock: HopClock, rate: float, rate_sigma: float
) -> tuple[float, float, F64, F64]:
    """The rate, its standard deviation, and the edges' means and variances."""
    ticks, keeps = clock.ticks, clock.keeps
    is_end = np.arange(len(ticks)) >= len(ticks) // 2
    groups = [(kind, edges.pooled(ticks, kind)) for kind in (keeps & ~is_end, keeps & is_end)]
    rates, sigmas = np.array([pool.best_rate(rate, 6 * rate_sigma) for _, pool in groups]).T
    rate, rate_sigma = float(np.average(rates, weights=sigmas**-2)), float(sigmas.min())
    means, variances = edges.located(rate)
    for members, pool in groups:
        shift, variances[members] = pool.located(rate)
        means[members] = ticks[members] + shift
    return rate, rate_sigma, means, variances


def _level(bursts: Bursts) -> float:
    return float((bursts.hits.sum() + 0.1) / (bursts.cells.sum() + 0.2))


def _background(fold: Fold, bursts: Bursts, rates: F64) -> F64:
    sensed = np.array([np.count_nonzero(row) for row in fold.cells]) + 1
    hits, cells = (np.bincount(bursts.channels, n, len(rates)) for n in bursts[3:])
    return np.minimum((rates * sensed - hits + 0.1) / (sensed - cells + 1), 0.7)
