"""The predictors of bearings that the default one is measured against."""

import numpy as np

from notchcast_kernels import oselm
from notchcast_kernels.arrays import F64
from notchcast_kernels.bearings.records import SLOTS, Tracks
from notchcast_kernels.bearings.reference import feed_back
from notchcast_kernels.state import view

STARTUP_SAMPLES = HIDDEN_UNITS = 10
_LONGEST_COAST = 2048  # rounds; after these, a prediction stays where it is


class React:
    """Sense and react: an emitter is taken to stay where it was last measured."""

    def __init__(self, tracks: Tracks, seed: int) -> None:
        self._tracks = tracks
        self._last_deg, self._last_clock = np.zeros((2, SLOTS))
        self.arrays: dict[str, np.ndarray] = {
            "last_deg": self._last_deg,
            "last_clock": self._last_clock,
        }

    def observe(self) -> None:
        for slot in np.flatnonzero(self._tracks.slots["seen"]).tolist():
            track = self._tracks.slots[slot]
            bearing_deg = track["expected"] + track["innovation"]
            if track["hits"] == 1:
                self._forget(slot)
            elif track["hits"] == 2 or self._rounds(slot, 0) == 1:
                self._learn(slot, bearing_deg)
            self._last_deg[slot], self._last_clock[slot] = bearing_deg, track["clock"]

    def predict(self, tables: F64) -> None:
        """Replace the bearings in (pulses, tracks, 4)."""
        pulses = self._tracks.lead + np.arange(len(tables))
        for row, slot in enumerate(self._tracks.shown[: tables.shape[1]]):
            bearing_deg = self._coast(slot, self._rounds(slot, pulses))
            tables[:, row, 1] = (bearing_deg + 180) % 360 - 180

    def _rounds(self, slot: int, pulses: int | np.ndarray) -> F64:
        """From the last measurement until `pulses` from now."""
        track = self._tracks.slots[slot]
        return (track["clock"] - self._last_clock[slot] + pulses) / track["round_pulses"]

    def _forget(self, slot: int) -> None:
        """A new track has this slot."""

    def _learn(self, slot: int, bearing_deg: float) -> None:
        """This bearing came one round after the last."""

    def _coast(self, slot: int, rounds: F64) -> F64:
        return np.full(len(rounds), self._last_deg[slot])


class PlainOsElm(React):
    """OS-ELM-AP with the recursive least squares of Liang et al. (2006). It starts by reacting."""

    def __init__(self, tracks: Tracks, seed: int) -> None:
        super().__init__(tracks, seed)
        self._new = new = oselm.new_oselm(
            1, HIDDEN_UNITS, 1, forgetting=0.99, ridge=1e-8, seed=seed
        )
        self._learned = {
            name: np.stack([getattr(new, name)] * SLOTS)
            for name in ("readout", "covariance", "updates")
        }
        self._machines = [
            view(new._replace(**{name: stack[slot] for name, stack in self._learned.items()}))
            for slot in range(SLOTS)
        ]
        self._samples = np.zeros(SLOTS, np.int64)
        self.arrays |= self._learned | {"samples": self._samples}

    def _forget(self, slot: int) -> None:
        self._samples[slot] = 0
        for name, stack in self._learned.items():
            stack[slot] = getattr(self._new, name)

    def _learn(self, slot: int, bearing_deg: float) -> None:
        oselm.activate(self._machines[slot], np.radians([self._last_deg[slot]]))
        self._update(slot, self._new.features, np.radians([bearing_deg]))
        self._samples[slot] += 1

    def _update(self, slot: int, features: F64, target: F64) -> None:
        oselm.update(self._machines[slot], features, target)

    def _coast(self, slot: int, rounds: F64) -> F64:
        if self._samples[slot] < STARTUP_SAMPLES:
            return super()._coast(slot, rounds)
        path_deg = np.full(int(min(rounds[-1], _LONGEST_COAST)) + 2, self._last_deg[slot])
        feed_back(self._machines[slot], path_deg, np.empty(1))
        return np.interp(rounds, np.arange(path_deg.size), path_deg)


class Article(PlainOsElm):
    """The article's method: 10 hidden units, β = Y·H⁺ on 10 samples, then projection steps."""

    def __init__(self, tracks: Tracks, seed: int) -> None:
        super().__init__(tracks, seed)
        self._features = np.zeros((SLOTS, STARTUP_SAMPLES, HIDDEN_UNITS))
        self._targets = np.zeros((SLOTS, STARTUP_SAMPLES, 1))
        self.arrays |= {"startup_features": self._features, "startup_targets": self._targets}

    def _update(self, slot: int, features: F64, target: F64) -> None:
        sample = self._samples[slot]
        if sample >= STARTUP_SAMPLES:
            oselm.project(self._machines[slot], features, target)
            return
        self._features[slot, sample], self._targets[slot, sample] = features, target
        if sample == STARTUP_SAMPLES - 1:
            fit = np.linalg.lstsq(self._features[slot], self._targets[slot])[0]
            self._learned["readout"][slot] = fit.T


BASELINES = {"react": React, "oselm": PlainOsElm, "article": Article}
