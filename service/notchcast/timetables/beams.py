"""A pulsed radar whose beam passes by. Its pulses and its antenna each have a period of their own.

The passes show as blocks of pulses with many busy cells. Within them the pulses repeat, and on
those pulses alone the passes do.
"""

from dataclasses import replace

import numpy as np

from notchcast.timetables.holdout import proven
from notchcast.timetables.samples import Samples
from notchcast.timetables.timetable import Timetable, fit
from notchcast_kernels.arrays import F64

_BLOCK_PULSES, _BLOCKS = 64, 4  # busy cells are counted over so many blocks at a time
_PASS_NATS = 11.0  # misreadings reach this in about one count of a million
_MOST_PASSES, _MOST_HITS = 6, 100  # of each, which bound the periodogram
_MOST_TRIALS = 2**15
_HARMONICS = 4
_BINS = 2**14  # of a pass, for its spectrum
_ALIASES = 5  # one pulse more or less in each scan folds nearly the same


def find_beam(samples: Samples) -> Timetable | None:
    """The timetable of its passes, with that of its pulses as the gate."""
    for row in samples.cells:
        if (passes := _passes(row)) and (found := _from_passes(samples, row, passes)):
            return found
    return None


def _passes(row: np.ndarray) -> list[slice]:
    """The middle of each of the latest, if they are brief and evenly spaced."""
    blocks = row[: len(row) // _BLOCK_PULSES * _BLOCK_PULSES].reshape(-1, _BLOCK_PULSES)
    if len(blocks) < 8 * _BLOCKS:
        return []
    counts = np.convolve((blocks > 0).sum(axis=1), np.ones(_BLOCKS), "same")
    usual = counts[counts <= np.sort(counts)[3 * (len(counts) - 1) // 4]].mean() * 1.2 + 0.2
    excess = np.maximum(counts, usual)
    hot = np.flatnonzero(excess * np.log(excess / usual) - excess + usual > _PASS_NATS)
    groups = np.split(hot, np.flatnonzero(np.diff(hot) > _BLOCKS) + 1)[-_MOST_PASSES:]
    if len(groups) < 3:
        return []
    passes = []
    for group in groups:
        first = max(group[0] - 1, 0) * _BLOCK_PULSES
        busy = first + np.flatnonzero(row[first : (group[-1] + 1) * _BLOCK_PULSES] > 0)
        if not busy.size:
            return []
        passes.append(slice(busy[len(busy) // 8], busy[-1 - len(busy) // 8] + 1))
    return passes[:-1] if groups[-1][-1] == len(counts) - 1 and len(passes) > 3 else passes


def _from_passes(samples: Samples, row: np.ndarray, passes: list[slice]) -> Timetable | None:
    hits = [samples.times[each][row[each] > 0] for each in passes]
    turns = np.diff([times.mean() for times in hits])
    turns = turns[len(turns) > 2 :]  # the log may begin within the first
    longest = max((samples[each] for each in passes), key=len)
    if len(longest) < 32 or np.ptp(turns) > 1.5 * longest.span:
        return None
    period = _pulse_interval([(samples.times[each], row[each]) for each in passes], longest.span)
    hits = [times[:: -(-len(times) // _MOST_HITS)] for times in hits]
    pulses = np.r_[tuple(passes)]
    within = Samples(samples.times[pulses], samples.cells[:, pulses])
    trials = min(int(10 * _HARMONICS * within.span / longest.span), _MOST_TRIALS)
    rates = 1 / period + np.linspace(-0.25, 0.25, trials) / longest.span
    power = _power(np.concatenate(hits), rates)
    tops = 1 + np.flatnonzero((power[1:-1] > power[:-2]) & (power[1:-1] >= power[2:]))
    fits = (fit(within, 1 / rate) for rate in rates[tops[np.argsort(-power[tops])[:_ALIASES]]])
    gate = max(
        filter(None, fits),
        key=lambda t: (within.cells * t.claims(within, -1.0)).sum(),
        default=None,
    )
    if gate is None:
        return None
    claimed = gate.claims(samples, -1.0)
    pulses = np.flatnonzero(claimed.any(axis=0))
    gated = Samples(samples.times[pulses], (samples.cells * claimed)[:, pulses])
    beam = proven(gated, float(np.median(turns))) if len(gated) > 16 else None
    return beam and replace(beam, gate=gate, pulses=len(samples))


def _pulse_interval(passes: list[tuple[F64, np.ndarray]], span: float) -> float:
    """By the harmonics of the passes' spectra, added up. One pass alone may hold too few pulses."""
    power, step = np.zeros(4 * _BINS + 1), span / _BINS
    for times, cells in passes:
        centred = (cells - cells[cells != 0].mean()) * (cells != 0)
        grid = np.bincount(((times - times[0]) / step).astype(int), centred)
        power += np.abs(np.fft.rfft(grid, 8 * _BINS)) ** 2
    lines = np.arange(32, len(power) // _HARMONICS)  # at least 4 pulses in a pass
    return 8 * span / lines[power[np.outer(lines, range(1, _HARMONICS + 1))].sum(axis=1).argmax()]


def _power(times: F64, rates: F64) -> F64:
    """The periodogram of events, summed over harmonics."""
    power = np.zeros(len(rates))
    for some in np.array_split(np.arange(len(rates)), -(-len(rates) // 1024)):
        turns = np.exp(2j * np.pi * np.outer(rates[some], times - times[0]))
        power[some] = sum(np.abs((turns**n).sum(axis=1)) ** 2 for n in range(1, _HARMONICS + 1))
    return power
