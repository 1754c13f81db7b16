"""Periodic emitters, one template each: the chance that it is on, by phase and sub-channel.

A sub-channel is busy if any template is on there, or else at a background rate r. Each pulse
updates one row of each template by Bayes' rule. With o the chance that another template is on,

    odds ×= P(x | on) / P(x | off),   P(busy | on) = 1 − ε,   P(busy | off) = o·(1 − ε) + (1 − o)·r

so what one emitter explains is no evidence for another, and unrelated periods come apart. A
template counts only while its claims come true. Every phase of it is scored all the time, so that
it finds its place again after a restart.
"""

from typing import NamedTuple

import numpy as np

from notchcast_kernels.arrays import F32, F64, I8, I64
from notchcast_kernels.jit import kernel
from notchcast_kernels.lanes import common_bits, convert, lanes, pack, total, where
from notchcast_kernels.occupancy import SETTLING_PULSES, TINY
from notchcast_kernels.occupancy.history import DEPTH, I32, U32, History, row_of, word_span
from notchcast_kernels.occupancy.ranking import best_index
from notchcast_kernels.state import Scratch, aligned

SLOTS = 4  # each template in use costs a scan of its phases on every pulse
LONGEST_PERIOD = 1280  # three cycles of it fit in the history
MISREAD = 0.03  # ε: one misreading must not overturn a cell
DOUBT = 1e-6  # no cell gets surer than this, so that a few cycles can overturn it
REPLAY_ROWS = 16  # a new template catches up on this much history a pulse
PHASE_MARGIN = 12  # no phase falls further behind the best

# A template's miss rate is how often a cell that it claims turns out idle.
TRUSTED_MISS_RATE, NEW_MISS_RATE, DROPPED_MISS_RATE = 0.25, 0.33, 0.6
SLIP_MISSES = 2  # after this many in a row, it may change phase, which counts as many again

NO_SLOT, TRUSTED = -1, 1  # arguments of `explain`


class Cycles(NamedTuple):
    periods: I64  # (SLOTS,) 0 if free
    phases: I64  # pulse t is row (t + phase) mod period
    started_at: I64  # the first pulse learned
    learned_to: I64  # and the last
    miss_rates: F64
    claims: F64  # pulses, of late, on which it alone claimed something
    streaks: I64  # such claims missed in a row
    steady_pulses: I64  # since it was last distrusted, or slipped
    on: F32  # (SLOTS, LONGEST_PERIOD, M)
    bits: U32  # (SLOTS, words, 2·LONGEST_PERIOD) `on` rounded, stored twice
    phase_scores: I32  # (SLOTS, LONGEST_PERIOD)
    background: F64  # (M,) r
    others: Scratch[F64]


def new_cycles(channels: int, words: int) -> Cycles:
    return Cycles(
        periods=np.zeros(SLOTS, np.int64),
        phases=np.zeros(SLOTS, np.int64),
        started_at=np.zeros(SLOTS, np.int64),
        learned_to=np.zeros(SLOTS, np.int64),
        miss_rates=np.zeros(SLOTS),
        claims=np.zeros(SLOTS),
        steady_pulses=np.zeros(SLOTS, np.int64),
        streaks=np.zeros(SLOTS, np.int64),
        on=aligned(np.zeros((SLOTS, LONGEST_PERIOD, channels), np.float32)),  # and so paged in
        bits=np.zeros((SLOTS, words, 2 * LONGEST_PERIOD), np.uint32),
        phase_scores=aligned(np.zeros((SLOTS, LONGEST_PERIOD), np.int32)),
        background=np.full(channels, min(1.0 / channels, 0.2)),
        others=np.zeros(channels),
    )


@kernel
def explain(cycles: Cycles, pulse: int, left_out: int, steady_pulses: int, out: F64) -> None:
    """The chance that a template is on. Counts those steady for so long, except `left_out`."""
    on, periods = cycles.on, cycles.periods
    for channel in lanes(out.size):
        out[channel] = 0.0
    for slot in range(SLOTS):
        if slot != left_out and cycles.steady_pulses[slot] >= steady_pulses:
            row = (pulse + cycles.phases[slot]) % periods[slot]
            for channel in lanes(out.size):
                out[channel] += (1.0 - out[channel]) * on[slot, row, channel]


@kernel
def skip(cycles: Cycles, pulses: int) -> None:
    """Account for pulses that the history has no rows for."""
    for slot in range(SLOTS):
        period = max(cycles.periods[slot], 1)
        cycles.phases[slot] = (cycles.phases[slot] + pulses % period) % period


@kernel
def adopt(cycles: Cycles, period: int, first_pulse: int) -> None:
    """Start a template in a free slot, or in place of the least useful one."""
    slot, least = 0, np.inf
    for other in range(SLOTS):
        use = (cycles.periods[other] > 0) * (DROPPED_MISS_RATE - cycles.miss_rates[other])
        use *= min(cycles.claims[other], 1.0)
        if use < least:
            slot, least = other, use
    cycles.periods[slot], cycles.phases[slot], cycles.steady_pulses[slot] = period, 0, 0
    cycles.started_at[slot], cycles.learned_to[slot] = first_pulse, first_pulse - 1
    cycles.miss_rates[slot], cycles.claims[slot], cycles.streaks[slot] = NEW_MISS_RATE, 2.0, 0
    _blank(cycles, slot, period)


@kernel
def _blank(cycles: Cycles, slot: int, period: int) -> None:
    on, bits, least = cycles.on, cycles.bits, 1.0 / cycles.background.size
    for row in range(period):
        for channel in lanes(on.shape[2]):
            on[slot, row, channel] = min(max(cycles.background[channel], least), 0.4)
    for phase in lanes(period):
        cycles.phase_scores[slot, phase] = -PHASE_MARGIN
    cycles.phase_scores[slot, 0] = 0
    for word in range(bits.shape[1]):
        for rows in lanes(2 * period):
            bits[slot, word, rows] = 0


