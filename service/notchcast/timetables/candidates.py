"""Periods worth trying, from the autocorrelation of the samples over that of their times.

A pattern of many bursts shows as a peak at its period. One that is short, even shorter than the
interval between pulses, shows as a line in the spectrum, of which its period is a multiple.
"""

from itertools import count

import numpy as np

from notchcast.timetables.samples import Samples, median
from notchcast_kernels.arrays import F64

_LEAST_BINS, _MOST_BINS = 2**8, 2**15  # of time: the cost of a search lies in their transforms
_BINS_A_PULSE, _BINS_AN_EVEN_PULSE = 64, 2  # only uneven pulses show periods briefer than their own
_STREAMS = 16  # sub-channels are added into so many, with signs that keep them from cancelling
_QUIET_VARIANCE = 0.01  # a sub-channel that varies less gains no more weight
_CYCLES = 2.5  # fewer cannot be both fitted and checked
_PEAK_SIGMAS = 4.5  # noise reaches about 4 over this many lags
_LINE_RATIO = 6.0  # to the median power nearby, where noise reaches about 4
_PEAK_WIDTHS = 1, 8, 64  # in the finest that the grid and the pulses allow
_LINE_CYCLES = 3  # in the window, of the slowest line
_MOST_LINES = 48  # staggered pulses give each line many aliases nearly as strong
_MULTIPLES = 192  # of a period; with staggered pulses, few of them have any pairs
_MOST_HARMONIC = 64  # a longer list of hops has a clear peak instead
_MOST_PEAKS = 3  # at each width: trying one costs as much as finding them all


def candidates(samples: Samples) -> list[float]:
    lags = _Lags(samples)
    found = lags.from_lines()
    for period in {lags.refined(lag, width) for lag, width in lags.peaks()}:
        found += [period, *lags.fractions(period)]
    periods = np.sort(found)
    alike = np.minimum(0.1 * periods, 0.3 * lags.interval) * periods / lags.bins  # fold the same
    return (lags.step * periods[np.diff(periods, prepend=0.0) > alike]).tolist()


