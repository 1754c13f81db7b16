"""The default predictor: an OS-ELM among experts on cycles, repeats, motion and Markov chains.

Two blends weigh them. The near one is trained at exactly `lead` and hears every expert. The far one
hears only those that can speak of any pulse, and serves coasting and the later rows of a forecast.
"""

from typing import NamedTuple

import numpy as np

from notchcast_kernels.arrays import F64, I8, I64
from notchcast_kernels.jit import kernel
from notchcast_kernels.occupancy import (
    COASTING,
    LEARNING,
    blend,
    chains,
    clock,
    comb,
    cycles,
    follower,
    history,
    motion,
    periods,
    repeats,
    tables,
    transitions,
)
from notchcast_kernels.occupancy.history import DEPTH, LONGEST_RUN

FAR_EXPERTS = ("chain", "cycles", "quick repeat", "slow repeat", "sweep")
NEAR_EXPERTS = ("mean", "latest", "OS-ELM", "run length", "comb", "clock", "drift", "follower")
EXPERTS = (*FAR_EXPERTS, *NEAR_EXPERTS)
CHAIN, CYCLES, QUICK, SLOW, SWEEP = range(len(FAR_EXPERTS))
MEAN, LATEST, OSELM, RUN, COMB, CLOCK, DRIFT, FOLLOWER = range(len(FAR_EXPERTS), len(EXPERTS))

STARTUP_PULSES = 4  # on these, it reacts to what was sensed
FAR_PULSES = 8  # the far blend is trained this far beyond `lead`
LONGEST_GAP = 256  # a longer one is cut out of the history, and counts as a restart
NOT_YET = 2**62
FORECAST_SCRATCH = ("opinions", "scheduled", "motion.footprints")  # no part of the state


class Ensemble(NamedTuple):
    history: history.History
    chains: chains.Chains
    cycles: cycles.Cycles
    hop_periods: periods.Periods
    burst_periods: periods.Periods
    gains: repeats.Gains
    quick: repeats.Voters
    slow: repeats.Voters
    comb: comb.Comb
    clock: clock.Clock
    motion: motion.Motion
    follower: follower.Follower
    transitions: transitions.Transitions
    by_run: tables.Table
    near: blend.Blend
    far: blend.Blend
    sensed_pulses: I64
    restarted_at: I64  # the first pulse sensed since the time was last in doubt
    coasting: I64
    explained: F64  # (M,) the chance that a template was on, on the newest pulse
    scheduled: F64  # (M,) and that one will be, on the pulse being predicted
    opinions: F64  # scratch, for the far blend
    unused: F64  # scratch
    p_busy: F64


def new_ensemble(channels: int, lead: int, notch_above: float, seed: int) -> Ensemble:
    past = history.new_history(channels)
    return Ensemble(
        history=past,
        chains=chains.new_chains(channels, lead),
        cycles=cycles.new_cycles(channels, past.sensed.size),
        hop_periods=periods.new_periods(channels, past.sensed.size, debounce=1),
        burst_periods=periods.new_periods(channels, past.sensed.size, debounce=3),
        gains=repeats.new_gains(),
        quick=repeats.new_voters(margin_hops=3.0, fade_shift=5, sharpness=8),
        slow=repeats.new_voters(margin_hops=24.0, fade_shift=8, sharpness=2),
        comb=comb.new_comb(channels, lead),
        clock=clock.new_clock(channels, lead),
        motion=motion.new_motion(channels, lead),
        follower=follower.new_follower(channels, lead, notch_above),
        transitions=transitions.new_transitions(channels, lead, seed),
        by_run=tables.new_table(2 * LONGEST_RUN + 1, channels, lead, memory=1024),
        near=blend.new_blend(len(EXPERTS), channels, lead),
        far=blend.new_blend(len(FAR_EXPERTS), channels, lead + FAR_PULSES),
        sensed_pulses=np.zeros(1, np.int64),
        restarted_at=np.full(1, NOT_YET),
        coasting=np.zeros(1, np.int64),
        explained=np.zeros(channels),
        scheduled=np.zeros(channels),
        opinions=np.zeros((len(FAR_EXPERTS) + 2, channels)),
        unused=np.zeros(channels),
        p_busy=np.zeros(channels),
    )


@kernel
def observe(model: Ensemble, elapsed: int, busy: I8, transmitted: I8) -> int:
    """Take in a pulse and set `p_busy`. Returns flags."""
    skipped = elapsed - 1
    if not 0 <= skipped <= LONGEST_GAP:
        cycles.skip(model.cycles, max(skipped, 0))
        model.restarted_at[0], skipped = NOT_YET, 0
    sensed = history.record(model.history, skipped, busy)
    now = model.history.now[0]
    follower.record(model.follower, now, skipped, transmitted)
    model.coasting[0] = not sensed
    if sensed:
        model.sensed_pulses[0] += 1
        model.restarted_at[0] = min(model.restarted_at[0], now)
        opinions = blend.reserve(model.near, now)
        _ask_far_experts(model, model.near.ahead, opinions)
        _ask_near_experts(model, opinions)
        blend.combine(model.near, opinions, model.p_busy)
    else:
        _ask_far_experts(model, model.near.ahead, model.opinions)
        blend.combine(model.far, model.opinions, model.p_busy)
    return LEARNING * _react_if_learning(model, model.p_busy) + COASTING * model.coasting[0]


