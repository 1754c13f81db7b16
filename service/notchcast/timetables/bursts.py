"""Finds the stretches of phase in which a sub-channel is busy in every cycle.

A busy cell scores 1 and an idle one −3. The best division into bursts and gaps, each at a price,
comes from merging every weak run into its two stronger neighbours until none is left.
"""

from typing import NamedTuple

import numpy as np

from notchcast.timetables.samples import Fold
from notchcast_kernels.arrays import F64, I64

_IDLE_SCORE = 3  # so a burst is over three quarters busy, which other traffic seldom is
_LEAST_GAP = 2 * _IDLE_SCORE + 1  # two misreadings in a row do not split a burst
_FALSE_BURSTS = 0.05  # in a sub-channel, from independent cells at its background rate
_SPLINTER = 1.2  # times the root of a typical burst's cells: more than a blurred edge breaks into


class Bursts(NamedTuple):
    """Sorted by sub-channel, then by start. Edges lie midway between two samples."""

    channels: I64
    starts: F64
    ends: F64  # may lie in the next period
    hits: F64  # busy cells
    cells: F64


def find_bursts(fold: Fold, background: F64) -> Bursts:
    """`background` is each sub-channel's rate of being busy outside them."""
    count, flat = fold.cells.shape[1], fold.cells.ravel()
    changes = np.append(True, flat[1:] != flat[:-1])
    changes[::count] = True
    firsts = np.flatnonzero(changes)
    sizes = np.diff(firsts, append=flat.size)
    sensed = flat[firsts] != 0
    firsts, sizes = firsts[sensed], sizes[sensed]
    busy, channels = flat[firsts] > 0, firsts // count
    least = np.maximum(np.log(_FALSE_BURSTS / count) / np.log(background), 2.0)
    ranks = firsts - channels * count
    runs = np.array([channels, ranks, ranks + sizes, sizes * busy, sizes * ~busy])
    runs = _joined(runs, ~busy)
    if runs.size:
        runs = _merged(_from_longest_gap(runs, count), least)
    if (sizes := np.sort(runs[3, _scores(runs) >= least[runs[0]]])).size:
        typical = sizes[np.searchsorted(sizes.cumsum(), sizes.sum() / 2)]
        least = np.maximum(least, _SPLINTER * typical**0.5)
        runs = _merged(runs, least)
    runs = runs[:, _scores(runs) >= least[runs[0]]]
    runs[1:3] -= runs[1] // count * count
    channels, firsts, stops, hits, misses = runs[:, np.lexsort(runs[1::-1])]
    starts, ends = (0.5 * (fold.phase_at(r - 1) + fold.phase_at(r)) for r in (firsts, stops))
    return Bursts(channels, starts, ends, 1.0 * hits, 1.0 * (hits + misses))


# A table of runs has these rows: sub-channel, first rank, rank after the last, busy and idle cells.


def _scores(runs: I64) -> I64:
    return runs[3] - _IDLE_SCORE * runs[4]


def _joined(runs: I64, is_gap: np.ndarray) -> I64:
    """Neighbours of one kind become one run."""
    if not runs.size:
        return runs
    firsts = np.flatnonzero(np.diff(2 * runs[0] + is_gap, prepend=-1))
    lasts = np.append(firsts[1:], runs.shape[1]) - 1
    counts = np.add.reduceat(runs[3:], firsts, axis=1)
    return np.vstack((runs[:2, firsts], runs[2, lasts], counts))


def _from_longest_gap(runs: I64, count: int) -> I64:
    """Cut each sub-channel's circle where no burst can be. One that is never idle has no bursts."""
    pieces = []
    for own in np.split(runs, np.flatnonzero(np.diff(runs[0])) + 1, axis=1):
        cut = int(own[4].argmax())
        if own[4, cut] * _IDLE_SCORE >= _LEAST_GAP:
            lap = own[:, : cut + 1].copy()
            lap[1:3] += count
            own[4, cut] = lap[4, cut] = count  # so that it is never merged away
            pieces += [own[:, cut:], lap]
    runs = np.hstack([runs[:, :0], *pieces])
    return _joined(runs, runs[4] > 0)


def _merged(runs: I64, least: F64) -> I64:
    while runs.size:
        scores = _scores(runs)
        is_gap, strengths = scores < 0, np.abs(scores)
        prices = np.maximum(least[runs[0]], _LEAST_GAP * is_gap)
        keys = 2 * strengths + is_gap  # of two that tie, the burst goes
        weak = strengths < prices
        weak[1:] &= keys[1:] < keys[:-1]
        weak[:-1] &= keys[:-1] < keys[1:]
        if not weak.any():
            break
        runs = _joined(runs, is_gap ^ weak)
    return runs
