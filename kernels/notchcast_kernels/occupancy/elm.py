"""The ensemble's OS-ELM: which sub-channel leads to which, for whatever the templates leave over.

Its hidden layer sees the idle intervals, bounded as 1 / (1 + idle/4), and its direct links see the
busy bits. It learns a random hopper's table, and how one part of the band bears on another.
"""

import math
from typing import NamedTuple

import numpy as np

from notchcast_kernels import oselm
from notchcast_kernels.arrays import F64, I64
from notchcast_kernels.jit import kernel
from notchcast_kernels.lanes import lanes, total, where
from notchcast_kernels.matrices import multiply
from notchcast_kernels.occupancy.cycles import NO_SLOT, explain
from notchcast_kernels.occupancy.expert import Expert, Scene
from notchcast_kernels.occupancy.history import row_of
from notchcast_kernels.state import Scratch

HIDDEN_UNITS = 8  # few: the direct links carry a hopper's table, and an update costs features²
# A random hopper can pass for a cycle for a while, so only long-steady templates hide anything.
STEADY_PULSES = 256
OFFSET = 1e-3  # on the links and the target: decaying toward exactly zero would end in denormals
SCATTERED_COST = 16  # of reading one column of the readout, over its share of reading them all


class Transitions(NamedTuple):
    elm: oselm.OsElm
    features: F64  # (lead + 1, features) of the pulses whose target is still to come
    link_sums: F64  # (M,) of the readout's weights on the links
    columns: Scratch[I64]
    explained: Scratch[F64]  # (M,) by the templates, on the newest pulse
    scratch: Scratch[F64]


def _new(channels: int, lead: int, seed: int) -> Transitions:
    elm = oselm.new_oselm(
        channels,
        HIDDEN_UNITS,
        channels,
        direct_links=True,
        forgetting=0.9997,  # long, since a sub-channel teaches only while it is busy
        ridge=1.0,  # one sample's worth
        weight_scale=2.0,  # one busy input reaches the sigmoid's bend
        seed=seed,
    )
    return Transitions(
        elm=elm,
        features=np.zeros((lead + 1, elm.features.size)),
        link_sums=np.zeros(channels),
        columns=np.zeros(elm.features.size, np.int64),
        explained=np.zeros(channels),
        scratch=np.zeros(channels),
    )


@kernel
def _predict(model: Transitions, scene: Scene, lead: int, prior: F64, out: F64) -> None:
    history, cycles, now = scene.history, scene.cycles, scene.history.now[0]
    elm, latest, explained, recency = model.elm, history.latest, model.explained, model.scratch
    explain(cycles, now, NO_SLOT, STEADY_PULSES, explained)
    for channel in lanes(out.size):
        recency[channel] = (1.0 - explained[channel]) / (1.0 + min(latest[channel], 0) * -0.25)
    oselm.activate(elm, recency)
    features = model.features[now % (lead + 1)]
    for i in lanes(features.size):
        features[i] = elm.features[i]
    for channel in lanes(out.size):
        link = where(latest[channel] > 0, recency[channel], 0.0)
        features[channel + HIDDEN_UNITS] = link + OFFSET
    _read_out(model, features, out)
    scheduled = model.scratch
    explain(cycles, now + lead, NO_SLOT, STEADY_PULSES, scheduled)
    for channel in lanes(out.size):
        rest = min(max(out[channel] - OFFSET, 0.0), 1.0)
        out[channel] = scheduled[channel] + (1.0 - scheduled[channel]) * rest


@kernel
def _read_out(model: Transitions, features: F64, out: F64) -> None:
    """β·h. Most links of a wide band are at OFFSET, and `link_sums` then stands in for them."""
    readout, columns, most = model.elm.readout, model.columns, features.size // SCATTERED_COST
    count = _list_columns(features, columns) if most > HIDDEN_UNITS else features.size
    if count > most:
        multiply(readout, features, out)
        return
    for channel in range(out.size):
        chance = OFFSET * model.link_sums[channel]
        for column in columns[:count]:
            is_link = HIDDEN_UNITS <= column < features.size - 1
            chance += readout[channel, column] * (features[column] - OFFSET * is_link)
        out[channel] = chance


@kernel
def _list_columns(features: F64, columns: I64) -> int:
    """Those that are not at OFFSET. Returns how many."""
    count = 0
    for column in range(features.size):
        columns[count] = column
        count += (column < HIDDEN_UNITS) | (features[column] != OFFSET)
    return count


@kernel
def _learn(model: Transitions, scene: Scene, judged: bool) -> None:
    """Learn the newest pulse from the features of `lead` pulses before."""
    if not judged:
        return
    target, explained, now = model.scratch, model.explained, scene.history.now[0]
    for channel in lanes(target.size):
        run = scene.history.runs[row_of(now), channel]
        teaches = (run != 0) & (explained[channel] < 0.5)
        target[channel] = where(teaches, where(run > 0, 1.0, 0.0) + OFFSET, math.nan)
    oselm.update(model.elm, model.features[(now + 1) % model.features.shape[0]], target)
    _follow_links(model.elm, target, model.link_sums)


@kernel
def _follow_links(elm: oselm.OsElm, target: F64, link_sums: F64) -> None:
    """Each row of the readout has just moved by its error times the gain."""
    gains = 0.0
    for channel in lanes(target.size):
        gains += elm.gain[channel + HIDDEN_UNITS]
    gain = total(gains)
    for channel in lanes(target.size):
        error = target[channel] - elm.prediction[channel]
        link_sums[channel] += where(abs(error) >= 0.0, gain * error, 0.0)  # NaN fails the test


EXPERT = Expert("oselm", _predict, _learn, _new)
