"""Turns a context, such as a run length or a share of votes, into a rate of being busy."""

from typing import NamedTuple

import numpy as np

from notchcast_kernels.arrays import F64, I16
from notchcast_kernels.jit import kernel
from notchcast_kernels.occupancy import TINY
from notchcast_kernels.occupancy.expert import Scene
from notchcast_kernels.occupancy.history import DEPTH
from notchcast_kernels.state import Fixed

PRIOR_COUNT = 2.0  # the prior weighs as much as in Laplace's rule of succession
MEMORY = 1024  # samples of a context, which bring a rate's noise to about 0.01


class Table(NamedTuple):
    """Shared by all sub-channels, so that it fills M times as fast."""

    rates: F64
    counts: F64
    contexts: I16  # (M,) to be looked up; they stay, so the next may build on them
    asked: I16  # (lead + 1, M) the contexts of the pulses whose answer is still to come
    memory: Fixed[float]


def new_table(contexts: int, channels: int, lead: int, memory: float = MEMORY) -> Table:
    return Table(
        rates=np.zeros(contexts),
        counts=np.zeros(contexts),
        contexts=np.zeros(channels, np.int16),
        asked=np.zeros((lead + 1, channels), np.int16),
        memory=float(memory),
    )


@kernel
def look_up(table: Table, now: int, prior: F64, out: F64) -> None:
    """p = prior + (rate − prior)·n / (n + 2), for each of `table.contexts` with its n samples."""
    rates, counts, contexts, asked = table.rates, table.counts, table.contexts, table.asked
    row = now % asked.shape[0]
    for channel in range(out.size):
        context = asked[row, channel] = contexts[channel]
        trust = counts[context] / (counts[context] + PRIOR_COUNT)
        out[channel] = prior[channel] + trust * (rates[context] - prior[channel])


@kernel
def learn(table: Table, scene: Scene, judged: bool) -> None:
    """Answer the look-up of `lead` pulses before."""
    if not judged:
        return
    rates, counts, asked, now = table.rates, table.counts, table.asked, scene.history.now[0]
    runs, row = scene.history.runs[now % DEPTH], (now + 1) % asked.shape[0]
    for channel in range(runs.size):
        if runs[channel]:
            context = asked[row, channel]
            counts[context] = min(counts[context] + 1.0, table.memory)
            rates[context] += ((runs[channel] > 0) + TINY - rates[context]) / counts[context]
