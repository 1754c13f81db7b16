"""Fits the network that corrects the filter: clamped cubic units and a linear skip.

It is a committee. Each member is trained without a share of the track, and its errors on that share
say how far the committee can be trusted and how wide its bounds must be.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from notchcast_kernels.arrays import F32, F64, I64
from notchcast_kernels.positions.features import FEATURES, MIRROR, VECTORS
from notchcast_kernels.positions.forecaster import HIDDEN, INPUTS

MEMBERS = 6  # so that each is trained on most of the track
UNITS = HIDDEN // MEMBERS
ITERATIONS = 120  # bounds the time of training
_STRETCHES = 4  # left out by each member; whole ones, since neighbouring samples are alike
_DECAY, _SKIP_DECAY = 18.0, 300.0  # weight penalties, against a loss summed over the samples
_BACKWARDS = 0.6  # the weight of a sample from the track flown backwards: similar, but not real
_USUAL = 0.995  # the quantile beyond which a sample is taken for a glitch
_ACROSS = np.array([1.0, -1.0, 1.0])

Map = Callable[..., Iterator]  # `map`, or a pool's


class TrainingSet(NamedTuple):
    features: F64  # (N, FEATURES)
    units_m: F64  # (N, 1, 3)
    misses: F64  # (N, horizons, 3) metres along, across and up; NaN where unknown


class Trained(NamedTuple):
    weights: dict[str, np.ndarray]  # fields of a Model
    residuals: F64  # the misses after correction by the member that did not see them


class Member(NamedTuple):
    hidden: F32  # (inputs, UNITS)
    output: F32  # (UNITS, outputs)
    skip: F32  # (inputs, outputs)

    def __call__(self, inputs: F32) -> F32:
        u = np.clip(inputs @ self.hidden, -1, 1)
        return (u * (1.5 - 0.5 * u * u)) @ self.output + inputs @ self.skip


def train(
    forwards: TrainingSet,
    backwards: TrainingSet,
    places: I64,
    progress: Callable[[float], None],
    each: Map,
) -> Trained:
    """`places` says which forward sample each backward one is. Both are also mirrored."""
    count = len(forwards.features)
    features, units_m, misses = map(np.concatenate, zip(forwards, backwards, strict=True))
    is_backward = np.arange(len(features)) >= count
    largest_m = np.quantile(units_m, _USUAL, axis=0)
    units_m = np.minimum(units_m, largest_m)
    wildest_m = 3 * np.nanquantile(np.abs(misses), _USUAL, axis=0)
    misses = misses.clip(-wildest_m, wildest_m)
    size, scaled, emphasis = _targets(units_m, misses)
    emphasis[is_backward] *= _BACKWARDS

    features = np.concatenate([features, features * MIRROR])
    standardise = _standardiser(features)
    standard = np.column_stack([features, np.ones(len(features))]) @ standardise
    inputs = np.column_stack([standard, np.tile(is_backward, 2)]).astype(np.float32)
    targets, weights = (
        np.concatenate(pair).reshape(len(inputs), -1).astype(np.float32)
        for pair in ((scaled, scaled * _ACROSS), (emphasis, emphasis))
    )
    places = np.tile(np.append(np.arange(count), places), 2)
    folds = places * MEMBERS * _STRETCHES // count % MEMBERS

    def fit_without(fold: int) -> Member:
        used = folds != fold
        return _fit(inputs[used], targets[used], weights[used], seed=fold)

    members, unseen = [], np.empty((count, targets.shape[1]))
    for fold, member in enumerate(each(fit_without, range(MEMBERS))):
        tested = np.flatnonzero(folds[:count] == fold)
        members.append(member)
        unseen[tested] = member(inputs[tested])
        progress((fold + 1) / MEMBERS)
    corrections = unseen.reshape(forwards.misses.shape) * size * units_m[:count]
    trust = _trust(corrections, misses[:count])

    hidden = standardise @ np.hstack([member.hidden[:INPUTS] for member in members])
    skip = standardise @ sum(member.skip[:INPUTS] for member in members)
    output = np.vstack([skip, *(member.output for member in members)]) * size.ravel() / MEMBERS
    fields: dict[str, np.ndarray] = {
        "hidden": np.ascontiguousarray(hidden.T, np.float32),
        "output": np.ascontiguousarray(output.T, np.float32),
        "largest_unit_m": largest_m[0, 1:],
        "trust": trust,
    }
    return Trained(fields, forwards.misses - trust[:, [0, 0, 1]] * corrections)


def _targets(units_m: F64, misses: F64) -> tuple[F64, F64, F64]:
    """Each output's usual size, the misses in that size, and their weights in the loss.

    Weights lie halfway between counting metres, which a few rough moments would rule, and counting
    every moment and axis alike.
    """
    known, misses = np.isfinite(misses), np.nan_to_num(misses)
    power = (misses**2).sum(axis=0) + 1e-24
    size = np.sqrt(power / (known * units_m**2).sum(axis=0))
    roughness = units_m**2 / (units_m**2).mean(axis=0)
    share = power / power.mean(axis=1, keepdims=True)
    return size, misses / (units_m * size), known * (roughness * share) ** 0.25


def _standardiser(features: F64) -> F64:
    """The matrix that centres [features, 1] and whitens the increments, which are much alike."""
    mean, vectors = features.mean(axis=0), 3 * VECTORS
    powers, axes = np.linalg.eigh(np.cov(features[:, :vectors].T))
    matrix = np.eye(INPUTS)
    matrix[:vectors, :vectors] = 0.5 * axes / np.sqrt(powers + 0.01 * powers.mean() + 1e-4)
    matrix[FEATURES, :FEATURES] = -mean @ matrix[:FEATURES, :FEATURES]
    return matrix


def _fit(inputs: F32, targets: F32, weights: F32, seed: int) -> Member:
    """L-BFGS on Σ √(1 + e²), which counts a wild error linearly, plus the weight penalties."""
    (count, width), outputs = inputs.shape, targets.shape[1]
    shapes = [(width, UNITS), (UNITS, outputs), (width, outputs)]
    sizes = [rows * columns for rows, columns in shapes]
    decay = np.repeat([_DECAY, _DECAY, _SKIP_DECAY], sizes) * outputs / 12  # as at four horizons

    def member(flat: F64) -> Member:
        parts = np.split(flat.astype(np.float32), np.cumsum(sizes)[:-1])
        return Member(*(part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)))

    def loss(flat: F64) -> tuple[float, F64]:
        hidden, output, skip = member(flat)
        u = np.clip(inputs @ hidden, -1, 1)
        slope = 1 - u * u
        activity = u * (1 + 0.5 * slope)
        error = (activity @ output + inputs @ skip - targets) * weights
        soft = np.sqrt(1 + error * error)
        pull = error * weights / soft
        parts = inputs.T @ (pull @ (1.5 * output.T) * slope), activity.T @ pull, inputs.T @ pull
        gradient = np.concatenate([part.ravel() for part in parts]) + decay * flat
        return (soft.sum(dtype=float) + 0.5 * (decay * flat) @ flat) / count, gradient / count

    spread = np.repeat([0.5 / np.sqrt(width), 0.05, 0.0], sizes)
    start = np.random.default_rng(seed).normal(0, spread)
    options = {"maxiter": ITERATIONS, "ftol": 0.0}
    return member(minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x)


def _trust(corrections: F64, misses: F64) -> F64:
    """(horizons, 2): the least-squares share of each correction, horizontal and vertical.

    It is lessened by half its standard error, in case the network has only been lucky.
    """
    planes = np.array([[1, 0], [1, 0], [0, 1]])
    stretches = np.array_split(corrections * misses, MEMBERS * _STRETCHES)
    sums = np.array([np.nansum(stretch, axis=0) for stretch in stretches]) @ planes
    agreement = sums.sum(axis=0) - 0.5 * sums.std(axis=0) * np.sqrt(len(sums))
    power = (corrections**2 * np.isfinite(misses)).sum(axis=0) @ planes
    return np.clip(agreement / (power + 1e-30), 0.0, 1.0)
