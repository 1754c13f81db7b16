"""Finds the emitters in a log one by one, and takes each out of it before looking for the next."""

from collections.abc import Iterator
from dataclasses import replace
from math import isclose

import numpy as np

from notchcast.timetables.beams import find_beam
from notchcast.timetables.candidates import candidates
from notchcast.timetables.counted import peel_counted
from notchcast.timetables.holdout import CHECKED_CELLS, PROMISING, held_out, proven
from notchcast.timetables.samples import Samples
from notchcast.timetables.timetable import Timetable, fit
from notchcast_kernels.timetables.records import SLOTS

_SAME_PERIOD = 1e-3  # periods that differ by less than this share are taken for one emitter's
_LEAST_SHARE = 0.3  # of what another period explains; less may be where its hops happen to agree
_MOST_FITS = 3  # of promising periods in one window
_SHORTEST_WINDOW = 512  # pulses; its grid shows periods down to a 32nd of their interval
_WINDOW_RATIO = 4  # a period fitted to one window is still near enough for the next
_SHARP = 0.002  # of a burst's width; edges known better than this waste nothing worth saving
_SURE_SIGHTINGS = 12  # in one sub-channel; a beacon sent at random delays lines up for fewer
_RESCAN_PULSES, _RESCAN_CYCLES = 8192, 8  # to show bursts that other emitters hid at first
_REFIT_GROWTH = 1.2  # of the pulses since a fit: just under what makes a search due


def search(
    samples: Samples, known: list[Timetable], timed: bool
) -> tuple[list[Timetable], list[Timetable]]:
    """The emitters that are there now, and the known ones that are away. Explained cells become 0.

    A known one that is due for a new fit only lends its period, so that no early error lasts.
    """
    found, due = [], []
    for old in sorted(known, key=lambda timetable: timetable.period):
        current = _followed(samples, old)
        if current and (
            len(samples) < _REFIT_GROWTH * current.pulses or _is_sharp(samples, current)
        ):
            found.append(_peeled(samples, current))
        else:
            due.append((old, current))

    def take(new: Timetable | None) -> None:
        if new:
            found.append(_peeled(samples, new))
            due[:] = [
                each
                for each in due
                if not isclose(each[0].period, new.period, rel_tol=_SAME_PERIOD)
            ]

    take(find_beam(samples))
    unexplained = np.count_nonzero(samples.cells)
    for window in _windows(samples, _SHORTEST_WINDOW):
        window = window.without_long_pause()
        while len(found) < SLOTS and len(window) >= 16 and window.cells.max() > 0:
            periods = {*candidates(window), *(old.period for old, _ in due if not old.gate)}
            if timed or not peel_counted(samples, periods):
                if not (new := _best_in(window, periods)):
                    break
                take(_grown(samples, new))
    if np.count_nonzero(samples.cells) < unexplained:
        take(find_beam(samples))  # again, since another emitter may have hidden its passes
    for _, current in due:
        if current and _is_unexplained(samples, current):
            found.append(_peeled(samples, current))
    return found, [old for old, current in due if not current and not _was_luck(samples, old)]


def _windows(samples: Samples, pulses: int) -> Iterator[Samples]:
    """The latest pulses, then ever more. They share the cells of `samples`."""
    while 2 * pulses < len(samples):
        yield samples.latest(pulses)
        pulses *= _WINDOW_RATIO
    yield samples


def _best_in(window: Samples, periods: set[float]) -> Timetable | None:
    """The one that explains most with each burst. Multiples and aliases of a period need more."""
    results = {period: held_out(window, period, PROMISING) for period in periods}
    least_hits = _LEAST_SHARE * max((result.hits for result in results.values()), default=0)
    promising = [period for period, result in results.items() if result.hits > least_hits]
    promising.sort(key=lambda period: -results[period].worth)
    found = next(filter(None, (proven(window, period) for period in promising[:_MOST_FITS])), None)
    while found and (parts := found.repeats()) > 1:
        whole, part = (held_out(window, found.period / n, PROMISING) for n in (1, parts))
        if part.worth <= whole.worth or not (shorter := proven(window, found.period / parts)):
            break
        found = shorter
    return found


def _peeled(samples: Samples, timetable: Timetable) -> Timetable:
    samples.cells[timetable.claims(samples, 3.0)] = 0
    return timetable


def _followed(samples: Samples, old: Timetable) -> Timetable | None:
    """As it was, or at a new phase, if it explains the latest pulses."""
    latest = samples.latest(_SHORTEST_WINDOW, 1.2 * old.period)
    if old.slot >= 0 and _holds(latest, old, 0.02):
        return old
    moved = None if old.gate else old.rephased(latest.thinned(CHECKED_CELLS))
    if not moved or not _holds(latest, moved, 0.1):
        return None
    # Another clock runs at another rate, so its fit is soon due again.
    return replace(moved, pulses=min(old.pulses, _RESCAN_PULSES // 2))


def _was_luck(samples: Samples, failed: Timetable) -> bool:
    """One that fails on its first clock, after few sightings, may never have been true."""
    cycles = failed.pulses * samples.interval / failed.period
    sightings = cycles * np.bincount(failed.channels).max()
    return failed.slot >= 0 and not failed.gate and sightings < _SURE_SIGHTINGS


def _is_unexplained(samples: Samples, timetable: Timetable) -> bool:
    latest = samples.latest(_SHORTEST_WINDOW, 1.2 * timetable.period)
    claimed = latest.cells[timetable.claims(latest, -1.0)]
    return np.count_nonzero(claimed) >= 0.1 * claimed.size


def _holds(samples: Samples, timetable: Timetable, slack: float) -> bool:
    claimed = samples.cells[timetable.claims(samples, -1.0)]
    hits, count = np.count_nonzero(claimed > 0), np.count_nonzero(claimed)
    return bool(hits >= (timetable.level - slack) * count - 0.3 * count**0.5)


def _is_sharp(samples: Samples, timetable: Timetable) -> bool:
    enough = timetable.pulses >= max(
        _RESCAN_PULSES, _RESCAN_CYCLES * timetable.period / samples.interval
    )
    drift = 0.1 * timetable.rate_sigma * samples.span  # matters less: only the peeling rests on it
    return enough and max(timetable.edge_sigma, drift) < _SHARP * timetable.width


def _grown(samples: Samples, timetable: Timetable) -> Timetable:
    """Fitted further back, as far as the emitter was there and its clock was steady."""
    while timetable.pulses < len(samples) and not _is_sharp(samples, timetable):
        window = samples.latest(_WINDOW_RATIO * timetable.pulses)
        claimed = window.cells * timetable.claims(window, -1.0)
        scores = (3 * claimed - np.abs(claimed)).sum(axis=0, dtype=np.int32)  # even at 2 in 3
        window = window[int(np.append(0, scores.cumsum()).argmin()) :]
        longer = fit(window, timetable.period) if len(window) > 1.1 * timetable.pulses else None
        if (
            longer is None
            or longer.width < 0.5 * timetable.width
            or longer.level < timetable.level - 0.05
            or (
                longer.edge_sigma > 1.5 * timetable.edge_sigma and timetable.pulses > _RESCAN_PULSES
            )
        ):
            break
        timetable = longer
    return timetable
