"""rtl_power, hackrf_sweep and soapy_power: a row for each hop of the tuner.

A row is `date, time, Hz low, Hz high, Hz step, samples, dB, dB, ...`. Nothing marks the start of
a sweep, and rtl_power prints its last bin twice.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, product, repeat
from typing import NamedTuple

import numpy as np

from notchcast.recordings.reading import BLOCK_CELLS, Band, Hints, Reading, Rows, Timing, Units
from notchcast.recordings.units import MAX_DB, NAMES, to_power
from notchcast.tables import Block, Table
from notchcast_kernels.arrays import F64

MAX_BINS = 1 << 24
_HEAD_SWEEPS = 32  # read ahead to learn the hops and their order
_EXTRA_CELLS = 3  # the repeated bin, and one on each side when rtl_power crops
_STEP_ROUNDING_HZ = 0.005  # rtl_power prints two decimals, which adds up over many fine bins
_FINEST_DB = 0.01  # as rtl_power prints them
# hackrf_sweep stamps a USB transfer of 16 blocks, not a sweep. One comes every 20 ms, with jitter.
_HACKRF_HOP_HZ, _HACKRF_LATE_S = 5e6, 0.03


class _Hop(NamedTuple):
    low_hz: int
    time_s: float
    step_hz: float
    power: F64
    block: Block
    row: int


class Rule(NamedTuple):
    """The signs by which a file shows the start of a sweep."""

    by_time: bool = False
    places: Mapping[int, int] = {}  # of the hops, in their usual order

    def starts_sweep(self, before: _Hop, hop: _Hop) -> bool:
        steps_back = self.places.get(hop.low_hz, 0) < self.places.get(before.low_hz, 0)
        return steps_back or (self.by_time and hop.time_s != before.time_s)


def recognises(table: Table) -> bool:
    dates = _date_columns(table)
    if not dates or table.width < len(dates) + 5:
        return False
    columns = range(len(dates), len(dates) + 4)
    if any(map(table.head.is_time, columns)):
        return False
    low, high, step, samples = table.head.numbers(columns).T
    fits = (low >= -step) & (step > 0) & (high - low >= 0.99 * step) & (samples % 1 == 0)
    return bool(np.mean(fits & (high >= 1000)) > 0.5)


def read(table: Table, hints: Hints) -> Reading:
    units: Units = "linear" if (hints.units or _units(table)) == "linear" else "db"
    hops = _hops(table, units)
    head = _read_ahead(hops)
    plan = {hop.low_hz: hop.step_hz for hop in head}
    lows = sorted(plan)
    offsets = np.arange(len(head[0].power)) + 0.5
    centers_hz = np.concatenate([low + plan[low] * offsets for low in lows])
    order = np.argsort(centers_hz, kind="stable")  # hops may overlap
    sweeps = _sweeps(chain(head, hops), _choose_rule(head))
    is_hackrf = abs(head[0].step_hz * len(offsets) - _HACKRF_HOP_HZ) < 1e3
    return Reading(
        table.path,
        f"rtl_power-style sweeps of {len(lows)} hop{'s' * (len(lows) > 1)}",
        _rows(sweeps, lows, order, table.notes),
        lambda: table.progress,
        Timing(1.0, counts=False, late=_HACKRF_LATE_S * is_hackrf),
        table.notes,
        bins=len(order),
        band=Band(centers_hz[order], head[0].step_hz),
        units=NAMES[units],
    )


def _units(table: Table) -> Units:
    """These tools write dB of any sign. Only soapy_power's --linear does not, and its are tiny."""
    values = table.head.numbers(range(len(_date_columns(table)) + 4, table.width))
    unlike_db = np.mean(values < _FINEST_DB) > 0.5 or np.any(values > MAX_DB)
    return "linear" if unlike_db and not np.any(values < 0) else "db"


def _date_columns(table: Table) -> range:
    return range(2 if table.head.is_time(1) else table.head.is_time(0))


