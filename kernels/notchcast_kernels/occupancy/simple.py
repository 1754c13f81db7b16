"""The experts that look at one sub-channel's own recent past."""

import numpy as np

from notchcast_kernels.arrays import F64
from notchcast_kernels.jit import kernel
from notchcast_kernels.lanes import convert, lanes
from notchcast_kernels.occupancy import chains, tables
from notchcast_kernels.occupancy.expert import Expert, Scene, Stateless, inlined
from notchcast_kernels.occupancy.history import LONGEST_RUN, row_of


@inlined
def _chain(_: Stateless, scene: Scene, ahead: int, prior: F64, out: F64) -> None:
    chains.predict(scene.chains, scene.history, ahead, out)


@kernel
def _mean(_: Stateless, scene: Scene, ahead: int, prior: F64, out: F64) -> None:
    for channel in lanes(out.size):
        out[channel] = scene.chains.rates[chains.MEAN, channel]


@kernel
def _latest(_: Stateless, scene: Scene, ahead: int, prior: F64, out: F64) -> None:
    for channel in lanes(out.size):
        out[channel] = scene.history.latest[channel] > 0


@kernel
def _by_run_length(table: tables.Table, scene: Scene, ahead: int, prior: F64, out: F64) -> None:
    runs, now, contexts = scene.history.runs, scene.history.now[0], table.contexts
    for channel in lanes(out.size):
        contexts[channel] = convert(runs[row_of(now), channel], np.int16) + LONGEST_RUN
    tables.look_up(table, now, prior, out)


CHAIN, MEAN, LATEST = Expert("chain", _chain), Expert("mean", _mean), Expert("latest", _latest)
RUN_LENGTH = Expert(
    "run_length",
    _by_run_length,
    tables.learn,
    lambda channels, lead, _: tables.new_table(2 * LONGEST_RUN + 1, channels, lead),
)
