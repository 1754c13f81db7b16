"""The expert on cycles: finds the period of an emitter that no template explains yet.

An onset is a sub-channel turning busy where no template is on. For each lag, count the onsets that
had another that long before. By chance this count is about Poisson, with a mean that follows from
the onset rates. A lag that stands far above it is a period.
"""

import math
from typing import NamedTuple

import numpy as np

from notchcast_kernels.arrays import F64, I8, I64
from notchcast_kernels.jit import kernel
from notchcast_kernels.lanes import WORD_BITS, common_bits, lanes, pack, total, where
from notchcast_kernels.occupancy import TINY, chains, cycles
from notchcast_kernels.occupancy.cycles import LONGEST_PERIOD, NO_SLOT, SLOTS, TRUSTED, Cycles
from notchcast_kernels.occupancy.expert import Expert, Scene, inlined
from notchcast_kernels.occupancy.history import DEPTH, I32, U32, History, row_of, word_span
from notchcast_kernels.occupancy.ranking import best_index
from notchcast_kernels.state import Fixed, Scratch, aligned

KEPT_PULSES = 2048  # the power of two above the longest period
MEMORY_ONSETS = 768  # every count is halved on reaching this many, and when a period is found
SIGMAS = 4.5  # high, since the best of all the lags is tested again on every onset
LONGEST_REPLAY_CYCLES = 32  # bounds the history that a new template catches up on


class Periods(NamedTuple):
    counts: I32  # (LONGEST_PERIOD + 1,)
    counted_to: I64  # the last pulse counted
    by_chance: F64
    onsets: I64
    onset_rates: F64  # (M,)
    onset_bits: U32  # (words, 2·KEPT_PULSES) newest first, stored twice
    levels: I64  # (M,) climbs while busy, falls while idle, and stays from 0 to `debounce`
    is_on: I64  # (M,) whether the level was last at the top or at the bottom
    debounce: Fixed[int]  # above 1, misreadings do not drown the rare onsets of long bursts


class Finders(NamedTuple):
    hops: Periods
    bursts: Periods
    explained: Scratch[F64]  # (M,) the chance that a template was on, on the newest pulse


def _new(channels: int, lead: int, seed: int) -> Finders:
    return Finders(_new_periods(channels, 1), _new_periods(channels, 3), np.zeros(channels))


