"""Waveforms designed for one mask each, and a count of the masks that still have none."""

from typing import NamedTuple

from notchcast_kernels.arrays import C64, F64, I64, U8
from notchcast_kernels.jit import kernel
from notchcast_kernels.lanes import first_where, lanes, total

WAYS = 8  # places that a mask may take in the count, so that two seldom compete for one
FILLED, MISSES, WANTED_AT, RIPE = range(4)


class Designs(NamedTuple):
    """A mask's key is the sum of its notches' salts, and of the last salt. An empty slot's is 0."""

    salts: I64  # (M + 1,)
    keys: I64  # (slots,)
    uses: I64
    crests: F64  # the peak between the samples, over the peak at them
    samples: C64  # (slots, N)
    margins: F64  # (M + 1,) the crest allowed for in a pulse with no design, by its notches
    missed_keys: I64  # (sets, WAYS)
    missed_counts: I64
    missed_masks: U8  # (sets, WAYS, M)
    totals: I64  # slots to search; misses; the count that earns a design; whether a mask has it


@kernel
def find_design(designs: Designs, notched: U8) -> int:
    """The mask's slot, or -1. Either way it is counted, which no decision depends on.

    A pulse with no notch is never designed.
    """
    salts, keys = designs.salts, designs.keys
    if not len(keys):
        return -1
    salted = 0
    for m in lanes(len(notched)):
        salted += salts[m] * notched[m]
    key, slot = total(salted) + salts[-1], -1
    if key == salts[-1]:
        return -1
    for i in lanes(designs.totals[FILLED]):
        slot = max(slot, first_where(keys[i] == key, i))
    if slot < 0:
        _count_miss(designs, key, notched)
    else:
        designs.uses[slot] += 1
    return slot


@kernel
def _count_miss(designs: Designs, key: int, notched: U8) -> None:
    """A new mask takes the place of the rarest in its set. Ties take turns."""
    row, totals = key & (len(designs.missed_keys) - 1), designs.totals
    keys, counts = designs.missed_keys[row], designs.missed_counts[row]
    totals[MISSES] += 1
    way = totals[MISSES] % WAYS
    for other in range(WAYS):
        if keys[other] == key:
            way = other
            break
        if counts[other] < counts[way]:
            way = other
    if keys[way] != key:
        keys[way], counts[way] = key, 0
        for m in lanes(len(notched)):
            designs.missed_masks[row, way, m] = notched[m]
    counts[way] += 1
    if counts[way] >= totals[WANTED_AT]:
        totals[RIPE] = 1
