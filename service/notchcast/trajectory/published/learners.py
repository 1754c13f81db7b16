"""The five ways to learn the next sample from a delay vector, both normalised."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.spatial.distance import cdist, pdist
from sklearn.cluster import KMeans
from sklearn.linear_model import Ridge
from sklearn.preprocessing import PolynomialFeatures

from notchcast.errors import InputError
from notchcast.trajectory.published.genetic import HIGH, IMPROVED, LOW, PLAIN, Operators, evolve
from notchcast.trajectory.published.network import Network, parameter_count
from notchcast_kernels.arrays import F64
from notchcast_kernels.volterra import nlms
from notchcast_kernels.volterra.network import SIGMOID, descend, outputs

Model = Callable[[F64], F64]
Learner = Callable[[F64, F64, Generator], Model]

_RBF_CENTRES = 30
_NLMS_RATES = np.geomspace(1.0, 0.02, 100)  # one for each pass over the data


@dataclass(frozen=True)
class NetworkLearner:
    """Starting weights from a genetic algorithm, or at random; then gradient descent."""

    operators: Operators | None = IMPROVED
    degree: int = 3  # of the units; 0 for sigmoids
    extra_units: int = 4  # there are round(√(m + 1)) and these
    momentum: float = 0.9
    goal: float = 0.025  # for E = ½·Σ e²
    epochs: int = 5000

    def __call__(self, vectors: F64, targets: F64, random: Generator) -> Network:
        network = self.start(vectors, targets, random)
        self.train(network, vectors, targets)
        return network

    def start(self, vectors: F64, targets: F64, random: Generator) -> Network:
        m, inputs = vectors.shape[1], np.array(vectors.T, order="C")
        genes = parameter_count(m, round(np.sqrt(m + 1)) + self.extra_units, self.degree)
        if self.operators is None:
            return Network(random.uniform(LOW, HIGH, genes), m, self.degree)

        def error(chromosome: F64) -> float:
            residual = outputs(chromosome, self.degree, inputs) - targets
            return float(residual @ residual) / residual.size

        return Network(evolve(error, genes, self.operators, random), m, self.degree)

    def train(self, network: Network, vectors: F64, targets: F64) -> F64:
        """Change the network in place. Returns E at the start and after each epoch."""
        if vectors.shape != (len(targets), network.inputs):  # kernels do not check their indices
            raise InputError(f"{len(targets)} rows of {network.inputs} needed, not {vectors.shape}")
        return descend(
            network.parameters,
            network.degree,
            np.array(vectors.T, float, order="C"),
            np.array(targets, float),
            rate=0.1 / len(targets),
            momentum=float(self.momentum),
            goal=float(self.goal),
            epochs=self.epochs,
        )


def radial_basis(vectors: F64, targets: F64, random: Generator) -> Model:
    """Gaussian units on k-means centres, as wide as the centres' spread, and a linear output."""
    count = min(_RBF_CENTRES, len(np.unique(vectors.round(6), axis=0)))
    centres = KMeans(count, random_state=random.integers(2**31)).fit(vectors).cluster_centers_
    squared_width = pdist(centres, "sqeuclidean").max(initial=1e-6)

    def units(rows: F64) -> F64:
        return np.exp(-cdist(rows, centres, "sqeuclidean") / squared_width)

    readout = Ridge(1e-6).fit(units(vectors), targets)
    return lambda rows: units(rows) @ readout.coef_ + readout.intercept_


def second_order_volterra(vectors: F64, targets: F64, random: Generator) -> Model:
    """A constant, the inputs and their pairwise products, weighted by normalised LMS."""
    terms = PolynomialFeatures(2).fit(vectors)
    features = terms.transform(vectors)
    weights = np.zeros(features.shape[1])
    for rate in _NLMS_RATES:
        nlms.adapt(weights, features, np.array(targets), random.permutation(targets.size), rate)
    return lambda rows: terms.transform(rows) @ weights


LEARNERS: dict[str, Learner] = {
    "IGA-VNN": NetworkLearner(IMPROVED),
    "GA-VNN": NetworkLearner(PLAIN),
    "RBF": radial_basis,
    "Volterra-2": second_order_volterra,
    "BP": NetworkLearner(None, SIGMOID),
}
