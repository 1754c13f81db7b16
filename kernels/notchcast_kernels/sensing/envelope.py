"""Tells the receiver's own shape from the steady emitters that stand on it.

Over the inner 65% of the band a receiver is gentle and, but for a tilt and some ripple, the same on
both sides, with perhaps a narrow hump at DC. Further out each side only falls, as steeply as it
likes, but not to a level terrace within the inner 70%. The outline is the highest such curve under
the background, and what clears it is an emitter.

All is in dB, over equal parts of the band; u runs from 0 at the centre to 1 at either edge.
"""

import math
from typing import NamedTuple

import numpy as np

from notchcast_kernels.arrays import F64
from notchcast_kernels.jit import kernel
from notchcast_kernels.sensing.cluster import quantile

MOST_PARTS = 64
_NARROWEST_FILTER = 0.7  # of the band; a receiver would sample more slowly behind one narrower
INNER = 0.65  # where such a filter has barely begun to fall
_LEAST_STEP_DB = 1.3  # just under the default margin, so the weakest block that counts is seen
_RIPPLE_DB = 5.0  # a swell this high is ripple, if it is smooth
_RIPPLE_CROWDS = 0.35  # past this u, a Chebyshev filter's ripple is as abrupt as an emitter
_TILT_DB = 10.0  # from edge to edge
_SLOPE_DB, _BEND_DB = 10.0, 35.0  # per unit u, and per u²: above a fifth-order CIC's droop
_HUMP_DB, _HUMP_WIDTH = 12.0, 0.1  # flicker noise around DC
_TERRACE_RATIO = 2.0  # of its drop to its own unevenness: more than where a gentle skirt ends
_STOP_BAND_DB = 10.0  # this far down, a filter's sidelobes may rise again


class Parts(NamedTuple):
    """Rewritten by each fit. Only the first few are used while the background is noisy."""

    height: F64  # of the background
    doubt: F64  # the most that chance puts between two heights
    outline: F64
    emitter: F64  # nonzero where there is one
    fold: F64  # at each u, the lower side


def new_parts() -> Parts:
    return Parts(*np.zeros((5, MOST_PARTS)))


@kernel
def find_emitters(parts: Parts, half: int, bins: int) -> None:
    """Fill `outline` and `emitter` from the `height` and `doubt` of 2·half parts of `bins`."""
    inner = math.ceil(INNER * half)
    tilt = _tilt(parts, half, inner)
    for part in range(2 * half):
        parts.height[part] -= tilt * (part - half)
    _fold(parts, half, inner)
    for side in range(2):  # a bin stands at its low edge, so the low side's are further out
        _take_terrace(parts, half, inner, side, _NARROWEST_FILTER - (1 - side) * 2 / bins)
    _climb(parts, half, inner)
    _descend(parts, half, inner)
    _mark(parts, half)
    for part in range(2 * half):
        parts.height[part] += tilt * (part - half)
        parts.outline[part] += tilt * (part - half)


