"""Bearings in, predicted tracks out."""

import numpy as np

from notchcast.config import Config
from notchcast.engine.bearings.baselines import BASELINES
from notchcast.engine.decision import Decision
from notchcast.engine.stage import Forecast, Stage
from notchcast.engine.timeline import UNKNOWN
from notchcast_kernels.arrays import F64
from notchcast_kernels.bearings import FLAGS, association, track
from notchcast_kernels.bearings.records import new_tracks
from notchcast_kernels.jit import specialised
from notchcast_kernels.state import learned_arrays, view
from notchcast_kernels.tracks import TRACK_COLUMNS
from notchcast_protocol.limits import MAX_BEARINGS, MAX_HOLD_PULSES

_NOTHING = np.zeros(0)
_LONGEST_GAP = 10**9  # pulses; keeps a track's clock exact


class Tracker(Stage):
    """Outside an engine, each pulse is `track`, perhaps `tables`, then `advance`.

    Every model shares the tracks, with their ids and uncertainties. A baseline then puts its own
    bearings in the table, so that models differ in their predictions alone.
    """

    FLAGS = FLAGS

    def __init__(self, config: Config) -> None:
        lead, misses = config.prediction.lead, config.bearings.drop_after_misses
        tracks = new_tracks(lead, misses, MAX_BEARINGS, MAX_HOLD_PULSES)
        self._state, self._tracks, self._table, self._rows = tracks, view(tracks), tracks.table, 0
        self._associate = specialised(association.observe, self._tracks, True, *[_NOTHING] * 4)
        self.arrays = learned_arrays(tracks)
        baseline = BASELINES.get(config.bearings.model or config.prediction.model)
        self._baseline = baseline(tracks, config.prediction.seed) if baseline else None
        if self._baseline:
            self.arrays |= self._baseline.arrays

    def observe(self, decision: Decision) -> None:
        seen = decision.observation
        decision.tracks = self._track(
            decision.elapsed,
            seen.doa_deg,
            seen.doa_sigma_deg,
            seen.doa_power,
            seen.doa_elevation_deg,
        )
        if self._flags:
            decision.flags += FLAGS.names(self._flags)

    def forecast(self, forecast: Forecast) -> None:
        forecast.tracks = self.tables(forecast.pulses)

    def track(
        self,
        elapsed: int,
        doa_deg: F64 | None,
        sigma_deg: F64 | None,
        power: F64 | None,
        elevation_deg: F64 | None = None,
    ) -> F64:
        """A fresh table of the tracks at this pulse + lead.

        `elapsed` counts the pulses since the previous observation, and is 0 if that is unknown.
        `doa_deg` is None if bearings were not measured, and empty if none was seen.
        """
        given = doa_deg, sigma_deg, power, elevation_deg
        return self._track(
            elapsed, *(None if a is None else np.ascontiguousarray(a, float) for a in given)
        )

    def _track(
        self,
        elapsed: int,
        doa_deg: F64 | None,
        sigma_deg: F64 | None,
        power: F64 | None,
        elevation_deg: F64 | None,
    ) -> F64:
        if elapsed > 1:
            self.advance(float(min(elapsed - 1, _LONGEST_GAP)))
        elif elapsed == UNKNOWN:
            self._state.slots["resumed"] = self._state.rises["resumed"] = 1.0
        self._rows, self._flags = self._associate(
            self._tracks,
            doa_deg is not None,
            _NOTHING if doa_deg is None else doa_deg,
            _NOTHING if sigma_deg is None else sigma_deg,
            _NOTHING if power is None else power,
            _NOTHING if elevation_deg is None else elevation_deg,
        )
        table = self._table[: self._rows].copy()
        if self._baseline:
            self._baseline.observe()
            self._baseline.predict(table[np.newaxis])
        return table

    def tables(self, pulses: int) -> F64:
        """The table of each of `pulses` pulses. The first is the one that `observe` returned."""
        if pulses > MAX_HOLD_PULSES:
            raise ValueError(f"a forecast covers at most {MAX_HOLD_PULSES} pulses")
        tables = np.empty((pulses, self._rows, TRACK_COLUMNS))
        track.forecast(self._tracks, tables)
        if self._baseline:
            self._baseline.predict(tables)
        return tables

    def learn(self, decision: Decision) -> None:
        self.advance()

    def advance(self, pulses: float = 1.0) -> None:
        """Learn from the last bearings, and move every track on."""
        track.learn(self._tracks, pulses)