def _new_periods(channels: int, debounce: int) -> Periods:
    return Periods(
        counts=aligned(np.zeros(LONGEST_PERIOD + 1, np.int32)),
        counted_to=np.zeros(1, np.int64),
        by_chance=np.zeros(1),
        onsets=np.zeros(1, np.int64),
        onset_rates=np.zeros(channels),
        onset_bits=np.zeros((-(-channels // WORD_BITS), 2 * KEPT_PULSES), np.uint32),
        levels=np.zeros(channels, np.int64),
        is_on=np.zeros(channels, np.int64),
        debounce=debounce,
    )


@kernel
def _predict(_: Finders, scene: Scene, ahead: int, prior: F64, out: F64) -> None:
    """p = s + (1 − s)·rest, where s is the chance that a template is on."""
    scheduled, rates, background = scene.scheduled, scene.chains.rates, scene.cycles.background
    cycles.explain(scene.cycles, scene.history.now[0] + ahead, NO_SLOT, TRUSTED, scheduled)
    for channel in lanes(out.size):
        # What no template explains swings with the chain, as far as it is the chain's doing.
        rest, mean = background[channel], rates[chains.MEAN, channel]
        rest += (prior[channel] - mean) * rest / max(rest, mean)
        out[channel] = scheduled[channel] + (1.0 - scheduled[channel]) * min(rest, 1.0)


@inlined
def _learn(finders: Finders, scene: Scene, judged: bool) -> None:
    history, now, restarted_at = scene.history, scene.history.now[0], scene.restarted_at[0]
    cycles.explain(scene.cycles, now, NO_SLOT, TRUSTED, finders.explained)
    cycles.learn(scene.cycles, history, finders.explained, restarted_at)
    for periods in (finders.hops, finders.bursts):
        if _count(periods, now, history.runs[row_of(now)], finders.explained):
            _nominate(periods, scene.cycles, history, restarted_at)


@kernel
def _count(periods: Periods, now: int, runs: I8, explained: F64) -> bool:
    """Returns whether the newest pulse has an onset."""
    counts, bits, before = periods.counts, periods.onset_bits, periods.onsets[0]
    for word in range(bits.shape[0]):
        onsets, chance = _find_onsets(periods, word, now, runs, explained)
        for pulse in range(max(periods.counted_to[0] + 1, now - KEPT_PULSES), now + 1):
            column = -pulse % KEPT_PULSES
            bits[word, column] = bits[word, column + KEPT_PULSES] = onsets * (pulse == now)
        if onsets:
            newest = -now % KEPT_PULSES
            most = np.int32(2 + 2 * chance)  # a wide burst is one event, not many
            for lag in lanes(counts.size):
                counts[lag] += min(common_bits(bits[word, lag + newest], onsets), most)
            periods.by_chance[0] += chance
            periods.onsets[0] += min(common_bits(onsets, onsets), most)
    periods.counted_to[0] = now
    return periods.onsets[0] > before


@kernel
def _find_onsets(
    periods: Periods, word: int, now: int, runs: I8, explained: F64
) -> tuple[int, float]:
    """As a word's bits, and the sum of their rates."""
    levels, is_on, rates = periods.levels, periods.is_on, periods.onset_rates
    onsets, chance, step = 0, 0.0, 1.0 / min(now + 16, 512)
    for channel in lanes(*word_span(word, runs.size)):
        run, was_on = runs[channel], is_on[channel]
        counts = (run != 0) & (explained[channel] < 0.5)
        climb = where(counts, where(run > 0, 1, -1), 0)
        level = levels[channel] = min(max(levels[channel] + climb, 0), periods.debounce)
        onset = counts & (level == periods.debounce) & (was_on == 0)
        is_on[channel] = onset | (was_on == 1) & (level > 0)
        rate = rates[channel] + (where(onset, 1.0, 0.0) + TINY - rates[channel]) * step
        rates[channel], chance = rate, chance + where(onset, rate, 0.0)
        onsets |= pack(onset, channel)
    return onsets, total(chance)


@kernel
def _nominate(periods: Periods, templates: Cycles, history: History, since: int) -> None:
    """If a period is clear, start its template from recent history, but none before `since`."""
    counts, chance, now = periods.counts, periods.by_chance[0], history.now[0]
    period = best_index(counts, 2, counts.size)
    excess = counts[period] - chance
    found = excess > SIGMAS * math.sqrt(chance + 0.3) + 1.0
    if found:
        # A multiple of the period can lead by luck, or because another emitter hides most onsets.
        for divisor in range(2, period // 2 + 1):
            if period % divisor == 0 and (
                counts[divisor] - chance > 0.65 * excess
                or _recurring_for(periods, history, divisor) >= max(period, 8 * divisor)
            ):
                period = divisor
                break
        if not _is_known(templates, period, now):
            span = max(_recurring_for(periods, history, period), 2 * period + 16)
            cycles.adopt(templates, period, max(now - span, since))
        for multiple in range(period, counts.size, period):
            counts[multiple] = 0
    if found or periods.onsets[0] > MEMORY_ONSETS:
        for lag in lanes(counts.size):
            counts[lag] >>= 1
        periods.by_chance[0] /= 2
        periods.onsets[0] //= 2


@kernel
def _recurring_for(periods: Periods, history: History, period: int) -> int:
    """How far back the newest onsets were busy in every cycle, if only under another emitter."""
    bits, now, span = periods.onset_bits, history.now[0], 0
    for lag in range(period, min(LONGEST_REPLAY_CYCLES * period, DEPTH), period):
        balance = 0
        for word in range(bits.shape[0]):
            onsets, past = bits[word, -now % KEPT_PULSES], history.bits[word, row_of(-now) + lag]
            balance += 2 * common_bits(onsets, past) - common_bits(onsets, onsets)
        if balance < 0:
            break
        span = lag
    return span


@kernel
def _is_known(templates: Cycles, period: int, now: int) -> bool:
    """Whether a template has this period, or a divisor of it and too few cycles to be sure."""
    for slot in range(SLOTS):
        known = templates.periods[slot]
        young = now - templates.started_at[slot] < 6 * known + 16
        if known == period or (known and young and period % known == 0):
            return True
    return False


EXPERT = Expert("cycles", _predict, _learn, _new)
