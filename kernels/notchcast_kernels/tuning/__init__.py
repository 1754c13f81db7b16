"""Between a pulse's sub-channels and the cells of radio frequency in which occupancy is learned.

A cell is as wide as a sub-channel, so off the grid each sub-channel straddles two. Marking both on
the way in, and notching both on the way out, would waste two sub-channels an emitter. So each cell
also keeps where in it a busy run last began or ended. Each new carrier cuts the band elsewhere,
which narrows down a fixed emitter's edges.

A place is a whole number of UNITs from the grid's lower end. `at` is that of the band's lower edge.
"""

from typing import NamedTuple

import numpy as np

from notchcast_kernels.arrays import F64, I8, I64, U8
from notchcast_kernels.jit import kernel

UNIT = 1 << 16  # to a cell; a carrier is rounded far more finely than any spectrum resolves it
_STEPS = 32  # to a cell, at which edges are told apart
_STEP = UNIT // _STEPS
SLIVER = 7 * _STEP  # an emitter 15 dB over the noise can reach this far into a sub-channel unheard
_LOCATED = UNIT - 2 * _STEP  # one carrier alone leaves an edge more room than this
_REFUTED_CARRIERS = 32  # an edge may be at a place again once this many carriers have agreed
_LOW, _HIGH = range(2)  # a run's two edges
_NEVER = -1
_GAP_PULSES = 4  # a lone idle sub-channel is trusted after this many
_GAP_DOUBT_PULSES = (
    1024  # and once it was busy, only after so many more: longer than most hop lists
)


class Edges(NamedTuple):
    refuted: U8  # (2, steps) above 0 where such an edge was lately seen nearby, and not here
    margins: I64  # (2, cells) clear from that end of the cell, when a run last ended in it
    pinned: U8  # (2, cells) the margin holds at any carrier, and not only at the one that found it
    seen_at: I64  # (cells,) the band's place when it was last busy
    gaps: I64  # (M,) pulses on which a sub-channel was idle between two busy cells
    gaps_at: I64  # (1,) the band's place, for which they were counted
    was_busy: U8  # (M,) on the last pulse


def new_edges(cells: int, channels: int) -> Edges:
    return Edges(
        np.zeros((2, cells * _STEPS), np.uint8),
        np.zeros((2, cells), np.int64),
        np.zeros((2, cells), np.uint8),
        np.full(cells, _NEVER),
        np.zeros(channels, np.int64),
        np.full(1, _NEVER),
        np.zeros(channels, np.uint8),
    )


@kernel
def sense_cells(edges: Edges, at: int, busy: I8, sliver: int, cells: I8) -> None:
    """Fill `cells` with 1, 0, or -1 for not sensed. Idle says nothing of a `sliver` at each end."""
    cells[:] = -1
    first, cut = divmod(at, UNIT)
    sliver *= cut > 0  # on the grid every carrier cuts alike, and none can tell what another missed
    for m in range(len(busy) + (cut > 0)):
        above = busy[m] if m < len(busy) else -1
        below = above if not cut else busy[m - 1] if m else -1
        if above >= 0 and below >= 0:
            cells[first + m] = 0
        elif above == 0:
            cells[first + m] = _half_seen(edges, at, first + m, _LOW, cut, sliver)
        elif below == 0:
            cells[first + m] = _half_seen(edges, at, first + m, _HIGH, UNIT - cut, sliver)
    _doubt_sliver(edges, first + 1, _LOW, cut + sliver - UNIT, cells)
    _doubt_sliver(edges, first + len(busy) - 1, _HIGH, sliver - cut if cut else 0, cells)
    start = 0
    for m in range(len(busy)):
        if busy[m] <= 0:
            start = m + 1
        elif m + 1 == len(busy) or busy[m + 1] <= 0:
            low_seen = start > 0 and busy[start - 1] == 0
            high_seen = m + 1 < len(busy) and busy[m + 1] == 0
            low, high = at + start * UNIT, at + (m + 1) * UNIT
            doubt = 0 if _has_hopped(edges, at, start, m + 1) else sliver
            _mark_run(edges, at, low, high, low_seen, high_seen, doubt, cells)
    _count_gaps(edges, at, busy, cells)
    for m in range(len(busy)):
        edges.was_busy[m] = busy[m] > 0


@kernel
def predict_channels(edges: Edges, at: int, cells: F64, out: F64) -> None:
    """Row by row. A cell's margin is busy only when a run goes on into the next cell."""
    first, cut = divmod(at, UNIT)
    for m in range(out.shape[1]):
        low, high = first + m, first + m + (cut > 0)
        low_reaches = not _is_clear(edges, low, _HIGH, UNIT - cut)
        high_reaches = not _is_clear(edges, high, _LOW, cut)
        bridged = at != edges.gaps_at[0] or edges.gaps[m] < _GAP_PULSES
        for row in range(len(out)):
            p_low, p_high = cells[row, low], cells[row, high]
            p_both = min(p_low, p_high) * bridged
            out[row, m] = max(p_both, p_low * low_reaches, p_high * high_reaches)


