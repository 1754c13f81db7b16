"""Training the default model: tune the filter, then train the network on the filter's errors."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from notchcast.errors import InputError
from notchcast.trajectory import network
from notchcast.trajectory.manoeuvres import with_manoeuvres
from notchcast.trajectory.track import Track
from notchcast.trajectory.tuning import Plane, tune
from notchcast_kernels.arrays import F64, I64
from notchcast_kernels.positions.features import FEATURES
from notchcast_kernels.positions.forecaster import (
    COVERAGE,
    NEAR_STEPS,
    Model,
    untrained_model,
)
from notchcast_kernels.positions.platform import GAP_STEPS, RESTART, SETTLED, USED, new_platform
from notchcast_kernels.positions.replay import replay_filter
from notchcast_kernels.state import view

LEAST_SAMPLES = 24  # beyond the longest horizon, so that the filter settles and is scored
LEAST_FOR_NETWORK = 150  # with fewer, each member is checked on too little
LEAST_FOR_FILTER = 8  # scored samples; fewer say less than the default tuning
MOST_FOR_FILTER, MOST_FOR_NETWORK = 6000, 12000  # the latest samples, which bounds the time


class Run(NamedTuple):
    """A model's pass over the samples of a track that it could use."""

    track: Track
    fixes: I64  # before each, since a restart
    truth: F64  # (N, horizons, 3); NaN where unknown, or before the filter has settled
    out: F64  # (N, horizons, 4): the filter's forecast and RMS error
    seen: F64  # (N, FEATURES + 4)

    def training_set(self) -> network.TrainingSet:
        miss = self.truth - self.out[..., :3]
        level = _complex(miss) * _complex(self.seen[:, None, -2:]).conj()
        misses = np.stack([level.real, level.imag, miss[..., 2]], axis=-1)
        return network.TrainingSet(
            self.seen[:, :FEATURES], self.seen[:, None, [-4, -4, -3]], misses
        )


def require_trainable(track: Track, horizons: Sequence[int]) -> None:
    needed = LEAST_SAMPLES + max(horizons)
    if len(track) < needed:
        raise InputError(
            f"the track is too short: {len(track)} samples to train on, "
            f"where a horizon of {max(horizons)} needs {needed}"
        )
    if not np.ptp(track.position_m, axis=0).any():
        raise InputError("the track is constant: it never moves in the samples to train on")


def join(others: Sequence[Track], track: Track) -> Track:
    """End to end, with gaps that restart the filter, and `track` last."""
    times, end = [track.time_s], track.time_s[0]
    for other in reversed(others):
        times.insert(0, other.time_s - other.time_s[-1] + end - 1e4 * GAP_STEPS * track.step_s)
        end = times[0][0]
    return Track.of(np.concatenate(times), np.concatenate([t.position_m for t in (*others, track)]))


def fit(
    track: Track,
    step: float,
    horizons: Sequence[int],
    progress: Callable[[float], None],
    each: network.Map = map,
) -> Model:
    """What there is too little data to train stays untrained. `each` runs the members' fits."""
    model = untrained_model(horizons)
    run = _run(model, track[-MOST_FOR_NETWORK:], step)
    if _scored(run) < LEAST_FOR_FILTER:
        return model
    with threadpool_limits(1):  # small matrices: threads only slow them, and change the sums
        wider = _run(model, join(with_manoeuvres(run.track), run.track), step)
        level = tune(_plane(wider, step, model.horizons, axes=2))
        progress(0.25)
        model = model._replace(
            level=level, height=tune(_plane(wider, step, model.horizons, axes=1))
        )
        progress(0.4)
        run = _run(model, run.track, step)
        if _scored(run) < LEAST_FOR_FILTER:  # so tuned, the filter keeps losing the track
            return untrained_model(horizons)
        training_set = run.training_set()
        residuals = training_set.misses
        if _scored(run) >= LEAST_FOR_NETWORK:
            backwards = Track.of(-run.track.time_s[::-1], run.track.position_m[::-1])
            reversed_run = _run(model, backwards, step)
            trained = network.train(
                training_set,
                reversed_run.training_set(),
                len(backwards) - 1 - reversed_run.track.rows,
                lambda share: progress(0.4 + 0.6 * share),
                each,
            )
            model, residuals = model._replace(**trained.weights), trained.residuals
    progress(1.0)
    ratios = np.linalg.norm(residuals, axis=-1) / run.out[..., 3]
    return model._replace(width=_widths(ratios, model.horizons))


def _run(model: Model, track: Track, step: float) -> Run:
    state = new_platform(step)
    count, horizons = len(track), model.horizons
    statuses, out = np.empty(count, np.int64), np.empty((count, len(horizons), 4))
    seen = np.empty((count, FEATURES + 4))
    replay_filter(view(state), view(model), track.samples, statuses, out, seen)
    usable = (statuses == USED) | (statuses == RESTART)
    track, index = track[usable], np.arange(usable.sum())
    stretch = np.cumsum(statuses[usable] == RESTART)
    first = np.searchsorted(stretch, stretch)
    last = np.searchsorted(stretch, stretch, side="right") - 1
    due = track.time_s[:, None] + horizons * step
    truth = track.at(due, step)
    truth[due > track.time_s[last, None] + NEAR_STEPS * step] = np.nan
    truth[index - first < SETTLED] = np.nan
    return Run(track, index - first, truth, out[usable], seen[usable])


def _scored(run: Run) -> int:
    return int(np.isfinite(run.truth[..., 0]).sum(axis=0).min())


def _plane(run: Run, step: float, horizons: F64, axes: int) -> Plane:
    part = slice(-MOST_FOR_FILTER, None)
    points, truth = (
        _complex(xyz[part]) if axes == 2 else xyz[part][..., 2].astype(complex)
        for xyz in (run.track.position_m, run.truth)
    )
    fixes = np.minimum(run.fixes[part], np.arange(len(points)))
    truth[fixes < SETTLED] = np.nan
    steps = np.diff(run.track.time_s[part], prepend=0.0) / step
    return Plane(axes, points, steps, fixes, horizons, truth)


def _widths(ratios: F64, horizons: F64) -> F64:
    """The conformal quantile, higher for few errors. Those h steps ahead overlap h times."""
    independent = np.isfinite(ratios).sum(axis=0) / horizons
    levels = np.minimum(COVERAGE * (1 + 1 / independent), 1.0)
    return np.maximum(list(map(np.nanquantile, ratios.T, levels)), 1e-3)


def _complex(xy: F64) -> np.ndarray:
    return xy[..., 0] + 1j * xy[..., 1]
