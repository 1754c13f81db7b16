"""The two published ways to train an OS-ELM, which the default predictors are measured against."""

from collections.abc import Callable

import numpy as np

from notchcast_kernels import oselm
from notchcast_kernels.arrays import F64
from notchcast_kernels.state import aligned, view

# The article's sizes: as many samples as hidden units make H square.
STARTUP_SAMPLES = HIDDEN_UNITS = 10


class RecursiveLeastSquares:
    """A machine in each slot, trained as by Liang et al. (2006). They share one hidden layer."""

    def __init__(self, untrained: oselm.OsElm, slots: int = 1) -> None:
        self.untrained = untrained
        self._stacks = {
            name: aligned(np.stack([getattr(untrained, name)] * slots))
            for name in ("readout", "covariance", "updates")
        }
        self.states = [
            untrained._replace(**{name: stack[slot] for name, stack in self._stacks.items()})
            for slot in range(slots)
        ]
        self.machines = [view(state) for state in self.states]
        self.samples = np.zeros(slots, np.int64)
        self.arrays = self._stacks | {"samples": self.samples}

    def learn(self, slot: int, features: F64, target: F64) -> None:
        """A NaN in `target` leaves that output as it is, unless the slot `is_collecting`."""
        self._update(slot, features, target)
        self.samples[slot] += 1

    def forget(self, slot: int) -> None:
        self.samples[slot] = 0
        for name, stack in self._stacks.items():
            stack[slot] = getattr(self.untrained, name)

    def is_collecting(self, slot: int) -> bool:
        """Whether the next sample goes into a batch."""
        return False

    def _update(self, slot: int, features: F64, target: F64) -> None:
        oselm.update(self.machines[slot], features, target)


class ArticleRule(RecursiveLeastSquares):
    """β = Y·H⁺ on the first 10 samples, then a projection step on each.

    `solve(H, Y)` gives βᵀ. H can be singular to rounding, and then solvers disagree.
    """

    def __init__(
        self,
        untrained: oselm.OsElm,
        slots: int = 1,
        solve: Callable[[F64, F64], np.ndarray] = lambda h, y: np.linalg.lstsq(h, y)[0],
    ) -> None:
        super().__init__(untrained, slots)
        outputs, features = untrained.readout.shape
        self._solve = solve
        self._features = np.zeros((slots, STARTUP_SAMPLES, features))
        self._targets = np.zeros((slots, STARTUP_SAMPLES, outputs))
        self.arrays |= {"startup_features": self._features, "startup_targets": self._targets}

    def is_collecting(self, slot: int) -> bool:
        return self.samples[slot] < STARTUP_SAMPLES

    def _update(self, slot: int, features: F64, target: F64) -> None:
        if not self.is_collecting(slot):
            oselm.project(self.machines[slot], features, target)
            return
        sample = self.samples[slot]
        self._features[slot, sample], self._targets[slot, sample] = features, target
        if sample == STARTUP_SAMPLES - 1:
            self.states[slot].readout[:] = self._solve(self._features[slot], self._targets[slot]).T