@kernel
def used_cells(at: int, used: I8, cells: I8) -> None:
    """1 where a used sub-channel touches, else -1 where an unknown one does, else 0."""
    cells[:] = 0
    first, cut = divmod(at, UNIT)
    for m in range(len(used)):
        for cell in range(first + m, first + m + 1 + (cut > 0)):
            if used[m] and cells[cell] <= 0:
                cells[cell] = used[m]


@kernel
def _count_gaps(edges: Edges, at: int, busy: I8, cells: I8) -> None:
    """The cells cannot show one idle sub-channel between two emitters."""
    if at != edges.gaps_at[0]:
        edges.gaps[:], edges.gaps_at[0] = 0, at
    first, cut = divmod(at, UNIT)
    for m in range(len(busy) if cut else 0):
        if busy[m] > 0:
            edges.gaps[m] = -_GAP_DOUBT_PULSES
        elif busy[m] == 0 and cells[first + m] > 0 and cells[first + m + 1] > 0:
            edges.gaps[m] += 1


@kernel
def _is_clear(edges: Edges, cell: int, end: int, width: int) -> bool:
    """Whether a run that ends in the cell stays this far from that end of it."""
    margin = edges.margins[end, cell]
    return margin >= width if edges.pinned[end, cell] else margin == width


@kernel
def _half_seen(edges: Edges, at: int, cell: int, hidden_end: int, hidden: int, sliver: int) -> int:
    """Idle as far as it is in view. Is it 0, or -1 since what was heard there may be hidden?"""
    if edges.seen_at[cell] in (at, _NEVER) or _is_clear(edges, cell, hidden_end, hidden):
        return 0
    if not _is_clear(edges, cell, 1 - hidden_end, UNIT - hidden - sliver):
        edges.margins[1 - hidden_end, cell] = UNIT - hidden
        edges.pinned[1 - hidden_end, cell] = False
    return -1


@kernel
def _doubt_sliver(edges: Edges, cell: int, hidden_end: int, hidden: int, cells: I8) -> None:
    """Not sensed, if all that was heard in the cell lies in the sliver at the band's end."""
    if hidden > 0 and cells[cell] == 0 and _is_clear(edges, cell, 1 - hidden_end, UNIT - hidden):
        cells[cell] = -1


@kernel
def _has_hopped(edges: Edges, at: int, start: int, stop: int) -> bool:
    """The run is all new at this carrier, so its edges did not just move by a sliver."""
    return at == edges.gaps_at[0] and not edges.was_busy[start:stop].any()


@kernel
def _mark_run(
    edges: Edges,
    at: int,
    low: int,
    high: int,
    low_seen: bool,
    high_seen: bool,
    sliver: int,
    cells: I8,
) -> None:
    """An edge was seen if the sub-channel beyond it is idle."""
    rise = _find_edge(edges, at, _LOW, low, sliver) if low_seen else _NEVER
    fall = _find_edge(edges, at, _HIGH, high - UNIT, sliver) if high_seen else _NEVER
    if fall != _NEVER and rise >= fall:  # they are the edges of two emitters
        rise = fall = _NEVER
    low, high = (low if rise == _NEVER else rise), (high if fall == _NEVER else fall)
    first, last = low // UNIT, (high - 1) // UNIT
    cells[first : last + 1], edges.seen_at[first : last + 1] = 1, at
    if low_seen:
        edges.margins[_LOW, first], edges.pinned[_LOW, first] = low % UNIT, rise != _NEVER
    if high_seen:
        edges.margins[_HIGH, last], edges.pinned[_HIGH, last] = -high % UNIT, fall != _NEVER


@kernel
def _find_edge(edges: Edges, at: int, end: int, low: int, sliver: int) -> int:
    """The outermost place for it that every recent carrier allows: in the sub-channel from `low`,
    or in the sliver beyond once it is located.

    There is none if emitters nearby take turns, or one has moved.
    """
    refuted, high = edges.refuted[end], low + UNIT
    least, most = (low - sliver, high) if end == _LOW else (low, high + sliver)
    first, stop = least // _STEP, (most - 1) // _STEP + 1
    refuted[max(0, first - _STEPS) : first] = refuted[stop : stop + _STEPS] = _REFUTED_CARRIERS
    is_news = at not in (edges.seen_at[low // UNIT], edges.seen_at[(high - 1) // UNIT])
    lowest, highest, has_room = most, least, False
    for step in range(first, stop):
        if refuted[step]:
            refuted[step] -= is_news
            continue
        # A step that is cut in two is spared by both sub-channels, so alone it proves nothing.
        has_room |= least <= step * _STEP <= most - _STEP
        lowest, highest = min(lowest, max(least, step * _STEP)), min(most, (step + 1) * _STEP)
    if not has_room:
        return _NEVER
    if highest - lowest > _LOCATED:
        lowest, highest = max(lowest, low), min(highest, high)
    return lowest if end == _LOW else highest
