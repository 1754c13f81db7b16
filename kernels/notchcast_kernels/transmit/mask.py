"""Which sub-channels to notch, and the runs of free spectrum that this leaves.

Sampled spectrum is a circle of M + 1 cells: the sub-channels, then the gap between the band's
edges, which is empty unless the band is oversampled. A run is (first cell, cells).
"""

from typing import NamedTuple

import numpy as np

from notchcast_kernels.arrays import F64, I64, U8
from notchcast_kernels.jit import kernel
from notchcast_kernels.lanes import lanes
from notchcast_kernels.state import Fixed, Scratch
from notchcast_kernels.transmit.flags import BARRAGE, MUTED, PROTECTION_UNMET

_TIE_BREAK = 1e-12  # above the rounding in a sum of risks, and below any real difference


class MaskRules(NamedTuple):
    threshold: float  # on p_busy
    min_free: int  # adjacent sub-channels
    mute: bool  # under barrage
    protected: Fixed[U8]  # (M + 1,) cells, at the carrier in force
    lit: Fixed[U8]  # (M,) the waveform in force has energy there
    runs: Scratch[I64]  # (M + 1, 2) filled by find_runs


@kernel
def protect_cells(spans_hz: F64, edges_hz: F64, center_hz: float, protected: U8) -> bool:
    """Mark the cells that these radio frequencies touch. Returns whether any mark changed.

    `edges_hz`, from the carrier, are the sub-channels', between those of the sampled spectrum.
    """
    gap, changed = len(protected) - 1, False
    for cell in range(gap + 1):
        touched = False
        for span in range(len(spans_hz)):
            low, high = spans_hz[span, 0] - center_hz, spans_hz[span, 1] - center_hz
            if cell < gap:
                touched |= low <= edges_hz[cell + 2] and high >= edges_hz[cell + 1]
            elif edges_hz[0] < edges_hz[1] and low <= edges_hz[-1] and high >= edges_hz[0]:
                touched |= low < edges_hz[1] or high > edges_hz[-2]
        changed |= touched != (protected[cell] != 0)
        protected[cell] = touched
    return changed


@kernel
def choose_mask(rules: MaskRules, p_busy: F64, risk: F64, notched: U8) -> int:
    """Notch what is protected or likely busy, but leave a band to work in. Returns flags."""
    protected, lit, width = rules.protected, rules.lit, rules.min_free
    for m in lanes(len(notched)):
        notched[m] = (p_busy[m] > rules.threshold) | (protected[m] != 0)
    free, free_lit = 0, False
    for m in range(len(notched)):
        free = 0 if notched[m] else free + 1
        free_lit = free > 0 and (free_lit or lit[m] != 0)
        if free_lit and free >= width:
            return 0
    first = _safest_band(rules, risk)
    if first < 0 or rules.mute:
        for m in range(len(notched)):
            notched[m] = 1
        return PROTECTION_UNMET if first < 0 else BARRAGE | MUTED
    for m in range(first, first + width):
        notched[m] = 0
    return BARRAGE


@kernel
def _safest_band(rules: MaskRules, risk: F64) -> int:
    """The first sub-channel of the allowed band with least risk, or -1. Ties go to the middle."""
    last = len(risk) - rules.min_free
    best, least = -1, np.inf
    for first in range(last + 1):
        total, lit, protected = _TIE_BREAK * abs(2 * first - last), False, False
        for m in range(first, first + rules.min_free):
            total += risk[m]
            lit |= rules.lit[m] != 0
            protected |= rules.protected[m] != 0
        if lit and not protected and total < least:
            best, least = first, total
    return best


@kernel
def find_runs(protected: U8, notched: U8, runs: I64) -> int:
    """Fill `runs` and return how many there are. No notch gives one run of every cell."""
    gap = len(notched)
    gap_free = not (protected[gap] or (notched[0] and notched[gap - 1]))
    count, length = 0, 0
    for cell in range(gap + 1):
        free = gap_free if cell == gap else notched[cell] == 0
        length = length + 1 if free else 0
        count += length == 1
        if free:
            runs[count - 1, 0] = cell + 1 - length
            runs[count - 1, 1] = length
    if count > 1 and gap_free and not notched[0]:  # the last run goes on into the first
        count -= 1
        runs[0, 0] = runs[count, 0]
        runs[0, 1] += runs[count, 1]
    return count
