"""A period is believed only if bursts found in the first two thirds of a window come true after."""

from typing import NamedTuple

import numpy as np

from notchcast.timetables.bursts import find_bursts
from notchcast.timetables.samples import Samples
from notchcast.timetables.timetable import Timetable, fit

CHECKED_CELLS = 2**21  # bounds the time that a false period costs
PROMISING, _PROVEN = 0.5, 0.75  # shares of the claims that come true, before and after fitting
_LEAST_SURPRISE = 3.0  # nats: one more sighting of a burst that fills a twentieth of the time
# Among other bursts, some come true by luck: there are many to choose from, at many periods.
_LEAST_SURPRISE_AMONG_OTHERS = 15.0
# Regular pulses give every pattern aliases, whose bursts are briefer than half an interval. So
# such bursts count for less, and each must foretell more cells than an alias's does at first.
_BRIEF, _BRIEF_DISCOUNT, _LEAST_BRIEF_WORTH = 0.5, 0.5, 7.0


class Result(NamedTuple):
    hits: float = 0.0  # busy cells foretold
    worth: float = 0.0  # by each burst


def proven(window: Samples, period: float) -> Timetable | None:
    timetable = fit(window, period)
    return timetable if timetable and held_out(window, timetable.period, _PROVEN).hits else None


def held_out(window: Samples, period: float, share: float) -> Result:
    """Nothing, unless `share` of the claims come true, and the cells beside them are not busy."""
    interval, window = window.interval, window.thinned(CHECKED_CELLS)
    cut = int(np.searchsorted(window.times, window.times[-1] - window.span / 3))
    if window.span < 2.5 * period or not 0 < cut < len(window):
        return Result()
    rates, origin = window.busy_rates(), window.times[cut]
    channels, starts, ends, *_ = find_bursts(window[:cut].fold(period, origin), rates.clip(max=0.7))
    if not channels.size:
        return Result()
    late, lengths = window[cut:].fold(period, origin), ends - starts

    def widened(by: float) -> np.ndarray:
        return late.covered(channels, starts - by * lengths, ends + by * lengths)

    inside = late.cells * widened(-0.15)  # clear of the edges, which are not known well yet
    hits = (inside > 0).sum(axis=1)
    purity = hits.sum() / max(np.count_nonzero(inside), 1)
    if purity < share:
        return Result()

    beside = late.cells * (widened(0.45) & ~widened(0.2))
    by_chance = np.count_nonzero(beside, axis=1) @ rates
    spill = np.count_nonzero(beside > 0) - by_chance
    if spill > 2 * (1 - share) * (np.count_nonzero(beside) - by_chance) + 1:
        return Result()

    # The cells of one burst, in one cycle, are a single piece of evidence.
    due = window.span / (3 * period) * np.bincount(channels, minlength=len(rates))
    onsets = (np.diff(window[cut - 1 :].cells) > 0).sum(axis=1)
    sightings = np.min([hits, due, onsets], axis=0)
    surprise = sightings @ np.log(purity / window[cut:].busy_rates())
    busy, claimed = window[cut:].cells > 0, late.in_time_order(widened(0.45))
    others = (busy[:, 1:] & busy[:, :-1] & ~claimed[:, 1:])[hits > 0].sum()  # no misreadings
    breadth = hits.sum() / (inside > 0).any(axis=0).sum()  # sub-channels that tell one story
    among_others = others > hits.sum() / 2
    if surprise < (_LEAST_SURPRISE_AMONG_OTHERS * breadth if among_others else _LEAST_SURPRISE):
        return Result()

    worth = hits.sum() * purity / len(starts)
    if np.median(lengths) > _BRIEF * interval:
        return Result(hits.sum(), worth)
    return Result(hits.sum(), _BRIEF_DISCOUNT * worth) if worth > _LEAST_BRIEF_WORTH else Result()