@kernel
def _tilt(parts: Parts, half: int, inner: int) -> float:
    """Per part: how fast the two sides draw apart, wherever they do so gently."""
    height, lag = parts.height, max(1, half // 8)
    apart = span = moment = inertia = before = 0.0
    for u in range(lag // 2, inner - 1, lag):
        difference, length = height[half + u] - height[half - 1 - u], min(2 * lag, 2 * u + 1)
        if abs(difference - before) < _TILT_DB * lag / half + 2 * parts.doubt[half + u]:
            apart, span = apart + difference - before, span + length
            moment, inertia = moment + apart * span, inertia + span * span
        before = difference
    # Shrunk by the ratio of the scatter to a usual tilt, since short or noisy spans prove little.
    tilt = moment / (inertia + lag * lag + (parts.doubt[half] * half / 4) ** 2)
    return min(max(tilt, -_TILT_DB / (2 * half)), _TILT_DB / (2 * half))


@kernel
def _fold(parts: Parts, half: int, inner: int) -> None:
    """The lower side at each u. The lowest tenth is passed over, since it may be a notch."""
    height, fold = parts.height, parts.fold
    lowest = quantile(height[half - inner :], 2 * inner, inner // 5)
    for u in range(inner):
        fold[u] = max(min(height[half + u], height[half - 1 - u]), lowest)
    if 1 < inner < half:  # the last may hold an emitter's end, or a roll-off that both sides share
        right, left = half + inner - 1, half - inner
        shared = max(height[right - 1], height[left + 1]) - max(height[right], height[left])
        lower = min(max(height[right], height[right + 1]), max(height[left], height[left - 1]))
        fold[inner - 1] = lower + max(shared, 0.0)


@kernel
def _take_terrace(parts: Parts, half: int, inner: int, side: int, latest: float) -> None:
    """End the fold on the floor beside a wide emitter: a level stretch under all that is within.

    A filter that has begun to fall by u = `latest` goes on falling. A notch rises again.
    """
    height, fold, step, length = parts.height, parts.fold, 2 * side - 1, max(half // 8, 2)
    plateau = math.inf
    for start in range(2, min(int(latest * half), half - length, inner + 1) + 1):
        plateau, first = min(plateau, fold[start - 2]), half - 1 + side + step * start
        least = max(parts.doubt[first], _LEAST_STEP_DB)
        if 2 * start > half and plateau - height[first] > least:
            top, bottom = -math.inf, math.inf
            for u in range(half - start):
                top = max(top, height[first + step * u])
                bottom = min(bottom, height[first + step * u]) if u < length else bottom
            if top - bottom < min((plateau - top - least) / _TERRACE_RATIO, _RIPPLE_DB):
                for u in range(min(start, inner - 1), inner):
                    fold[u] = min(fold[u], height[first])
                return


@kernel
def _climb(parts: Parts, half: int, inner: int) -> None:
    """Follow the fold toward the centre, but pass level under whatever begins with a step."""
    fold, outline = parts.fold, parts.outline[half:]
    outline[inner - 1], foot = fold[inner - 1], 0
    for u in range(inner - 2, -1, -1):
        doubt = max(parts.doubt[half + u], parts.doubt[half - 1 - u])
        gentle = (_SLOPE_DB + _BEND_DB * (u + 1) / half) / half
        rise, before = fold[u] - fold[u + 1], min(u + 2, inner - 1)
        step = max(gentle + doubt, _LEAST_STEP_DB)
        if foot:
            regained = gentle * (foot - u) / 2 if rise < -step else 0.0
            if fold[u] < outline[foot] + regained + max(doubt, _LEAST_STEP_DB):
                foot = 0
        elif fold[u] - outline[before] > step + gentle:
            foot = before
        elif rise > step:
            foot = u + 1
        outline[u] = outline[foot] if foot else fold[u]
    for u in range(1 + math.ceil(_HUMP_WIDTH * half), inner):  # DC may have a notch, too
        outline[u] = min(outline[u], outline[u - 1])
    if foot <= _HUMP_WIDTH * half + 1 and half > 8 and fold[0] < outline[0] + _HUMP_DB:
        for u in range(foot):
            outline[u] = fold[u]


@kernel
def _descend(parts: Parts, half: int, inner: int) -> None:
    """Mirror the inner outline, and follow each side down from its end."""
    height, outline = parts.height, parts.outline
    for u in range(inner):
        outline[half - 1 - u] = outline[half + u]
    shoulder = outline[half + inner - 1]
    for side in range(2):
        lowest, step = shoulder, 2 * side - 1
        for u in range(inner, half):
            part = half - 1 + side + step * u
            mirror = 2 * half - 1 - part
            lowest = min(lowest, height[part])
            sidelobe = max(height[mirror], height[mirror + step]) + _LEAST_STEP_DB
            outline[part] = max(lowest, min(sidelobe, shoulder - _STOP_BAND_DB))


@kernel
def _mark(parts: Parts, half: int) -> None:
    """An emitter is too high for ripple, or tops a stretch above the outline that has a step."""
    height, outline = parts.height, parts.outline
    start, highest_step = 0, 0.0
    filtered = max(height[0], height[2 * half - 1]) < outline[half] - _STOP_BAND_DB
    for part in range(2 * half):
        excess, least = height[part] - outline[part], max(parts.doubt[part], _LEAST_STEP_DB)
        parts.emitter[part] = excess > max(least, _RIPPLE_DB)
        if excess <= least:
            start, highest_step = part + 1, 0.0
            continue
        mirrored = height[part] - height[2 * half - 1 - part] < least
        crowded = filtered and mirrored and abs(part + 0.5 - half) > _RIPPLE_CROWDS * half
        if not crowded and _step(height, part, 2 * half - 1) > least + parts.doubt[part] / 2:
            highest_step = max(highest_step, excess)
        parts.emitter[part] += 0 < highest_step < 2 * excess
        if highest_step == excess:
            for earlier in range(start, part):
                rise = height[earlier] - outline[earlier]
                parts.emitter[earlier] = rise > min(highest_step / 2, _RIPPLE_DB)


@kernel
def _step(height: F64, part: int, last: int) -> float:
    """The larger rise to a part from two away, less the slopes that lead in and out."""
    step = 0.0
    for side in range(-1, 2, 2):
        near, far = min(max(part + 2 * side, 0), last), min(max(part + 3 * side, 0), last)
        behind = min(max(part - side, 0), last)
        slopes = max(height[near] - height[far], 0.0) + max(height[behind] - height[part], 0.0)
        step = max(step, height[part] - height[near] - slopes)
    return step
