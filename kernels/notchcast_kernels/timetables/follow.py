"""Looks an emitter's timetable up, and keeps its phase locked."""

import math
from typing import Any, NamedTuple

import numpy as np

from notchcast_kernels.arrays import F64, I8, I64
from notchcast_kernels.jit import kernel
from notchcast_kernels.state import Scratch
from notchcast_kernels.timetables.records import BURST, FIT, LOCK, MOST_BURSTS, SLOTS

SURE_SIGMAS = 4.0  # further than this from an edge, its side is certain
SWITCH_CHANCE = 1e-4  # that an emitter stops or starts, at each claim: two misreadings are borne


class Timetables(NamedTuple):
    fits: Any  # (SLOTS,) of FIT
    locks: Any  # (SLOTS,) of LOCK
    firsts: I64  # (SLOTS, M + 1) where each sub-channel's bursts begin
    bursts: Any  # of BURST
    background: F64  # (M,) the chance of being busy outside them
    # For each emitter and sub-channel, at the time last looked up:
    on: Scratch[F64]  # the chance of being within a burst
    levels: Scratch[F64]  # the nearest burst's
    depths: Scratch[F64]  # how far within it, negative before it or after it
    signs: Scratch[F64]  # 1 if its start is the nearer edge, −1 if its end
    variances: Scratch[F64]  # of the depth


def new_timetables(channels: int) -> Timetables:
    return Timetables(
        np.zeros(SLOTS, FIT),
        np.zeros(SLOTS, LOCK),
        np.zeros((SLOTS, channels + 1), np.int64),
        np.zeros(MOST_BURSTS, BURST),
        np.zeros(channels),
        *np.zeros((5, SLOTS, channels)),
    )


@kernel
def look_up(tables: Timetables, slot: int, time: float, time_var: float) -> None:
    fit, lock, bursts, firsts = tables.fits[slot], tables.locks[slot], tables.bursts, tables.firsts
    ahead, period = time - lock.time, fit.period
    cycles = (time - fit.origin + lock.offset + lock.rate * ahead) / period
    phase = (cycles - np.floor(cycles)) * period
    phase_var = time_var + _offset_variance(lock, fit.wander, ahead) + (1e-9 * period) ** 2
    for channel in range(tables.background.size):
        first, stop = firsts[slot, channel], firsts[slot, channel + 1]
        if first == stop:
            tables.on[slot, channel], tables.depths[slot, channel] = 0.0, -1e300
            continue
        low, high = first, stop
        while low < high:
            middle = (low + high) >> 1
            low, high = (middle + 1, high) if bursts[middle].start <= phase else (low, middle)
        last, due = (
            bursts[low - 1 if low > first else stop - 1],
            bursts[low if low < stop else first],
        )
        since = phase - last.start + period * (low == first)
        until = due.start - phase + period * (low == stop)
        if since - last.length > until:
            last, since = due, -until
        left = last.length - since
        start_var, end_var = phase_var + last.start_sigma**2, phase_var + last.end_sigma**2
        tables.on[slot, channel] = max(_past(since, start_var) + _past(left, end_var) - 1.0, 0.0)
        tables.levels[slot, channel], tables.depths[slot, channel] = last.level, min(since, left)
        tables.signs[slot, channel] = 1.0 if since < left else -1.0
        tables.variances[slot, channel] = start_var if since < left else end_var


@kernel
def _past(distance: float, variance: float) -> float:
    """The chance of being past an edge, whose place is about normal."""
    if distance * distance > SURE_SIGMAS**2 * variance:
        return 1.0 if distance > 0.0 else 0.0
    return 0.5 + 0.5 * math.erf(distance / math.sqrt(2.0 * variance))


@kernel
def _offset_variance(lock: Any, wander: float, ahead: float) -> float:
    growth = 2.0 * lock.covariance + ahead * (lock.rate_var + ahead * wander / 3.0)
    return max(lock.offset_var + ahead * growth, 0.0)


@kernel
def adjust(tables: Timetables, slot: int, time: float, busy: I8, idle_chances: F64) -> None:
    """Learn from a pulse that has been looked up. `idle_chances` are those of all emitters."""
    fit, lock = tables.fits[slot], tables.locks[slot]
    passed = time - lock.time
    lock.time, lock.offset = time, lock.offset + lock.rate * passed
    lock.offset_var = _offset_variance(lock, fit.wander, passed)
    lock.covariance += passed * (lock.rate_var + passed * fit.wander / 2.0)
    lock.rate_var += passed * fit.wander
    fit.locked = lock.offset_var < fit.width**2
    # The sub-channels of a wide burst tell the same story, so together they count as one.
    nearest, least, nearest_rest, odds, claims = -1, SURE_SIGMAS**2, 0.0, 1.0, 0
    for channel in range(busy.size):
        on, level = tables.on[slot, channel], tables.levels[slot, channel]
        if busy[channel] < 0 or on == 0.0:
            continue
        rest = min(
            max(1.0 - idle_chances[channel] / (1.0 - lock.presence * on * level), 1e-3), 0.999
        )
        if on > 0.9:
            claim = rest + (1.0 - rest) * on * level
            odds *= claim / rest if busy[channel] else (1.0 - claim) / (1.0 - rest)
            odds, claims = min(max(odds, 1e-200), 1e200), claims + 1
        sigmas_squared = tables.depths[slot, channel] ** 2 / tables.variances[slot, channel]
        if sigmas_squared < least and rest < 0.5:
            nearest, least, nearest_rest = channel, sigmas_squared, rest
    if nearest >= 0 and lock.presence > 0.5:
        _steer(tables, slot, nearest, busy[nearest] > 0, nearest_rest)
    if claims:
        present = lock.presence * math.exp(math.log(odds) / claims)
        present /= present + 1.0 - lock.presence
        lock.presence = SWITCH_CHANCE + (1.0 - 2.0 * SWITCH_CHANCE) * present


@kernel
def _steer(tables: Timetables, slot: int, channel: int, is_busy: bool, rest: float) -> None:
    """Match the moments of offset and rate, given which side of an edge a cell was on."""
    lock, sigma = tables.locks[slot], math.sqrt(tables.variances[slot, channel])
    sigmas, rise = tables.depths[slot, channel] / sigma, (1.0 - rest) * tables.levels[slot, channel]
    p_busy = rest + 0.99 * rise * tables.on[slot, channel]
    slope = rise * math.exp(-0.5 * sigmas**2) / math.sqrt(2.0 * math.pi)
    slope /= p_busy if is_busy else p_busy - 1.0
    step, gain = tables.signs[slot, channel] * slope / sigma, slope * (slope + sigmas) / sigma**2
    gain = min(gain, 0.9 / sigma**2)  # a variance stays above 0
    offset_var, covariance = lock.offset_var, lock.covariance
    lock.offset += offset_var * step
    lock.rate += covariance * step
    lock.offset_var -= gain * offset_var**2
    lock.covariance -= gain * offset_var * covariance
    lock.rate_var -= gain * covariance**2
