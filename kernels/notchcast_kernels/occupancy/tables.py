"""Turns a context, such as a run length or a share of votes, into a rate of being busy."""

from typing import NamedTuple

import numpy as np

from notchcast_kernels.arrays import F64, I8, I16, I64
from notchcast_kernels.jit import kernel
from notchcast_kernels.lanes import lanes
from notchcast_kernels.occupancy import TINY
from notchcast_kernels.occupancy.expert import Scene
from notchcast_kernels.occupancy.history import row_of
from notchcast_kernels.state import Fixed, Scratch

PRIOR_COUNT = 2.0  # the prior weighs as much as in Laplace's rule of succession
MEMORY = 1024  # samples of a context, which bring a rate's noise to about 0.01
ONE_BUSY = 1 << 32


class Table(NamedTuple):
    """Shared by all sub-channels, so that it fills M times as fast."""

    rates: F64
    counts: F64
    contexts: I16  # (M,) to be looked up; they stay, so the next may build on them
    asked: I16  # (lead + 1, M) the contexts of the pulses whose answer is still to come
    samples: Scratch[F64]  # (M,)
    tallies: Scratch[I64]  # of one pulse, by context: ONE_BUSY if busy, plus 1, for each sample
    tallied: Scratch[I16]  # (M,) the contexts that have any
    memory: Fixed[float]


def new_table(contexts: int, channels: int, lead: int, memory: float = MEMORY) -> Table:
    return Table(
        rates=np.zeros(contexts),
        counts=np.zeros(contexts),
        contexts=np.zeros(channels, np.int16),
        asked=np.zeros((lead + 1, channels), np.int16),
        samples=np.zeros(channels),
        tallies=np.zeros(contexts, np.int64),
        tallied=np.zeros(channels, np.int16),
        memory=float(memory),
    )


@kernel
def look_up(table: Table, now: int, prior: F64, out: F64) -> None:
    """p = prior + (rate − prior)·n / (n + 2), for each of `table.contexts` with its n samples."""
    rates, counts, contexts = table.rates, table.counts, table.contexts
    row, samples = now % table.asked.shape[0], table.samples
    for cell in range(out.size):
        context = np.uint16(contexts[cell])
        out[cell], samples[cell] = rates[context], counts[context]
    for channel in lanes(out.size):
        table.asked[row, channel] = contexts[channel]
        trust = samples[channel] / (samples[channel] + PRIOR_COUNT)
        out[channel] = prior[channel] + trust * (out[channel] - prior[channel])


@kernel
def learn(table: Table, scene: Scene, judged: bool) -> None:
    """Answer the look-up of `lead` pulses before. A pulse's samples of a context count alike."""
    if not judged:
        return
    rates, counts, tallies, now = table.rates, table.counts, table.tallies, scene.history.now[0]
    runs, asked = scene.history.runs[row_of(now)], table.asked[(now + 1) % len(table.asked)]
    for index in range(_tally(asked, runs, tallies, table.tallied)):
        context = np.uint16(table.tallied[index])
        busy, samples = tallies[context] // ONE_BUSY, tallies[context] % ONE_BUSY
        count = counts[context] + samples
        # One by one, they would have pushed each other out of a full memory too.
        weight = min(count, max(table.memory + 0.5 * (samples - 1), samples))
        rates[context] += (busy + samples * (TINY - rates[context])) / weight
        counts[context], tallies[context] = min(count, table.memory), 0


@kernel
def _tally(contexts: I16, runs: I8, tallies: I64, tallied: I16) -> int:
    """Returns how many contexts have samples."""
    count = 0
    for channel in range(runs.size):
        context, sensed = np.uint16(contexts[channel]), runs[channel] != 0
        before = tallies[context]
        tallies[context], tallied[count] = before + sensed + ONE_BUSY * (runs[channel] > 0), context
        count += sensed & (before == 0)
    return count
