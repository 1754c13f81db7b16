"""One coordinate's forecaster: normalise, embed, learn one step, and predict recursively."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from notchcast.errors import InputError
from notchcast.trajectory.chaos import Embedding, cc_method
from notchcast.trajectory.chaos.series import MIN_SAMPLES
from notchcast.trajectory.published.learners import LEARNERS, Learner, Model
from notchcast_kernels.arrays import F64

MAX_DIMENSION = 12  # of an embedding from C-C, whose dimension is often inflated
MIN_VECTORS = 30
_RUNAWAY = 1e6  # training ranges; a recursion is held here, short of overflow


class Scale(NamedTuple):
    """z = (x − low) / (high − low), with the extremes of the training samples."""

    low: float
    high: float

    def normalise(self, x: F64) -> F64:
        return (x - self.low) / (self.high - self.low or 1.0)

    def restore(self, z: F64) -> F64:
        return self.low + z * (self.high - self.low)


@dataclass(frozen=True)
class Forecaster:
    scale: Scale
    embedding: Embedding
    model: Model

    def forecast(self, series: ArrayLike, horizons: Sequence[int], times: F64 | None = None) -> F64:
        """(N, horizons): the forecasts made at every sample, from it and earlier samples alone."""
        z, ahead = self.scale.normalise(np.asarray(series, float)), dict[int, F64]()
        for step in range(max(horizons)):
            offsets = step - _lags(self.embedding)
            columns = [ahead[k] if k > 0 else _shifted(z, times, k) for k in offsets]
            ahead[step + 1] = self.model(np.column_stack(columns)).clip(-_RUNAWAY, _RUNAWAY)
        return self.scale.restore(np.column_stack([ahead[horizon] for horizon in horizons]))


def fit(
    series: ArrayLike,
    learner: Learner = LEARNERS["IGA-VNN"],
    embedding: Embedding | None = None,
    times: F64 | None = None,
    seed: int = 0,
) -> Forecaster:
    """Learn from all of `series`. `times`, in steps, is for samples that are not evenly spaced."""
    x = np.asarray(series, float)
    if x.ndim != 1 or not x.size or not np.isfinite(x).all():
        raise InputError("the series must be one row of finite numbers")
    scale = Scale(x.min(), x.max())
    embedding = embedding or cc_embedding(x)
    vectors, targets = examples(scale.normalise(x), embedding, times)
    return Forecaster(scale, embedding, learner(vectors, targets, np.random.default_rng(seed)))


def cc_embedding(x: F64) -> Embedding:
    if x.min() == x.max():
        return Embedding(1, 1)
    if x.size < MIN_SAMPLES:
        raise InputError(
            f"too short for the C-C method: {x.size} samples to train on, {MIN_SAMPLES} needed; "
            "give a delay and a dimension"
        )
    cc = cc_method(x)
    return Embedding(cc.delay, min(cc.dimension, MAX_DIMENSION))


def examples(z: F64, embedding: Embedding, times: F64 | None = None) -> tuple[F64, F64]:
    """Each whole delay vector X(n) and its target z(n + 1), except before a gap."""
    steps = np.arange(z.size) if times is None else times
    usable = (steps - steps[0] >= embedding.span) & (np.diff(steps, append=np.inf) < 1.5)
    if min(embedding) < 1 or usable.sum() < MIN_VECTORS:
        raise InputError(f"{z.size} samples hold fewer than {MIN_VECTORS} vectors of {embedding}")
    vectors = np.column_stack([_shifted(z, times, -lag) for lag in _lags(embedding)])
    return vectors[usable], _shifted(z, times, 1)[usable]


def _lags(embedding: Embedding) -> np.ndarray:
    return embedding.delay * np.arange(embedding.dimension)


def _shifted(z: F64, times: F64 | None, steps: int) -> F64:
    """z(n + steps) for each n: linear between samples, and the first sample before the start."""
    at = np.arange(z.size) if times is None else times
    return np.interp(at + steps, at, z)