def _hops(table: Table, units: Units) -> Iterator[_Hop]:
    dates, bins = _date_columns(table), 0
    clock = list(filter(table.head.is_time, dates))  # a spreadsheet may make a number of the date
    for block in table.blocks():
        values = block.numbers(range(len(dates), table.width))
        low, high, step = values[:, :3].T
        cells, rounding = values.shape[1] - 4, np.array([[1], [-1]]) * _STEP_ROUNDING_HZ
        with np.errstate(all="ignore"):
            fewest, most = np.rint((high - low) / (step + rounding))
        for row in np.flatnonzero(~((most >= max(1, cells - _EXTRA_CELLS)) & (fewest <= cells))):
            span = f"{low[row]:.0f} to {high[row]:.0f} Hz in steps of {step[row]:g} Hz"
            raise block.error(row, f"{span} does not fit its {cells} readings")
        repeats = np.array_equal(values[:, -1], values[:, -2], equal_nan=True)
        bins = bins or int(np.clip(cells - repeats, fewest[0], most[0]))
        for row in np.flatnonzero((bins < fewest) | (bins > most)):
            raise block.error(row, f"{most[row]:.0f} bins, where the first hop has {bins}")
        step = np.clip((high - low) / bins, *(step - rounding))
        power = to_power(values[:, 4 : 4 + bins], units, block.error)
        lows, times = np.rint(low).astype(int).tolist(), block.seconds(*clock).tolist()
        yield from map(_Hop, lows, times, step.tolist(), power, repeat(block), range(len(block)))


def _read_ahead(hops: Iterator[_Hop]) -> list[_Hop]:
    head, seen = [], Counter[int]()
    for hop in hops:
        head.append(hop)
        seen[hop.low_hz] += 1
        bins, sweeps = len(seen) * len(hop.power), seen[hop.low_hz]
        if bins > MAX_BINS:
            raise hop.block.error(hop.row, f"a sweep of more than {MAX_BINS} bins")
        if sweeps > max(2, min(_HEAD_SWEEPS, 8 * BLOCK_CELLS // bins)):
            break
    return head


def _sweeps(hops: Iterable[_Hop], rule: Rule) -> Iterator[list[_Hop]]:
    sweep: list[_Hop] = []
    seen: set[int] = set()
    for hop in hops:
        if sweep and (hop.low_hz in seen or rule.starts_sweep(sweep[-1], hop)):
            yield sweep
            sweep, seen = [], set()
        sweep.append(hop)
        seen.add(hop.low_hz)
    yield sweep


def _choose_rule(head: list[_Hop]) -> Rule:
    """A repeated hop always starts a sweep, but after a missing hop that comes a row too late.

    A new time, or a step back in the order of hops, is exact. Use as many of these signs as do not
    break this file's sweeps into pieces. A clock slower than the sweeps ticks anywhere in them.
    """
    fewest = list(_sweeps(head, Rule()))
    usual = [hop.low_hz for hop in max(fewest, key=len)]
    lowest, ascending = usual.index(min(usual)), sorted({hop.low_hz for hop in head})
    orders = [ascending, ascending[::-1], usual[lowest:] + usual[:lowest], usual, []]
    timed = len({hop.time_s for hop in head}) >= len(fewest)
    for by_time, order in product((timed, False), orders):
        rule = Rule(by_time, {low: place for place, low in enumerate(order)})
        if len(list(_sweeps(head, rule))) <= len(fewest) + len(fewest) // 12:
            break
    return rule


def _rows(
    sweeps: Iterator[list[_Hop]], lows: list[int], order: np.ndarray, notes: list[str]
) -> Iterator[Rows]:
    places, incomplete = {low: place for place, low in enumerate(lows)}, 0
    delays_s: dict[int, float] = {}  # of each hop into its sweep, to time one that lacks its first
    for sweep in sweeps:
        if len(sweep) == len(lows):
            delays_s = {hop.low_hz: hop.time_s - sweep[0].time_s for hop in sweep}
        start_s = sweep[0].time_s - delays_s.get(sweep[0].low_hz, 0)
        power = np.full((len(lows), len(order) // len(lows)), np.nan)
        for hop in sweep:
            if hop.low_hz not in places:
                cause = f"a hop at {hop.low_hz} Hz, which the first sweeps do not have"
                raise hop.block.error(hop.row, f"{cause}; split the file where the scan changes")
            power[places[hop.low_hz]] = hop.power
        incomplete += len(sweep) < len(lows)
        yield Rows(np.array([start_s]), power.ravel()[None, order], np.empty((1, 0, 3)))
    if incomplete:
        notes.append(f"Sweeps that lack a hop, whose bins count as not sensed: {incomplete}.")