@kernel
def forecast(model: Ensemble, out: F64) -> None:
    """Fill each row after the first."""
    for row in range(1, out.shape[0]):
        _ask_far_experts(model, model.near.ahead + row, model.opinions)
        blend.combine(model.far, model.opinions, out[row])
        _react_if_learning(model, out[row])


@kernel
def learn(model: Ensemble) -> None:
    follower.plan(model.follower, model.history.now[0], model.p_busy)
    if model.coasting[0]:
        return
    past, explained, restarted_at = model.history, model.explained, model.restarted_at[0]
    now = past.now[0]
    runs = past.runs[now % DEPTH]
    opinions = blend.reserve(model.far, now)
    _ask_far_experts(model, model.far.ahead, opinions)
    blend.combine(model.far, opinions, model.unused)
    blend.learn(model.far, now, restarted_at, runs)
    if blend.learn(model.near, now, restarted_at, runs):
        transitions.learn(model.transitions, now, runs)
        for table in _tables(model):
            tables.learn(table, now, runs)
    cycles.explain(model.cycles, now, cycles.NO_SLOT, cycles.TRUSTED, explained)
    chains.learn(model.chains, past)
    follower.learn(model.follower, now, runs)
    motion.learn(model.motion, past, model.chains.rates[chains.MEAN])
    repeats.measure(model.gains, past)
    repeats.learn(model.quick, model.gains, now == restarted_at)
    repeats.learn(model.slow, model.gains, now == restarted_at)
    comb.learn(model.comb, model.gains.by_lag)
    clock.learn(model.clock)
    cycles.learn(model.cycles, past, explained, restarted_at)
    for finder in (model.hop_periods, model.burst_periods):
        if periods.count(finder, now, runs, explained):
            periods.nominate(finder, model.cycles, past, restarted_at)


@kernel
def _ask_far_experts(model: Ensemble, ahead: int, opinions: F64) -> None:
    past, scheduled = model.history, model.scheduled
    rates, background = model.chains.rates, model.cycles.background
    chains.predict(model.chains, past, ahead, opinions[CHAIN])
    cycles.explain(model.cycles, past.now[0] + ahead, cycles.NO_SLOT, cycles.TRUSTED, scheduled)
    for channel in range(scheduled.size):
        # What no template explains swings with the chain, as far as it is the chain's doing.
        rest, mean = background[channel], rates[chains.MEAN, channel]
        rest += (opinions[CHAIN, channel] - mean) * rest / max(rest, mean)
        rest = min(rest, 1.0)
        opinions[CYCLES, channel] = scheduled[channel] + (1.0 - scheduled[channel]) * rest
    repeats.predict(model.quick, past, ahead, opinions[CYCLES], opinions[QUICK])
    repeats.predict(model.slow, past, ahead, opinions[CYCLES], opinions[SLOW])
    motion.predict_sweep(model.motion, past, ahead, opinions[CYCLES], opinions[SWEEP])


@kernel
def _ask_near_experts(model: Ensemble, opinions: F64) -> None:
    past, scheduled, run_contexts = model.history, model.scheduled, model.by_run.contexts
    now, latest, runs = past.now[0], past.latest, past.runs
    transitions.predict(model.transitions, past, model.cycles, opinions[OSELM])
    for channel in range(latest.size):
        opinions[MEAN, channel] = model.chains.rates[chains.MEAN, channel]
        opinions[LATEST, channel] = latest[channel] > 0
        run_contexts[channel] = runs[now % DEPTH, channel] + LONGEST_RUN
    comb.set_contexts(model.comb, past)
    clock.set_contexts(model.clock, past, model.slow.best[0])
    motion.set_contexts(model.motion, past)
    follower.set_contexts(model.follower, now, latest, scheduled)
    priors = (CHAIN, RUN, SLOW, MEAN, CYCLES)
    for index, table in enumerate(_tables(model)):
        tables.look_up(table, now, opinions[priors[index]], opinions[RUN + index])


@kernel
def _tables(model: Ensemble) -> tuple[tables.Table, ...]:
    """In the order of their experts."""
    return (
        model.by_run,
        model.comb.table,
        model.clock.table,
        model.motion.table,
        model.follower.table,
    )


@kernel
def _react_if_learning(model: Ensemble, out: F64) -> bool:
    learning = model.sensed_pulses[0] <= STARTUP_PULSES
    if learning:
        for channel in range(out.size):
            out[channel] = model.history.latest[channel] > 0
    return learning
