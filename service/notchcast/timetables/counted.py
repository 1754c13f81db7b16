"""Without times, an emitter whose period is a short, whole number of pulses needs no timetable.

The experts that count pulses predict it. It only has to be taken out of the search's way, and a
tally by phase does that in a small part of the time that a fit takes.
"""

from collections.abc import Iterable

import numpy as np

from notchcast.timetables.samples import Samples
from notchcast.timetables.timetable import Timetable

_LONGEST_PULSES = 1280  # as far as the expert on cycles reaches
_NEAR = 0.1  # pulses, from a period that was suggested to the whole one
_STEADY = 0.85  # the share of cycles in which a burst's cell is busy, through misreadings
_LUCK = 1e-3  # the chance that other traffic fills a cell in every cycle
_BLOCK_PULSES = 2**14  # each is judged alone, so that a rare slip costs no more than one
_BLUR = 0.1  # pulses; edges that move further within a block belong to a period that is not whole


def is_counted(t: Timetable) -> bool:
    near = abs(t.period - round(t.period)) < 5 * t.rate_sigma * t.period + 1e-3
    return near and t.period < _LONGEST_PULSES and not t.gate


def peel_counted(samples: Samples, periods: Iterable[float]) -> bool:
    """Take out whatever keeps to one of these periods. Returns whether any did."""
    near = {round(p) for p in periods if abs(p - round(p)) < _NEAR and 1.5 < p < _LONGEST_PULSES}
    size = len(samples) // max(len(samples) // _BLOCK_PULSES, 1) + 1
    blocks = [samples[first : first + size] for first in range(0, len(samples), size)]
    return sum(_peel(block, period) for period in sorted(near) for block in blocks) > 0


def _peel(samples: Samples, period: int) -> bool:
    phases, shape = samples.times.astype(int) % period, (len(samples.cells), period)
    not_idle = np.flatnonzero(samples.cells >= 0)
    channels, pulses = np.divmod(not_idle, len(samples))
    places, is_busy = channels * period + phases[pulses], samples.cells[channels, pulses] > 0
    hits, unknown = (
        np.bincount(places[some], minlength=shape[0] * period).reshape(shape)
        for some in (is_busy, ~is_busy)
    )
    sensed = np.bincount(phases, minlength=period) - unknown

    def busy_rates(where: np.ndarray | bool) -> np.ndarray:
        return (hits.sum(axis=1, where=where) / (sensed.sum(axis=1, where=where) + 1e-9))[:, None]

    on = (hits > _STEADY * sensed) & (busy_rates(True) ** hits < _LUCK)
    beside = (np.roll(on, 1, axis=1) | np.roll(on, -1, axis=1)) & ~on
    spill = (hits - sensed * busy_rates(~on))[beside].sum()
    if spill >= 0.5 * _BLUR * sensed[beside].sum():
        return False
    samples.cells[on.take(phases, axis=1)] = 0
    return True
