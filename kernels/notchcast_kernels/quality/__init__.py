"""Scores live predictions, and sense-and-react beside them, once their pulse is sensed."""

from typing import NamedTuple

import numpy as np

from notchcast_kernels.arrays import F64, I8, I64, U8
from notchcast_kernels.jit import kernel

METHODS = ("predict", "react")
MEASURES = ("scored", "squared_error", "collisions", "wasted")
_SLOTS = 128  # more than the longest lead


class Ledger(NamedTuple):
    pulses: I64  # the pulse that each slot was decided for
    p_busy: F64  # (slots, methods, channels)
    notched: U8
    last_sensed: U8
    totals: F64  # (methods, measures), summed over sub-channels and pulses
    lead: int


def new_ledger(channels: int, lead: int) -> Ledger:
    return Ledger(
        pulses=np.full(_SLOTS, -1),
        p_busy=np.zeros((_SLOTS, len(METHODS), channels)),
        notched=np.zeros((_SLOTS, len(METHODS), channels), np.uint8),
        last_sensed=np.zeros(channels, np.uint8),
        totals=np.zeros((len(METHODS), len(MEASURES))),
        lead=lead,
    )


@kernel
def enter(ledger: Ledger, pulse: int, busy: I8, p_busy: F64, notched: U8) -> None:
    """Score what was decided for `pulse`, and note what is now decided for `pulse + lead`."""
    if ledger.pulses[pulse % _SLOTS] == pulse:
        ledger.pulses[pulse % _SLOTS] = -1
        _score(ledger, pulse % _SLOTS, busy)
    slot = (pulse + ledger.lead) % _SLOTS
    ledger.pulses[slot] = pulse + ledger.lead
    chances, notches, last_sensed = ledger.p_busy, ledger.notched, ledger.last_sensed
    for channel in range(busy.size):
        if busy[channel] >= 0:
            last_sensed[channel] = busy[channel]
        chances[slot, 0, channel], notches[slot, 0, channel] = p_busy[channel], notched[channel]
        chances[slot, 1, channel] = notches[slot, 1, channel] = last_sensed[channel]


@kernel
def _score(ledger: Ledger, slot: int, busy: I8) -> None:
    chances, notches, totals = ledger.p_busy, ledger.notched, ledger.totals
    for method in range(len(METHODS)):
        for channel in range(busy.size):
            if busy[channel] >= 0:
                totals[method, 0] += 1.0
                totals[method, 1] += (chances[slot, method, channel] - busy[channel]) ** 2
                totals[method, 2] += busy[channel] > notches[slot, method, channel]
                totals[method, 3] += busy[channel] < notches[slot, method, channel]