@kernel
def learn(cycles: Cycles, history: History, explained: F64, restarted_at: int) -> None:
    now, runs, background = history.now[0], history.runs, cycles.background
    learned_to, miss_rates, steady = cycles.learned_to, cycles.miss_rates, cycles.steady_pulses
    settled = now - restarted_at >= SETTLING_PULSES
    for slot in range(SLOTS):
        if not cycles.periods[slot]:
            continue
        leader = _score_phases(cycles, history, slot, now == restarted_at)
        if not settled:
            cycles.phases[slot], learned_to[slot] = leader, now
        elif leader != cycles.phases[slot] and _may_slip(cycles, slot):
            cycles.phases[slot], cycles.streaks[slot], steady[slot] = leader, 0, 0
            miss_rates[slot] += SLIP_MISSES / (cycles.claims[slot] + 8.0) + _has_rival(cycles, slot)
        first = max(learned_to[slot] + 1, now - DEPTH + 1)
        for pulse in range(first, min(first + REPLAY_ROWS, now + 1)):
            _absorb(cycles, slot, pulse, runs[row_of(pulse)])
        steady[slot] = (steady[slot] + 1) * (miss_rates[slot] < TRUSTED_MISS_RATE)
        if miss_rates[slot] > DROPPED_MISS_RATE:
            cycles.periods[slot] = 0
    for channel in lanes(background.size):
        run = runs[row_of(now), channel]
        rate = where(run != 0, (1.0 - explained[channel]) / 128, 0.0)
        background[channel] += rate * (where(run > 0, 1.0 - MISREAD, 0.005) - background[channel])


@kernel
def _absorb(cycles: Cycles, slot: int, pulse: int, runs: I8) -> None:
    on, bits, others, background = cycles.on, cycles.bits, cycles.others, cycles.background
    explain(cycles, pulse, slot, TRUSTED, others)
    period = cycles.periods[slot]
    row = (pulse + cycles.phases[slot]) % period
    hits = claims = 0.0
    for word in range(bits.shape[1]):
        packed = 0
        for channel in lanes(*word_span(word, runs.size)):
            prior, run, other = on[slot, row, channel], runs[channel], others[channel]
            if_off = other * (1.0 - MISREAD) + (1.0 - other) * background[channel]
            posterior = convert(_posterior(convert(prior, np.float64), run > 0, if_off), np.float32)
            chance = on[slot, row, channel] = where(run != 0, posterior, prior)
            claim = where((run != 0) & (prior > 0.75), 1.0 - other, 0.0)
            claims, hits = claims + claim, hits + where(run > 0, claim, 0.0)
            packed |= pack(chance > 0.5, channel)
        bits[slot, word, row] = bits[slot, word, row + period] = packed
    _judge(cycles, slot, pulse, total(hits), total(claims))
    cycles.learned_to[slot] = pulse


@kernel
def _judge(cycles: Cycles, slot: int, pulse: int, hits: float, claims: float) -> None:
    period = cycles.periods[slot]
    weight = min(claims, 1.0)
    cycles.claims[slot] += weight + TINY - cycles.claims[slot] / (24 + period)
    if weight > 0.5 and pulse - cycles.started_at[slot] >= 2 * period:  # once can be a misreading
        missed = 1.0 - hits / claims + TINY
        cycles.miss_rates[slot] += (missed - cycles.miss_rates[slot]) / (cycles.claims[slot] + 4.0)
        cycles.streaks[slot] = (cycles.streaks[slot] + 1) * (missed > 0.5)


@kernel
def _posterior(prior: float, busy: bool, busy_if_off: float) -> float:
    for_on = prior * where(busy, 1.0 - MISREAD, MISREAD)
    for_off = (1.0 - prior) * where(busy, busy_if_off, 1.0 - busy_if_off)
    return min(max(for_on / (for_on + for_off), DOUBT), 1.0 - 10 * DOUBT)


@kernel
def _may_slip(cycles: Cycles, slot: int) -> bool:
    """A template that was right and now is not. Another emitter must not lure one that still is."""
    mature = cycles.learned_to[slot] - cycles.started_at[slot] >= 4 * cycles.periods[slot]
    trusted = cycles.miss_rates[slot] < NEW_MISS_RATE
    return mature and trusted and cycles.streaks[slot] >= SLIP_MISSES


@kernel
def _has_rival(cycles: Cycles, slot: int) -> bool:
    """Long bursts can yield a period that is just off. It slips, and then the right one stays."""
    periods = cycles.periods
    for other in range(SLOTS):
        if periods[other] and 0 < abs(periods[other] - periods[slot]) <= 2:
            return True
    return False


@kernel
def _score_phases(cycles: Cycles, history: History, slot: int, restarted: bool) -> int:
    """The best phase. Where it is on, each gains 1 for a busy cell and loses 2 for an idle one."""
    scores, bits = cycles.phase_scores[slot], cycles.bits
    period, phase, now = cycles.periods[slot], cycles.phases[slot], history.now[0]
    top, floor = scores[best_index(scores, 0, period)], 0 if restarted else -PHASE_MARGIN
    row, column = now % period, row_of(-now)
    for other in lanes(period):
        score = max(scores[other] - top, floor)
        for word in range(bits.shape[1]):
            on, sensed = bits[slot, word, other + row], history.sensed[word]
            busy = history.bits[word, column] & sensed
            score += common_bits(on, busy) - 2 * common_bits(on, sensed ^ busy)
        scores[other] = score
    leader = best_index(scores, 0, period)
    return leader if scores[leader] > scores[phase] else phase
