"""OS-ELM-AP on one track: it learns whatever repeats in the bearings, with no model of the motion.

Its inputs are the slopes between the means of ever longer blocks of the history, and its output is
the next step. Both are in units of the track's ordinary error, so one ridge suits every emitter.
To see further than one round, it is fed its own predictions.
"""

import math

from notchcast_kernels import oselm
from notchcast_kernels.arrays import F64
from notchcast_kernels.bearings.records import (
    ERROR_ROUNDS,
    FEATURES,
    HIDDEN,
    HISTORY,
    INPUTS,
    Outlook,
    Track,
    Tracks,
)
from notchcast_kernels.jit import kernel

_MOST_ODDS = 1e3  # either way, so that a few rounds can turn them
_LEAST_ODDS = 2e-2  # below this it is left out of the answer, which saves its forecast
_STEP_MARGIN = 1.25  # over the longest step in the history, so that a path cannot run away
_LARGEST_INPUT = 1e3  # units; bearings without noise would have no bound


@kernel
def start(track: Track, ridge: float) -> None:
    for i in range(HISTORY):
        track.history[i] = track.samples[0].bearing
    for i in range(FEATURES):
        track.readout[0, i] = 0.5 if i == HIDDEN else 0.0  # until it knows: half the last step
        for j in range(FEATURES):
            track.readout_covariance[i, j] = 1.0 / ridge if i == j else 0.0
    track.learner_odds, track.learner_clock = 1.0 / _MOST_ODDS, track.clock


@kernel
def share(track: Track) -> float:
    """The learner's weight in the track's answer."""
    odds = track.learner_odds
    return odds / (1.0 + odds) if odds > _LEAST_ODDS else 0.0


@kernel
def reach(tracks: Tracks) -> float:
    """The most rounds that its paths can look ahead. Only a pause is longer."""
    return tracks.paths.shape[1] - HISTORY - 2.0


@kernel
def judge(track: Track, bearing: float) -> None:
    """Multiply its odds against the bank by their likelihood ratio (the bank's Student's t)."""
    scale = 7.0 * track.ordinary_variance
    ratio = (scale + (bearing - track.bank_next) ** 2) / (
        scale + (bearing - track.learner_next) ** 2
    )
    track.learner_odds = min(max(track.learner_odds * ratio**4, 1.0 / _MOST_ODDS), _MOST_ODDS)


@kernel
def remember(track: Track, bearing: float) -> None:
    history = track.history
    for i in range(HISTORY - 1):
        history[i] = history[i + 1]
    history[HISTORY - 1] = bearing


@kernel
def train(tracks: Tracks, track: Track, bearing: float) -> None:
    """One least-squares update, by the shared machine with the track's own β and P."""
    shared, target = tracks.machine, tracks.target
    machine = oselm.OsElm(
        shared.input_weights,
        shared.bias,
        track.readout[:],  # as plain arrays, for which the machine is compiled already
        track.readout_covariance[:],
        track.features[:],
        shared.prediction,
        shared.gain,
        shared.ridge_gain,
        shared.updates,
        shared.forgetting,
        shared.ridge,
    )
    shared.updates[0] = int(track.learner_updates)
    target[0] = (bearing - track.history[HISTORY - 1]) / track.learner_unit
    oselm.update(machine, machine.features, target)
    track.learner_updates += 1.0


@kernel
def roll(tracks: Tracks, track: Track, rounds: int) -> None:
    """Predict the next round, and `rounds` more along two paths.

    The second path has its first round one unit higher, which shows what a measurement would do.
    """
    paths, error = tracks.paths, _usual_error(track)
    for path in range(2 if rounds > 0 else 1):
        for i in range(HISTORY):
            paths[path, i] = track.history[i]
        if path == 1:
            paths[1, HISTORY] = track.learner_next + track.learner_unit
        for now in range(HISTORY + path, HISTORY + rounds + 1):
            step, unit = _step(tracks, track, paths[path, now - HISTORY : now], error)
            paths[path, now] = paths[path, now - 1] + _limited(track, step)
            if now == HISTORY:
                track.learner_next, track.learner_unit = paths[0, now], unit
                for i in range(FEATURES):
                    track.features[i] = tracks.machine.features[i]


@kernel
def _step(tracks: Tracks, track: Track, history: F64, error: float) -> tuple[float, float]:
    """The step that follows `history`, and the unit of its inputs."""
    inputs, steepest = tracks.inputs, 0.0
    oselm.multiply(tracks.slopes, history, inputs)
    for i in range(INPUTS):
        steepest = max(steepest, abs(inputs[i]))
    unit = max(error, steepest / _LARGEST_INPUT)
    for i in range(INPUTS):
        inputs[i] /= unit
    oselm.activate(tracks.machine, inputs)
    step = 0.0
    for i in range(FEATURES):
        step += track.readout[0, i] * tracks.machine.features[i]
    return unit * step, unit


@kernel
def _limited(track: Track, step: float) -> float:
    longest = 0.0
    for i in range(HISTORY - 1, 0, -1):
        longest = max(longest, _STEP_MARGIN * abs(track.history[i] - track.history[i - 1]))
        if longest >= abs(step):
            return step
    return math.copysign(longest, step)


@kernel
def _usual_error(track: Track) -> float:
    """The bank's own figure, or less once the track as a whole has done better than that."""
    ordinary = track.ordinary_variance
    measured = track.mean_square + 1e-3 * ordinary if track.age > ERROR_ROUNDS else math.inf
    return math.sqrt(min(ordinary, measured))


@kernel
def blend(tracks: Tracks, track: Track, rounds: float, out: Outlook) -> None:
    """Mix the learner into the bank's outlook, from the paths that `roll` left."""
    weight = share(track)
    weight /= weight + (1.0 - weight) * max(rounds, 1.0)  # it is judged one round ahead only
    since = (track.clock - track.learner_clock) / track.round_pulses
    coasted, _ = _along(tracks.paths, since + rounds)
    measured, raised = _along(tracks.paths, 1.0 + rounds)
    gain = (raised - measured) / track.learner_unit
    measured += gain * (track.expected - track.learner_next)
    disagreement = weight * (1.0 - weight) * (coasted - out.coasted) ** 2
    out.coasted_variance += disagreement
    out.measured_variance += disagreement
    out.coasted += weight * (coasted - out.coasted)
    out.measured += weight * (measured - out.measured)
    out.gain += weight * (gain - out.gain)


@kernel
def _along(paths: F64, rounds: float) -> tuple[float, float]:
    """Where both paths are after `rounds`."""
    before = min(max(HISTORY - 1 + int(rounds), 0), paths.shape[1] - 2)  # a clock may be wild
    part = rounds - int(rounds)
    return (
        paths[0, before] + part * (paths[0, before + 1] - paths[0, before]),
        paths[1, before] + part * (paths[1, before + 1] - paths[1, before]),
    )