class _Lags:
    """Lags are in bins."""

    def __init__(self, samples: Samples) -> None:
        self.even = samples.is_even
        finest = samples.interval / (_BINS_AN_EVEN_PULSE if self.even else _BINS_A_PULSE)
        self.step = max(finest, samples.span / (_MOST_BINS - 1))
        self.interval = samples.interval / self.step
        places = np.rint((samples.times - samples.times[0]) / self.step).astype(int)
        self.bins = int(places[-1]) + 1
        self.size = 2 * max(1 << int(places[-1]).bit_length(), _LEAST_BINS)
        grids = np.zeros((len(streams := _streams(samples)) + 1, self.size), np.float32)
        for grid, stream in zip(grids, (*streams, None), strict=True):
            grid[: self.bins] = np.bincount(places, stream)
        spectra = np.abs(np.fft.rfft(grids, norm="ortho")) ** 2  # with no norm it works in float64
        self.power = spectra[:-1].sum(axis=0).astype(float)
        both = np.fft.irfft([self.power, spectra[-1]], norm="forward")
        self.raw = both = both[:, : int(self.bins / _CYCLES)]  # the sums of products, and of pairs
        self.pairs = both[1]
        # Over one interval, so that every lag has pairs even if the pulses are even.
        self.smoothing = max(round(self.interval), 1)
        self.smooth = _smoothed(_smoothed(both, self.smoothing), self.smoothing)

    def from_lines(self) -> list[float]:
        """The multiples of the lines' cycles that repeat best. An alias repeats less well."""
        if not (cycles := self._line_cycles()).size:
            return []
        harmonics = (np.arange(1, 2 + _MOST_HARMONIC // rank) for rank in count(1))
        periods = np.concatenate([*map(np.multiply, cycles, harmonics)])
        periods = np.sort(periods[periods < len(self.pairs) - 1])
        heights = _height(self.raw, np.outer(periods, np.arange(1, _MULTIPLES)))
        clear = (periods[heights > share * heights.max(initial=0.0)] for share in (0.85, 0.6))
        return [period for some in clear for period in some[:_MOST_PEAKS].tolist()]

    def _line_cycles(self) -> F64:
        power = self.power
        floor = np.sort(power[1:].reshape(-1, 128))[:, 64].repeat(128)[:-1]
        is_top = (power[1:-1] > power[:-2]) & (power[1:-1] >= power[2:])
        tops = 1 + np.flatnonzero(is_top & (power[1:-1] > _LINE_RATIO * floor))
        # Faster than the pulses, a line may be an alias of something slower than the window.
        is_slow = self.size / tops > 2 * self.interval
        slowest = round(self.size * _LINE_CYCLES / self.bins)
        is_own = not self.even and power[tops] > power[:slowest].max()
        tops = tops[(tops >= slowest) & (is_slow | is_own)]
        tops = tops[np.argsort(-power[tops])[:_MOST_LINES]]
        below, at, above = np.sqrt(power[tops + np.arange(-1, 2)[:, None]])
        return self.size / (tops + 0.5 * (above - below) / (2 * at - below - above))

    def peaks(self) -> list[tuple[float, int]]:
        """Those that stand higher than any at a shorter lag, and their widths."""
        found = []
        for width in _PEAK_WIDTHS:
            near = width * self.smoothing
            products, pairs = _smoothed(self.smooth, near) if width > 1 else self.smooth
            heights = products / (pairs + 0.05 * pairs.mean())
            heights -= _smoothed(heights, 8 * near + 1)
            scores = heights * np.sqrt(np.maximum(pairs, 0.0))
            clear = scores > _PEAK_SIGMAS * 1.48 * median(np.abs(scores))
            clear[: 6 * near] = False  # the peak at no lag
            clear[1:-1] &= (heights[1:-1] >= heights[:-2]) & (heights[1:-1] > heights[2:])
            lags = np.flatnonzero(clear[:-1])
            tops = heights[lags]
            before = np.maximum.accumulate(np.append(0.0, tops))[:-1]
            records = lags[(tops > 1.2 * before) & (tops > 0.35 * tops.max(initial=0.0))]
            for lag in records[-_MOST_PEAKS:]:  # a hop of several packets has lesser peaks beside
                beside = (lags >= lag) & (lags < 1.05 * lag)
                found.append((float(lags[beside][tops[beside].argmax()]), width))
        return found

    def refined(self, lag: float, width: int) -> float:
        """By ever more of its multiples."""
        most, used, reach = int((len(self.pairs) - 1) / lag), 1, width * self.smoothing
        while True:
            trials = lag + np.linspace(-reach, reach, 17) / used
            multiples = np.outer(trials, np.arange(1, used + 1))
            lag = float(trials[_height(self.smooth, multiples).argmax()])
            if used < most:
                used = min(3 * used, most)
            elif reach > self.smoothing:
                reach //= 8
            else:
                return lag

    def fractions(self, lag: float) -> list[float]:
        """The shortest part of a lag that also repeats. Uneven pulses can hide a first peak."""
        multiples = lag * np.arange(1, 9)
        whole = _height(self.smooth, multiples)
        for parts in range(min(12, int(lag / (3 * self.smoothing))), 1, -1):
            between = multiples - lag * np.arange(1, parts)[:, None] / parts
            if _height(self.smooth, between).min() > 0.5 * whole:
                return [lag / parts]
        return []


def _height(sums: F64, lags: np.ndarray) -> F64:
    """The mean product at the lags of each row, as far as they are known."""
    products, pairs = sums
    below = np.minimum(lags, len(pairs) - 2).astype(int)
    known = lags < len(pairs) - 1
    above_share = (lags - below) * known
    total, weight = (
        (values[below] * (known - above_share) + values[below + 1] * above_share).sum(axis=-1)
        for values in (products, pairs)
    )
    return total / (weight + 64)  # a few pairs prove nothing


def _streams(samples: Samples) -> np.ndarray:
    rates, chance = samples.busy_rates(), np.random.default_rng(0)
    channels = chance.permutation(np.flatnonzero(samples.cells.max(axis=1) > 0))
    weights = chance.choice([-1, 1], len(rates)) / np.sqrt(rates * (1 - rates) + _QUIET_VARIANCE)
    centred = (weights * [0 * rates, 1 - rates, -rates]).T.astype(np.float32, order="C")
    streams = np.zeros((min(len(channels), _STREAMS), len(samples)), np.float32)
    for index, channel in enumerate(channels):
        streams[index % _STREAMS] += centred[channel].take(samples.cells[channel])
    return streams


def _smoothed(values: F64, width: int) -> F64:
    """The mean over the odd width nearest to this, along the last axis."""
    half = min(width // 2, values.shape[-1] - 2)
    mirrored = values[..., half + 1 : 0 : -1], values, values[..., -2 : -half - 2 : -1]
    sums = np.concatenate(mirrored, axis=-1).cumsum(axis=-1)
    return (sums[..., 2 * half + 1 :] - sums[..., : -2 * half - 1]) / (2 * half + 1)
