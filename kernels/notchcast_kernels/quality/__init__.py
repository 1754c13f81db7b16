"""Scores live predictions, and sense-and-react beside them, once their pulse is sensed."""

import math
from typing import NamedTuple

import numpy as np

from notchcast_kernels.arrays import F64, I8, I64, U8
from notchcast_kernels.jit import kernel
from notchcast_kernels.lanes import lanes, total, where

METHODS = ("predict", "react")
MEASURES = ("scored", "squared_error", "collisions", "wasted")
_PREDICT, _REACT = range(len(METHODS))
_SCORED, _SQUARED_ERROR, _COLLISIONS, _WASTED = range(len(MEASURES))
_SLOTS = 128  # more than the longest lead
_ROUNDING = 1e-6  # of a sub-channel, so that a step of whole ones is seen as that


class Scores(NamedTuple):
    pulses: I64  # the pulse that each slot was decided for
    p_busy: F64  # (slots, methods, channels)
    notched: U8
    tunings: F64  # each slot's carrier, in sub-channels from the config's
    last_sensed: U8
    last_tuning: F64  # (1,)
    totals: F64  # (methods, measures), summed over sub-channels and pulses
    lead: int


def new_scores(channels: int, lead: int) -> Scores:
    return Scores(
        pulses=np.full(_SLOTS, -1),
        p_busy=np.zeros((_SLOTS, len(METHODS), channels)),
        notched=np.zeros((_SLOTS, len(METHODS), channels), np.uint8),
        tunings=np.zeros(_SLOTS),
        last_sensed=np.zeros(channels, np.uint8),
        last_tuning=np.zeros(1),
        totals=np.zeros((len(METHODS), len(MEASURES))),
        lead=lead,
    )


@kernel
def update(
    scores: Scores,
    pulse: int,
    busy: I8,
    p_busy: F64,
    notched: U8,
    tuning: float,
    next_tuning: float,
) -> None:
    """Score what was decided for `pulse`, and note what is now decided for `pulse + lead`.

    A decision is scored only at its own carrier. Reacting keeps what it last saw of the new band.
    """
    if scores.pulses[pulse % _SLOTS] == pulse and scores.tunings[pulse % _SLOTS] == tuning:
        scores.pulses[pulse % _SLOTS] = -1
        _score(scores, pulse % _SLOTS, busy)
    slot = (pulse + scores.lead) % _SLOTS
    scores.pulses[slot], scores.tunings[slot] = pulse + scores.lead, next_tuning
    chances, notches, last_sensed = scores.p_busy, scores.notched, scores.last_sensed
    reaction = notches[slot, _REACT]
    _retune(last_sensed, tuning - scores.last_tuning[0], reaction)
    for channel in lanes(busy.size):
        last_sensed[channel] = where(busy[channel] >= 0, busy[channel] > 0, reaction[channel])
    scores.last_tuning[0] = tuning
    _retune(last_sensed, next_tuning - tuning, reaction)
    for channel in lanes(busy.size):
        chances[slot, _PREDICT, channel] = p_busy[channel]
        notches[slot, _PREDICT, channel] = notched[channel]
        chances[slot, _REACT, channel] = reaction[channel]


@kernel
def _retune(busy: U8, shift: float, out: U8) -> None:
    """The sub-channels that touch a busy one, once the carrier has risen by `shift` of them."""
    below, above = math.floor(shift + _ROUNDING), math.ceil(shift - _ROUNDING)
    for channel in lanes(busy.size):
        out[channel] = 0
    for offset in range(below, above + 1):
        for channel in lanes(max(-offset, 0), busy.size - max(offset, 0)):
            out[channel] |= busy[channel + offset]


@kernel
def _score(scores: Scores, slot: int, busy: I8) -> None:
    for method in range(len(METHODS)):
        squares, scored, collisions, wasted = 0.0, busy.size, 0, 0
        for channel in lanes(busy.size):
            seen, is_notched = busy[channel], scores.notched[slot, method, channel] > 0
            error = where(seen >= 0, scores.p_busy[slot, method, channel] - seen, 0.0)
            squares, scored = squares + error * error, scored - total(seen < 0)
            collisions += total((seen > 0) & (is_notched == 0))
            wasted += total((seen == 0) & is_notched)
        totals = scores.totals[method]
        totals[_SCORED] += scored
        totals[_SQUARED_ERROR] += total(squares)
        totals[_COLLISIONS] += collisions
        totals[_WASTED] += wasted
