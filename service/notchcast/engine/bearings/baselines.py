"""The predictors of bearings that the default one is measured against."""

from collections.abc import Callable
from functools import partial

import numpy as np

from notchcast.engine.reference_elm import (
    HIDDEN_UNITS,
    STARTUP_SAMPLES,
    ArticleRule,
    RecursiveLeastSquares,
)
from notchcast_kernels import oselm
from notchcast_kernels.arrays import F64
from notchcast_kernels.bearings.records import SLOTS, Tracks
from notchcast_kernels.bearings.reference import feed_back
from notchcast_kernels.tracks import BEARING_DEG, ELEVATION_DEG

_LONGEST_COAST = 2048  # rounds; after these, a prediction stays where it is


class React:
    """Sense and react: an emitter is taken to stay where it was last measured."""

    def __init__(self, tracks: Tracks, seed: int) -> None:
        self._tracks = tracks
        self._last_deg, self._last_clock = np.zeros((2, SLOTS))
        self.arrays: dict[str, np.ndarray] = {}
        self.arrays["last_deg"], self.arrays["last_clock"] = self._last_deg, self._last_clock

    def observe(self) -> None:
        for slot in np.flatnonzero(self._tracks.slots["seen"]).tolist():
            track = self._tracks.slots[slot]
            bearing_deg = track["expected"] + track["innovation"]
            if (globe := self._tracks.globes[slot])["turned"]:  # so that is not an azimuth
                bearing_deg = np.unwrap([self._last_deg[slot], globe["bearing"]], period=360)[1]
            if track["hits"] == 1:
                self._forget(slot)
            elif track["hits"] == 2 or self._rounds(slot, 0) == 1:
                self._learn(slot, bearing_deg)
            self._last_deg[slot], self._last_clock[slot] = bearing_deg, track["clock"]

    def predict(self, tables: F64, pulses: F64) -> None:
        """Replace the bearings in the tables for these `pulses` ahead. Elevations stay as seen."""
        for row, slot in enumerate(self._tracks.shown[: tables.shape[1]]):
            bearing_deg = self._coast(slot, self._rounds(slot, pulses))
            tables[:, row, BEARING_DEG] = (bearing_deg + 180) % 360 - 180
            tables[:, row, ELEVATION_DEG] = self._tracks.globes[slot]["elevation"]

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


class OsElmAp(React):
    """OS-ELM-AP, from each bearing to the next, trained by `rule`. It starts by reacting."""

    def __init__(self, tracks: Tracks, seed: int, rule: type[RecursiveLeastSquares]) -> None:
        super().__init__(tracks, seed)
        # Hardly any ridge: sigmoids of a single input are nearly collinear.
        new = oselm.new_oselm(1, HIDDEN_UNITS, 1, forgetting=0.99, ridge=1e-8, seed=seed)
        self._elm = rule(new, SLOTS)
        self.arrays |= self._elm.arrays

    def _forget(self, slot: int) -> None:
        self._elm.forget(slot)

    def _learn(self, slot: int, bearing_deg: float) -> None:
        oselm.activate(self._elm.machines[slot], np.radians([self._last_deg[slot]]))
        self._elm.learn(slot, self._elm.states[slot].features, np.radians([bearing_deg]))

    def _coast(self, slot: int, rounds: F64) -> F64:
        if self._elm.samples[slot] < STARTUP_SAMPLES:
            return super()._coast(slot, rounds)
        path_deg = np.full(int(min(rounds[-1], _LONGEST_COAST)) + 2, self._last_deg[slot])
        feed_back(self._elm.machines[slot], path_deg, np.empty(1))
        return np.interp(rounds, np.arange(path_deg.size), path_deg)


BASELINES: dict[str, Callable[[Tracks, int], React]] = {
    "react": React,
    "oselm": partial(OsElmAp, rule=RecursiveLeastSquares),
    "article": partial(OsElmAp, rule=ArticleRule),
}
