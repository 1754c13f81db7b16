"""Scores live predictions, and sense-and-react beside them, once their pulse is sensed."""

from typing import NamedTuple

import numpy as np

from notchcast_kernels.arrays import F64, I8, I64, U8
from notchcast_kernels.jit import kernel

METHODS = ("predict", "react")
MEASURES = ("scored", "squared_error", "collisions", "wasted")
_PREDICT, _REACT = range(len(METHODS))
_SCORED, _SQUARED_ERROR, _COLLISIONS, _WASTED = range(len(MEASURES))
_SLOTS = 128  # more than the longest lead


class Scores(NamedTuple):
    pulses: I64  # the pulse that each slot was decided for
    p_busy: F64  # (slots, methods, channels)
    notched: U8
    last_sensed: U8
    totals: F64  # (methods, measures), summed over sub-channels and pulses
    lead: int


def new_scores(channels: int, lead: int) -> Scores:
    return Scores(
        pulses=np.full(_SLOTS, -1),
        p_busy=np.zeros((_SLOTS, len(METHODS), channels)),
        notched=np.zeros((_SLOTS, len(METHODS), channels), np.uint8),
        last_sensed=np.zeros(channels, np.uint8),
        totals=np.zeros((len(METHODS), len(MEASURES))),
        lead=lead,
    )


@kernel
def update(scores: Scores, pulse: int, busy: I8, p_busy: F64, notched: U8) -> None:
    """Score what was decided for `pulse`, and note what is now decided for `pulse + lead`."""
    if scores.pulses[pulse % _SLOTS] == pulse:
        scores.pulses[pulse % _SLOTS] = -1
        _score(scores, pulse % _SLOTS, busy)
    slot = (pulse + scores.lead) % _SLOTS
    scores.pulses[slot] = pulse + scores.lead
    chances, notches, last_sensed = scores.p_busy, scores.notched, scores.last_sensed
    for channel in range(busy.size):
        if busy[channel] >= 0:
            last_sensed[channel] = busy[channel]
        chances[slot, _PREDICT, channel] = p_busy[channel]
        notches[slot, _PREDICT, channel] = notched[channel]
        chances[slot, _REACT, channel] = notches[slot, _REACT, channel] = last_sensed[channel]


@kernel
def _score(scores: Scores, slot: int, busy: I8) -> None:
    chances, notches, totals = scores.p_busy, scores.notched, scores.totals
    for method in range(len(METHODS)):
        for channel in range(busy.size):
            if busy[channel] >= 0:
                totals[method, _SCORED] += 1.0
                totals[method, _SQUARED_ERROR] += (
                    chances[slot, method, channel] - busy[channel]
                ) ** 2
                totals[method, _COLLISIONS] += busy[channel] > notches[slot, method, channel]
                totals[method, _WASTED] += busy[channel] < notches[slot, method, channel]
