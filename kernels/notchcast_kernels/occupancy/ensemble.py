"""The default predictor: an OS-ELM among experts on cycles, repeats, sweeps and Markov chains.

Two blends weigh them. The near one is trained at exactly `lead` and hears every expert. The far one
hears only those that can speak of any pulse, and serves coasting and the later rows of a forecast.
"""

from typing import NamedTuple

import numpy as np

from notchcast_kernels.arrays import F64, I8, I64, U8
from notchcast_kernels.jit import kernel
from notchcast_kernels.lanes import lanes
from notchcast_kernels.occupancy import (
    COASTING,
    LEARNING,
    LONGEST_COAST,
    blend,
    chains,
    cycles,
    drift,
    experts,
    history,
    moving,
)
from notchcast_kernels.occupancy.comb import TEETH
from notchcast_kernels.occupancy.expert import Scene
from notchcast_kernels.occupancy.history import DEPTH, row_of
from notchcast_kernels.occupancy.reactive_jammer import (
    KEPT_PULSES,
    plan_sent,
    record_sent,
    skip_sent,
)
from notchcast_kernels.occupancy.repeats import measure_gains
from notchcast_kernels.state import Scratch, aligned, learned_arrays

STARTUP_PULSES = 4  # on these no expert has anything to go on, so it reacts to what was sensed
FAR_PULSES = 8  # the far blend is trained this far beyond `lead`, where persistence counts for less
NOT_YET = 2**62  # later than any pulse


class Ensemble(NamedTuple):
    scene: Scene
    experts: experts.States
    near: blend.Blend
    far: blend.Blend
    sensed_pulses: I64
    held_pulses: I64  # how many more the last decision covers, after its own
    prepared: I64  # 1 between `prepare` and `observe`
    coasting: Scratch[I64]
    opinions: Scratch[F64]  # for the far blend, on a pulse that will not be judged
    p_busy: Scratch[F64]
    p_busy_far: Scratch[F64]


def new_ensemble(channels: int, lead: int, seed: int) -> Ensemble:
    past = history.new_history(channels)
    far = blend.new_blend(len(experts.FAR), channels, lead + FAR_PULSES)
    scene = Scene(
        history=past,
        chains=chains.new_chains(channels, lead),
        cycles=cycles.new_cycles(channels, past.sensed.size),
        sent=np.zeros((KEPT_PULSES, channels), np.int8),
        restarted_at=np.full(1, NOT_YET),
        best_lag=np.ones(1, np.int64),
        tooth_lags=np.full(TEETH, lead),
        tooth_weights=np.zeros(TEETH, np.float32),
        lag_gains=aligned(np.zeros(DEPTH, np.int32)),
        density=np.full(1, 0.25),
        hop_width=np.ones(1),
        moved=moving.new_cells(channels, drift.LAGS),
        moved_count=np.zeros(1, np.int64),
        scheduled=np.zeros(channels),
    )
    return Ensemble(
        scene=scene,
        experts=experts.States(*(expert.new(channels, lead, seed) for expert in experts.ALL)),
        near=blend.new_blend(len(experts.ALL), channels, lead),
        far=far,
        sensed_pulses=np.zeros(1, np.int64),
        held_pulses=np.zeros(1, np.int64),
        prepared=np.zeros(1, np.int64),
        coasting=np.zeros(1, np.int64),
        opinions=np.zeros_like(far.opinions[0]),
        p_busy=np.zeros(channels),
        p_busy_far=np.zeros(channels),
    )


def stored_arrays(model: Ensemble) -> dict[str, np.ndarray]:
    """The learned arrays, with the blends' under the experts' names and not their places."""
    arrays = learned_arrays(model)
    for prefix, heard in ("near.", experts.ALL), ("far.", experts.FAR):
        arrays |= blend.by_expert(arrays, prefix, [expert.name for expert in heard])
    return arrays


@kernel
def prepare(model: Ensemble, elapsed: int) -> None:
    """Get ready to `observe` the pulse that is `elapsed` after the last, or 0 if that is unknown.

    With an `elapsed` of 1 it changes nothing learned, and so it can be done in advance.
    """
    scene, skipped = model.scene, elapsed - 1
    if not 0 <= skipped <= LONGEST_COAST:  # a longer gap is cut out, and the phases in doubt
        cycles.skip(scene.cycles, max(skipped, 0))
        scene.restarted_at[0], skipped = NOT_YET, 0
    skip_sent(scene.sent, scene.history.now[0] + model.near.ahead, skipped, model.held_pulses[0])
    history.skip(scene.history, skipped)
    experts.prepare(model.experts, scene, scene.history.now[0] + 1)
    model.prepared[0] = 1


@kernel
def observe(model: Ensemble, busy: I8, transmitted: I8) -> int:
    """Take in the pulse that was prepared for, and set `p_busy`. Returns flags."""
    scene, lead = model.scene, model.near.ahead
    sensed = history.record(scene.history, busy)
    now = scene.history.now[0]
    record_sent(scene.sent, now, transmitted)
    model.prepared[0], model.coasting[0] = 0, not sensed
    opinions = blend.reserve(model.near, now) if sensed else model.opinions
    experts.ask_far(model.experts, scene, lead, opinions)
    if sensed:
        model.sensed_pulses[0] += 1
        scene.restarted_at[0] = min(scene.restarted_at[0], now)
        experts.ask_near(model.experts, scene, lead, opinions)
    blend.combine(model.near if sensed else model.far, opinions, model.p_busy)
    return LEARNING * _react_if_learning(model, model.p_busy) + COASTING * model.coasting[0]


@kernel
def forecast(model: Ensemble, first: int, out: F64) -> None:
    """Fill the rows from `first` pulses after the decided one. That one's own is left as it is."""
    for row in range(0 if first else 1, out.shape[0]):
        experts.ask_far(model.experts, model.scene, model.near.ahead + first + row, model.opinions)
        blend.combine(model.far, model.opinions, out[row])
        _react_if_learning(model, out[row])


@kernel
def learn(model: Ensemble, notched: U8, held_pulses: int) -> None:
    scene = model.scene
    now, restarted_at = scene.history.now[0], scene.restarted_at[0]
    plan_sent(scene.sent, now + model.near.ahead, notched)
    model.held_pulses[0] = held_pulses
    if model.coasting[0]:
        return
    runs, opinions = scene.history.runs[row_of(now)], blend.reserve(model.far, now)
    experts.ask_far(model.experts, scene, model.far.ahead, opinions)
    blend.combine(model.far, opinions, model.p_busy_far)
    blend.learn(model.far, now, restarted_at, runs)
    judged = blend.learn(model.near, now, restarted_at, runs)
    chains.learn(scene.chains, scene.history)
    measure_gains(scene)
    _list_moved(scene, now - model.near.ahead)
    experts.learn(model.experts, scene, judged)


@kernel
def _list_moved(scene: Scene, pulse: int) -> None:
    scene.moved_count[0] = moving.list_cells(scene.history.runs, pulse, 1, drift.LAGS, scene.moved)


@kernel
def _react_if_learning(model: Ensemble, out: F64) -> bool:
    learning = model.sensed_pulses[0] <= STARTUP_PULSES
    if learning:
        for channel in lanes(out.size):
            out[channel] = model.scene.history.latest[channel] > 0
    return learning
