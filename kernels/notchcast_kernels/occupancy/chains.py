"""Rates and Markov chains: what is left to say about an emitter that keeps no schedule."""

from typing import NamedTuple

import numpy as np

from notchcast_kernels.arrays import F64
from notchcast_kernels.jit import kernel
from notchcast_kernels.lanes import lanes, pack, where
from notchcast_kernels.occupancy import TINY, series
from notchcast_kernels.occupancy.history import History, row_of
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
    rates, lead, target = chains.rates, chains.lead, history.now[0] + ahead
    for channel in lanes(out.size):
        after_idle, after_busy = rates[AFTER_IDLE, channel], rates[AFTER_BUSY, channel]
        p_busy = where(history.latest[channel] > 0, after_busy, after_idle)
        beyond = target - lead - history.sensed_at[channel]
        if pack(beyond > 0, channel):
            fall = series.log(max(after_busy - after_idle, TINY)) * beyond * (1.0 / lead)
            kept, mean = series.exp(max(fall, -30.0)), rates[MEAN, channel]  # no denormals
            p_busy = where(beyond > 0, mean + (p_busy - mean) * kept, p_busy)
        out[channel] = p_busy


@kernel
def learn(chains: Chains, history: History) -> None:
    runs, rates, counts, now = history.runs, chains.rates, chains.counts, history.now[0]
    for channel in lanes(runs.shape[1]):
        run, before = runs[row_of(now), channel], runs[row_of(now - chains.lead), channel]
        sensed, busy = run != 0, where(run > 0, 1.0 + TINY, TINY)
        for row, applies in enumerate((sensed & (before < 0), sensed & (before > 0), sensed)):
            rate, count = rates[row, channel], counts[row, channel]
            more = min(count + 1.0, MEMORY_PULSES)
            counts[row, channel] = where(applies, more, count)
            rates[row, channel] = where(applies, rate + (busy - rate) / more, rate)
