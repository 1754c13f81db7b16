"""The timetables as an expert: it is weighed against the blend of all the others.

Their opinion is q = 1 − (1 − background)·Π(1 − presence·on·level). Its share is learned by Bayes'
rule for each kind of cell, so it can rule at the edges of its bursts and leave the gaps to the
blend, which knows the other traffic. A share moves only where the two differ, so it lasts from one
rare burst to the next.
"""

from typing import NamedTuple

import numpy as np

from notchcast_kernels.arrays import F64, I8, I64, U8, U64
from notchcast_kernels.jit import kernel
from notchcast_kernels.lanes import convert, lanes, pack, total, where
from notchcast_kernels.state import Scratch
from notchcast_kernels.timetables.follow import Timetables, adjust, look_up, new_timetables
from notchcast_kernels.timetables.records import SLOTS, WORD_CHANNELS

KINDS = 4  # of cell, each also by whether it was busy when last seen
FAR, NEAR, EDGE, WITHIN = range(KINDS)
NEAR_PULSES = 3  # beyond the lead: so close to a burst, the blend mistakes it for other traffic
EDGE_CHANCE = 0.02  # a cell that is less in doubt than this is within a burst, or clear of it
FIRST_SHARE = 0.4  # enough for a notch, yet an unproven timetable cannot overrule a sure blend
SWITCH_CHANCE = 0.004  # that the other has become the better, for each whole cell of difference
LEAST_CHANCE = 0.01  # no opinion is held to be surer, so that a misreading cannot overturn a share
BACKGROUND_PULSES, JITTER_PULSES = 2048, 64  # memories
LEAST_ERROR = 0.1  # smaller ones are only caution, and no reason for a search
LEAST_BACKGROUND = 1e-9  # no denormals


class Expert(NamedTuple):
    tables: Timetables
    shares: F64  # (KINDS, 2)
    now: F64  # the time of the newest pulse
    pulse: I64  # and its number
    jitter_var: F64  # of one interval
    targets: I64  # (lead + 1,) the pulses whose answer is still to come, or −1
    opinions: F64  # (lead + 1, 2, M) on those: the blend's, and q
    kinds: U8  # (lead + 1, M)
    latest: Scratch[I8]  # (M,) the ensemble's: above 0 where busy when last sensed
    p_busy: Scratch[F64]  # (M,) the ensemble's
    said: Scratch[F64]  # (lead + 1, M) that, by target pulse
    error: Scratch[F64]  # its sum of squares since the log began
    idle_chances: Scratch[F64]  # (M,) 1 − q
    reaches: Scratch[F64]  # (M,) the greatest depth in any burst
    cover: Scratch[F64]  # (M,) the greatest chance of being in one


def new_expert(lead: int, latest: I8, p_busy: F64) -> Expert:
    channels = p_busy.size
    return Expert(
        new_timetables(channels),
        np.full((KINDS, 2), FIRST_SHARE),
        np.zeros(1),
        np.zeros(1, np.int64),
        np.zeros(1),
        np.full(lead + 1, -1),
        np.zeros((lead + 1, 2, channels)),
        np.zeros((lead + 1, channels), np.uint8),
        latest,
        p_busy,
        np.zeros((lead + 1, channels)),
        np.zeros(1),
        *np.zeros((3, channels)),
    )


@kernel
def predict(
    expert: Expert,
    p_busy: F64,
    pulses: int,
    after: float,
    guessed_pulses: int,
    interval: float,
) -> None:
    """Amend the blend's `p_busy` for a time `after` the newest pulse that was learned.

    The last `guessed_pulses` intervals of that time are not known. If `pulses` is not 0, this is
    the decided pulse of an observation so many pulses on, and will be judged.
    """
    if not _look_up_all(expert, expert.now[0] + after, guessed_pulses * expert.jitter_var[0]):
        return
    lead = expert.targets.size - 1
    target = expert.pulse[0] + pulses + lead
    row = target % (lead + 1)
    for channel in lanes(p_busy.size):
        blended, own = p_busy[channel], 1.0 - expert.idle_chances[channel]
        kind, share = _kind(expert, channel, (lead + NEAR_PULSES) * interval), 0.0
        for each in range(2 * KINDS):
            share = where(kind == each, expert.shares[each >> 1, each & 1], share)
        p_busy[channel] = blended + share * (own - blended)
        if pulses:
            expert.opinions[row, 0, channel], expert.opinions[row, 1, channel] = blended, own
            expert.kinds[row, channel], expert.targets[row] = kind, target


@kernel
def _kind(expert: Expert, channel: int, near_time: float) -> int:
    """Twice the kind of cell, plus 1 if it was busy when last seen."""
    cover, outside = expert.cover[channel], where(expert.reaches[channel] > -near_time, NEAR, FAR)
    kind = where(cover > 1.0 - EDGE_CHANCE, WITHIN, where(cover > EDGE_CHANCE, EDGE, outside))
    return 2 * convert(kind, np.int32) + (expert.latest[channel] > 0)


