"""Delay embedding, and the choice of one by how well its neighbours predict."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from notchcast.errors import InputError
from notchcast.trajectory.chaos.series import correlation_time, exclusion
from notchcast_kernels.arrays import F64, I64
from notchcast_kernels.chaos.neighbours import nearest

MAX_DIMENSION = 8
_REFERENCES = 600
_AS_GOOD = 1.1  # a smaller dimension wins while its error is within this factor of the best


class Embedding(NamedTuple):
    delay: int
    dimension: int

    @property
    def span(self) -> int:
        """Samples from a vector's oldest element to its newest."""
        return (self.dimension - 1) * self.delay


def embed(series: ArrayLike, delay: int, dimension: int) -> F64:
    """A read-only view whose rows are X(n) = [x(n), x(n−τ), …, x(n−(m−1)τ)], from n = (m−1)τ."""
    x, span = np.asarray(series, float), Embedding(delay, dimension).span
    if delay < 1 or dimension < 1 or span >= x.size:
        raise InputError(f"{x.size} samples hold no vector of delay {delay}, dimension {dimension}")
    return sliding_window_view(x, span + 1)[:, ::-delay]


def evenly(count: int, most: int) -> I64:
    """At most `most` indices below `count`, spread evenly."""
    return np.linspace(0, count - 1, min(count, most)).astype(np.int64)


def prediction_error(x: F64, embedding: Embedding, horizon: int, excluded: int) -> float:
    """The mean absolute error of predicting that a vector goes where its nearest neighbour went."""
    ahead = embedding.span + horizon
    references = evenly(x.size - ahead, _REFERENCES)
    neighbours = nearest(x, *embedding, x.size - ahead, references, excluded)
    return float(np.abs(x[references + ahead] - x[neighbours + ahead]).mean())


def choose_embedding(x: F64, cc_delay: int) -> Embedding:
    """C-C's delay, unless the series is a map, with the smallest dimension that predicts well.

    C-C waits for independence, by which time a map has folded over many times. So the delay is
    at most the correlation time, and 1 if the latest samples predict best on their own.
    """
    delay, excluded = min(cc_delay, correlation_time(x)), exclusion(x)

    def best(candidates: list[Embedding]) -> Embedding:
        errors = np.array([prediction_error(x, each, delay, excluded) for each in candidates])
        return candidates[int(np.argmax(errors <= _AS_GOOD * errors.min()))]

    maps = [Embedding(1, 1)]
    delayed = [Embedding(delay, m) for m in range(2, MAX_DIMENSION + 1)]
    chosen = best(maps + delayed)
    # A chaotic flow needs three dimensions.
    return Embedding(chosen.delay, max(chosen.dimension, 2 if chosen.delay == 1 else 3))
