"""OS-ELM-FP: from the idle intervals of one pulse to the busy bits of the next.

A sub-channel's idle interval counts the pulses since it was last busy. Beyond one step, and where
nothing was sensed, predictions are rounded and fed back with no update.
"""

import math
from typing import NamedTuple

import numpy as np

from notchcast_kernels import oselm
from notchcast_kernels.arrays import F64, I8, I64
from notchcast_kernels.jit import kernel
from notchcast_kernels.occupancy import COASTING, LEARNING, LONGEST_COAST
from notchcast_kernels.occupancy.react import react
from notchcast_kernels.state import Fixed, Scratch


class IdleModel(NamedTuple):
    elm: oselm.OsElm
    idle: F64
    latest: F64  # each sub-channel as last sensed
    features: Scratch[F64]  # with `target`, the sample that awaits learning
    target: Scratch[F64]  # NaN where not sensed
    pending: Scratch[I64]  # 1 if there is such a sample
    samples: I64  # learned so far
    startup_samples: Fixed[int]  # until then, it reacts to what was sensed


def new_idle_model(elm: oselm.OsElm, samples: I64, startup_samples: int) -> IdleModel:
    channels, features = elm.readout.shape
    return IdleModel(
        elm=elm,
        idle=np.zeros(channels),
        latest=np.zeros(channels),
        features=np.zeros(features),
        target=np.zeros(channels),
        pending=np.zeros(1, np.int64),
        samples=samples,
        startup_samples=startup_samples,
    )


@kernel
def observe(model: IdleModel, elapsed: int, busy: I8) -> int:
    """Advance the idle intervals to this pulse, and keep its sample for learning."""
    idle, target = model.idle, model.target
    for _ in range(min(elapsed - 1, LONGEST_COAST)):
        _predict(model, idle, target)
        _advance(idle, target)
    _predict(model, idle, target)
    for i in range(model.features.size):
        model.features[i] = model.elm.features[i]
    flags = react(model.latest, busy)
    react(target, busy)
    _advance(idle, target)
    for channel in range(busy.size):
        if busy[channel] < 0:
            target[channel] = math.nan
    model.pending[0] = elapsed == 1 and flags != COASTING
    return flags | (LEARNING if model.samples[0] < model.startup_samples else 0)


@kernel
def roll_out(model: IdleModel, lead: int, idle: F64, out: F64) -> None:
    """Fill the rows of `out` for `lead`, `lead` + 1, ... pulses ahead. `idle` is scratch."""
    for channel in range(idle.size):
        idle[channel] = model.idle[channel]
    for step in range(1 - lead, out.shape[0]):
        row = out[max(step, 0)]
        _predict(model, idle, row)
        _advance(idle, row)


@kernel
def _predict(model: IdleModel, idle: F64, out: F64) -> None:
    oselm.predict(model.elm, idle, out)
    trained = model.samples[0] >= model.startup_samples
    for channel in range(out.size):
        out[channel] = min(max(out[channel], 0.0), 1.0) if trained else model.latest[channel]


@kernel
def _advance(idle: F64, p_busy: F64) -> None:
    for channel in range(idle.size):
        idle[channel] = 0.0 if p_busy[channel] > 0.5 else idle[channel] + 1.0