@kernel
def learn(
    expert: Expert, busy: I8, pulses: int, elapsed: float, interval: float, page: U64, row: int
) -> bool:
    """Also writes the pulse into a row of the log. Returns whether any emitter is locked."""
    tables, now = expert.tables, expert.now[0] + elapsed
    expert.now[0], expert.pulse[0] = now, expert.pulse[0] + pulses
    _write(page, row, now, busy)
    _count_error(expert, busy)
    if pulses == 1:
        jitter_var = min(abs(elapsed - interval), 0.5 * interval) ** 2 + (1e-9 * interval) ** 2
        expert.jitter_var[0] += (jitter_var - expert.jitter_var[0]) / JITTER_PULSES
    if expert.targets[expert.pulse[0] % expert.targets.size] == expert.pulse[0]:
        _reshare(expert, expert.pulse[0] % expert.targets.size, busy)
    present, locked = _look_up_all(expert, now, 0.0), False
    for slot in range(SLOTS):
        if tables.fits[slot].locked:
            adjust(tables, slot, now, busy, expert.idle_chances)
            locked = True
        if tables.fits[slot - 1].gated:
            both = tables.fits[slot - 1].locked and tables.fits[slot].locked
            tables.fits[slot - 1].locked = tables.fits[slot].locked = both
    for channel in lanes(busy.size * present):
        seen, background = busy[channel], tables.background[channel]
        change = (LEAST_BACKGROUND - background + seen) / BACKGROUND_PULSES
        is_gap = (seen >= 0) & (expert.cover[channel] < EDGE_CHANCE)
        tables.background[channel] = where(is_gap, background + change, background)
    return locked


@kernel
def _look_up_all(expert: Expert, time: float, time_var: float) -> bool:
    """Whether any emitter is there."""
    tables, present, first = expert.tables, False, True
    for slot in range(SLOTS):
        if tables.fits[slot].locked:
            look_up(tables, slot, time, time_var)
    for slot in range(SLOTS):
        if not tables.fits[slot].locked or tables.fits[slot - 1].gated:
            continue
        if first:
            _clear(expert)
        _add_emitter(expert, slot)
        present, first = present or tables.locks[slot].presence > 0.5, False
    return present


@kernel
def _clear(expert: Expert) -> None:
    for channel in lanes(expert.cover.size):
        expert.idle_chances[channel] = 1.0 - expert.tables.background[channel]
        expert.cover[channel], expert.reaches[channel] = 0.0, -1e300


@kernel
def _add_emitter(expert: Expert, slot: int) -> None:
    tables, presence = expert.tables, expert.tables.locks[slot].presence
    for channel in lanes(expert.cover.size):
        on, level = presence * tables.on[slot, channel], tables.levels[slot, channel]
        if tables.fits[slot].gated:  # to each of the two, the other only lowers its level
            gate = tables.on[slot + 1, channel]
            tables.levels[slot, channel], tables.levels[slot + 1, channel] = (
                level * gate,
                level * on,
            )
            on *= gate
        expert.idle_chances[channel] *= 1.0 - on * level
        expert.cover[channel] = max(expert.cover[channel], on)
        if presence > 0.5:
            expert.reaches[channel] = max(expert.reaches[channel], tables.depths[slot, channel])


@kernel
def _reshare(expert: Expert, row: int, busy: I8) -> None:
    for channel in range(busy.size):
        blended, own = expert.opinions[row, 0, channel], expert.opinions[row, 1, channel]
        if busy[channel] < 0 or abs(own - blended) < LEAST_CHANCE:
            continue
        if not busy[channel]:
            blended, own = 1.0 - blended, 1.0 - own
        kind, was_busy = expert.kinds[row, channel] >> 1, expert.kinds[row, channel] & 1
        share = expert.shares[kind, was_busy]
        share *= own + LEAST_CHANCE
        share /= share + (1.0 - expert.shares[kind, was_busy]) * (blended + LEAST_CHANCE)
        expert.shares[kind, was_busy] = share + SWITCH_CHANCE * abs(own - blended) * (1 - 2 * share)


@kernel
def _count_error(expert: Expert, busy: I8) -> None:
    said, squares = expert.said, 0.0
    row, target_row = expert.pulse[0] % len(said), (expert.pulse[0] - 1) % len(said)
    for channel in lanes(busy.size):
        miss = abs(said[row, channel] - busy[channel])
        squares += where((busy[channel] >= 0) & (miss > LEAST_ERROR), miss * miss, 0.0)
        said[target_row, channel] = expert.p_busy[channel]
    expert.error[0] += total(squares)


@kernel
def _write(page: U64, row: int, time: float, busy: I8) -> None:
    page[row, 0] = np.float64(time).view(np.uint64)
    for word in range(1, page.shape[1]):
        busy_bits, idle_bits, first = 0, 0, (word - 1) * WORD_CHANNELS
        for channel in lanes(first, min(first + WORD_CHANNELS, busy.size)):
            busy_bits |= pack(busy[channel] > 0, channel)
            idle_bits |= pack(busy[channel] == 0, channel)
        page[row, word] = busy_bits | idle_bits << WORD_CHANNELS
