"""The ensemble's OS-ELM: which sub-channel leads to which, for whatever the templates leave over.

Its hidden layer sees the idle intervals, bounded as 1 / (1 + idle/4), and its direct links see the
busy bits. It learns a random hopper's table, and how one part of the band bears on another.
"""

import math
from typing import NamedTuple

import numpy as np

from notchcast_kernels import oselm
from notchcast_kernels.arrays import F64
from notchcast_kernels.jit import kernel
from notchcast_kernels.occupancy.cycles import NO_SLOT, explain
from notchcast_kernels.occupancy.expert import Expert, Scene
from notchcast_kernels.occupancy.history import DEPTH
from notchcast_kernels.state import Scratch

HIDDEN_UNITS = 8  # few: the direct links carry a hopper's table, and an update costs features²
# A random hopper can pass for a cycle for a while, so only long-steady templates hide anything.
STEADY_PULSES = np.int64(256)
OFFSET = 1e-3  # on the links and the target: decaying toward exactly zero would end in denormals


class Transitions(NamedTuple):
    elm: oselm.OsElm
    features: F64  # (lead + 1, features) of the pulses whose target is still to come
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
        elm, np.zeros((lead + 1, elm.features.size)), np.zeros(channels), np.zeros(channels)
    )


@kernel
def _predict(model: Transitions, scene: Scene, lead: int, prior: F64, out: F64) -> None:
    history, cycles, now = scene.history, scene.cycles, scene.history.now[0]
    elm, latest, explained, recency = model.elm, history.latest, model.explained, model.scratch
    explain(cycles, now, NO_SLOT, STEADY_PULSES, explained)
    for channel in range(out.size):
        recency[channel] = (1.0 - explained[channel]) / (1.0 + max(-latest[channel], 0) / 4)
    oselm.activate(elm, recency)
    features = model.features[now % (lead + 1)]
    for i in range(features.size):
        features[i] = elm.features[i]
    for channel in range(out.size):
        features[HIDDEN_UNITS + channel] = recency[channel] * (latest[channel] > 0) + OFFSET
    oselm.multiply(elm.readout, features, out)
    scheduled = model.scratch
    explain(cycles, now + lead, NO_SLOT, STEADY_PULSES, scheduled)
    for channel in range(out.size):
        rest = min(max(out[channel] - OFFSET, 0.0), 1.0)
        out[channel] = scheduled[channel] + (1.0 - scheduled[channel]) * rest


@kernel
def _learn(model: Transitions, scene: Scene, judged: bool) -> None:
    """Learn the newest pulse from the features of `lead` pulses before."""
    if not judged:
        return
    target, explained, now = model.scratch, model.explained, scene.history.now[0]
    for channel in range(target.size):
        run = scene.history.runs[now % DEPTH, channel]
        target[channel] = (run > 0) + OFFSET if run and explained[channel] < 0.5 else math.nan
    oselm.update(model.elm, model.features[(now + 1) % model.features.shape[0]], target)


EXPERT = Expert("oselm", _predict, _learn, _new)
