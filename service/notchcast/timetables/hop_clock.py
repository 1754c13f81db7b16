"""Most emitters start their bursts on the ticks of one clock, and end them on ticks too.

Then all the starts are one unknown, and all the ends another, which is soon known very well.
"""

from typing import NamedTuple

import numpy as np

from notchcast.timetables.bursts import Bursts
from notchcast.timetables.samples import Fold
from notchcast_kernels.arrays import F64

_MOST_TICKS = 2**14  # in a period, which bounds a transform
_OFF_CLOCK = 0.1  # the share of edges that may not keep to it, as when another emitter hides them
_CLEAR = 5.0  # nats by which it must explain the edges better than none


class HopClock(NamedTuple):
    tick: float
    shifts: F64  # (2, 1) of the starts and of the ends
    ticks: F64  # the nearest to each start, then to each end
    keeps: np.ndarray  # whether that edge is on it

    def bursts(self, fold: Fold, found: Bursts, background: F64) -> Bursts:
        """Judge each tick as a whole, which takes fewer cells than finding its edges did."""
        start, length = self.shifts[0, 0] % self.tick, np.diff(self.shifts[:, 0])[0] % self.tick
        is_gapless = not 0.05 * self.tick < length < 0.95 * self.tick
        length = self.tick if is_gapless else length
        if not is_gapless and np.median(found.ends - found.starts) > length + 0.5 * self.tick:
            return found
        starts = start + self.tick * np.arange(round(fold.period / self.tick))
        firsts, stops = fold.rank_at(starts), fold.rank_at(starts + length)
        rows = []
        for channel in np.unique(found.channels):
            twice = np.tile(fold.cells[channel], 2)
            sums = (
                np.append(0, np.cumsum(cells, dtype=np.int32)) for cells in (twice > 0, twice != 0)
            )
            hits, cells = (each[stops] - each[firsts] for each in sums)
            rest, used = max(background[channel], 0.01), np.mean(hits > 0.75 * cells) + 1e-9
            logs = hits * np.log(0.97 / rest) + (cells - hits) * np.log(0.03 / (1 - rest))
            on = (logs > -np.log(used)) & (hits > 0.7 * cells)
            begins = np.flatnonzero(on & ~(is_gapless & np.roll(on, 1)))
            runs = np.ones_like(begins)
            if is_gapless:
                offs = np.flatnonzero(np.tile(~on, 2))
                runs = offs[np.searchsorted(offs, begins)] - begins
            totals = (np.append(0, np.tile(each, 2).cumsum()) for each in (hits, cells))
            ends = starts[begins] + (runs - 1) * self.tick + length
            counts = (each[begins + runs] - each[begins] for each in totals)
            rows.append([0 * begins + channel, starts[begins], ends, *counts])
        channels, *rest = np.hstack(rows)
        slotted = Bursts(channels.astype(int), *rest)
        return slotted if slotted.hits.sum() > 0.95 * found.hits.sum() else found


def hop_clock(means: F64, variances: F64, period: float) -> HopClock | None:
    """Of the starts and then the ends, if their ticks divide the period."""
    means, variances = means.reshape(2, -1), variances.reshape(2, -1)
    shortest = 0.7 * np.quantile(means[1] - means[0], 0.25)
    most = int(period / max(shortest, period / _MOST_TICKS)) + 1
    bins = 2 ** int(np.log2(64 * most))
    places = np.rint(means / period * bins).astype(int) % bins
    # A burst over several sub-channels is no coincidence, so each place counts once.
    marks = np.array([np.bincount(row, minlength=bins) > 0 for row in places])
    coherence = np.abs(np.fft.rfft(marks)[:, 1 : most + 1]).sum(axis=0)
    tick = period / (1 + np.argmax(coherence >= 0.999 * coherence.max()))
    turns = np.exp(2j * np.pi * means / tick) / (variances + np.median(variances))
    shifts = np.angle(turns.sum(axis=1, keepdims=True)) * tick / (2 * np.pi)
    ticks = shifts + tick * np.rint((means - shifts) / tick)
    spread = 1.2 * variances + np.median(variances) / means.shape[1]
    odds = tick * np.exp(-0.5 * (means - ticks) ** 2 / spread) / np.sqrt(2 * np.pi * spread)
    evidence = np.log(_OFF_CLOCK + (1 - _OFF_CLOCK) * odds).mean() * marks.sum()
    price = np.log(most) + 2 * np.log(odds.max() + 1)
    keeps = odds > 0.01
    if evidence < price + _CLEAR or keeps.mean(axis=1).min() < 0.5:
        return None
    return HopClock(tick, shifts, ticks.ravel(), keeps.ravel())
