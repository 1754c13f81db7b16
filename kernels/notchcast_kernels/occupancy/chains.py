"""Rates and Markov chains: what is left to say about an emitter that keeps no schedule."""

import math
from typing import NamedTuple

import numpy as np

from notchcast_kernels.arrays import F64
from notchcast_kernels.jit import kernel
from notchcast_kernels.occupancy import TINY
from notchcast_kernels.occupancy.history import DEPTH, History
from notchcast_kernels.state import Fixed

# Each sub-channel's rate of being busy: `lead` pulses after idle, after busy, and overall.
AFTER_IDLE, AFTER_BUSY, MEAN = range(3)
MEMORY_PULSES = 2048.0  # long, since a rate's own noise adds to the error on random traffic


class Chains(NamedTuple):
    rates: F64  # (3, M)
    counts: F64
    lead: Fixed[int]


def new_chains(channels: int, lead: int) -> Chains:
    rates, counts = np.zeros((2, 3, channels))
    # Idle is presumed to last. Busy is not: a lone full-band spike would cost dear on each channel.
    rates[AFTER_BUSY], counts[AFTER_BUSY], counts[AFTER_IDLE] = 0.5, 1.0, 0.5
    return Chains(rates, counts, lead)


@kernel
def predict(chains: Chains, history: History, ahead: int, out: F64) -> None:
    """p = mean + (p₁ − mean)·(P₁₁ − P₀₁)^(steps − 1), where a step is `lead` pulses."""
    rates, latest, sensed_at = chains.rates, history.latest, history.sensed_at
    target = history.now[0] + ahead
    for channel in range(out.size):
        p_busy = rates[AFTER_BUSY if latest[channel] > 0 else AFTER_IDLE, channel]
        if target - sensed_at[channel] > chains.lead:
            steps = (target - sensed_at[channel]) / chains.lead
            stickiness = max(rates[AFTER_BUSY, channel] - rates[AFTER_IDLE, channel], TINY)
            kept = math.exp(max(math.log(stickiness) * (steps - 1.0), -30.0))  # no denormals
            p_busy = rates[MEAN, channel] + (p_busy - rates[MEAN, channel]) * kept
        out[channel] = p_busy


@kernel
def learn(chains: Chains, history: History) -> None:
    runs, rates, counts, now = history.runs, chains.rates, chains.counts, history.now[0]
    for channel in range(runs.shape[1]):
        run, before = runs[now % DEPTH, channel], runs[(now - chains.lead) % DEPTH, channel]
        applies = (before < 0, before > 0, True)
        for row in range(len(applies)):
            if run and applies[row]:
                count = counts[row, channel] = min(counts[row, channel] + 1.0, MEMORY_PULSES)
                rates[row, channel] += ((run > 0) + TINY - rates[row, channel]) / count
