"""The article's comparison, with tracking filters and the default model beside it."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from notchcast.errors import InputError
from notchcast.trajectory import baselines
from notchcast.trajectory.chaos import Embedding
from notchcast.trajectory.evaluation import Evaluation, rmse_m
from notchcast.trajectory.model import TrackModel
from notchcast.trajectory.published.forecaster import cc_embedding, fit
from notchcast.trajectory.published.learners import LEARNERS
from notchcast.trajectory.published.metrics import score
from notchcast.trajectory.track import Track
from notchcast_kernels.arrays import F64

AXES = "xyz"
FILTERS = {
    "constant velocity": baselines.constant_velocity,
    "Kalman": baselines.kalman,
    "IMM": baselines.imm,
}
DEFAULT = "default model"
METHODS = (*LEARNERS, *FILTERS, DEFAULT)


def compare(
    track: Track,
    trained: int,
    horizons: Sequence[int],
    embedding: Embedding | None = None,
    seed: int = 0,
    progress: Callable[[float], None] = lambda share: None,
) -> dict[str, Any]:
    """Train each method on `track[:trained]`, and score them all from the same later origins.

    Without an `embedding`, each axis gets its own from the C-C method. The result is fit for JSON.
    """
    model = TrackModel.train(track[:trained], horizons)
    evaluation = Evaluation(track, trained, model)
    truth_m = evaluation.truth_m[evaluation.usable]
    if not np.isfinite(truth_m).any():
        raise InputError("no forecast can be scored; train on a smaller share of the track")
    progress(1 / len(METHODS))

    # The default model skips glitches and stale repeats, so the others are spared them too.
    early = Evaluation(track[: trained - 1], 0, model).usable
    clean, first = track[np.append(early, evaluation.usable)], int(early.sum())
    known = int(np.searchsorted(clean.time_s, track.time_s[trained - 1], "right"))
    embeddings = [embedding or cc_embedding(axis) for axis in clean.position_m[:known].T]

    scores = {}
    for name, forecast_m in _peers(clean, known, model, embeddings, seed):
        scores[name] = _scores(forecast_m[first:], truth_m)
        progress((1 + len(scores)) / len(METHODS))
    scores[DEFAULT] = _scores(evaluation.forecast.position_m[evaluation.usable], truth_m)
    return {
        "horizons": list(model.horizons),
        "step_s": model.step_s,
        "trained_samples": trained,
        "origins": len(truth_m),
        "embeddings": {axis: each._asdict() for axis, each in zip(AXES, embeddings, strict=True)},
        "methods": scores,
    }


def _peers(
    track: Track, trained: int, model: TrackModel, embeddings: list[Embedding], seed: int
) -> Iterator[tuple[str, F64]]:
    times = (track.time_s - track.time_s[0]) / model.step_s
    for name, learner in LEARNERS.items():
        axes = [
            fit(x[:trained], learner, embedding, times[:trained], seed).forecast(
                x, model.horizons, times
            )
            for x, embedding in zip(track.position_m.T, embeddings, strict=True)
        ]
        yield name, np.stack(axes, axis=-1)
    for name, method in FILTERS.items():
        yield name, method(track, trained, model.horizons)


def _scores(forecast_m: F64, truth_m: F64) -> list[dict[str, Any]]:
    """For each horizon, the 3-D RMSE and each axis' four scores."""
    return [
        {"rmse_3d": None if np.isnan(rmse) else float(rmse)}
        | {axis: score(forecast_m[:, k, i], truth_m[:, k, i]) for i, axis in enumerate(AXES)}
        for k, rmse in enumerate(rmse_m(forecast_m, truth_m))
    ]
