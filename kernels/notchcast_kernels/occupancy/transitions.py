"""The ensemble's OS-ELM: which sub-channel leads to which, for whatever the templates leave over.

Its hidden layer sees the idle intervals, bounded as 1 / (1 + idle/4), and its direct links see the
busy bits. It learns a random hopper's table, and how one part of the band bears on another.
"""

import math
from typing import NamedTuple

import numpy as np

from notchcast_kernels import oselm
from notchcast_kernels.arrays import F64, I8
from notchcast_kernels.jit import kernel
from notchcast_kernels.occupancy.history import History

HIDDEN_UNITS = 8
OFFSET = 1e-3  # on the links and the target: decaying toward exactly zero would end in denormals


class Transitions(NamedTuple):
    elm: oselm.OsElm
    features: F64  # (lead + 1, features) of the pulses whose target is still to come
    scratch: F64


def new_transitions(channels: int, lead: int, seed: int) -> Transitions:
    elm = oselm.new_oselm(
        channels,
        HIDDEN_UNITS,
        channels,
        direct_links=True,
        forgetting=0.9997,
        ridge=1.0,
        weight_scale=2.0,
        seed=seed,
    )
    return Transitions(elm, np.zeros((lead + 1, elm.features.size)), np.zeros(channels))


@kernel
def predict(model: Transitions, history: History, explained: F64, out: F64) -> None:
    """`explained` is the templates' share of the newest pulse."""
    elm, latest, recency = model.elm, history.latest, model.scratch
    for channel in range(out.size):
        recency[channel] = (1.0 - explained[channel]) / (1.0 + max(-latest[channel], 0) / 4)
    oselm.activate(elm, recency)
    features = model.features[history.now[0] % model.features.shape[0]]
    for i in range(features.size):
        features[i] = elm.features[i]
    for channel in range(out.size):
        features[HIDDEN_UNITS + channel] = recency[channel] * (latest[channel] > 0) + OFFSET
    oselm.multiply(elm.readout, features, out)


@kernel
def learn(model: Transitions, now: int, runs: I8, explained: F64) -> None:
    """Learn the newest pulse from the features of `lead` pulses before."""
    target = model.scratch
    for channel in range(target.size):
        run = runs[channel]
        target[channel] = (run > 0) + OFFSET if run and explained[channel] < 0.5 else math.nan
    oselm.update(model.elm, model.features[(now + 1) % model.features.shape[0]], target)
