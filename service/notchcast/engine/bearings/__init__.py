"""Bearings in, predicted tracks out."""

from typing import Any, NamedTuple

import numpy as np

from notchcast.config import Config
from notchcast.engine.bearings.baselines import BASELINES
from notchcast.engine.decision import Decision
from notchcast.engine.stage import Forecast, Stage
from notchcast.engine.timeline import UNKNOWN
from notchcast.engine.timing import Timing
from notchcast_kernels.arrays import F64
from notchcast_kernels.bearings import FLAGS, association, track, uneven
from notchcast_kernels.bearings.records import new_tracks
from notchcast_kernels.jit import specialised
from notchcast_kernels.state import learned_arrays, view
from notchcast_kernels.tracks import TRACK_COLUMNS
from notchcast_protocol.limits import MAX_BEARINGS, MAX_HOLD_PULSES

_SHORTEST_GAP, _LONGEST_GAP = 1e-5, 10**9  # ticks; keep a track's clock exact enough


class _Bearings(NamedTuple):
    """An observation's fields, unchecked."""

    doa_deg: F64 | None
    doa_sigma_deg: F64 | None
    doa_power: F64 | None
    doa_elevation_deg: F64 | None


class Tracker(Stage):
    """Outside an engine, each pulse is `track`, perhaps `tables`, then `advance`.

    Every model shares the tracks, with their ids and uncertainties. A baseline then puts its own
    bearings in the table, so that models differ in their predictions alone.
    """

    FLAGS = FLAGS

    def __init__(self, config: Config) -> None:
        lead, misses = config.prediction.lead, config.bearings.drop_after_misses
        tracks = new_tracks(lead, misses, MAX_BEARINGS, MAX_HOLD_PULSES)
        self._state, self._tracks, self._rows = tracks, view(tracks), 0
        self._tables = [tracks.table[:rows] for rows in range(len(tracks.table) + 1)]
        given = [association.ARRAY_OR_NONE] * 4
        self._associate = specialised(association.observe, self._tracks, *given)
        self._learn = specialised(track.learn, self._tracks, 1.0, 1.0, 1.0)
        self._slide = specialised(uneven.slide, self._tracks, 1.0, 1.0, 1.0)
        self._lead, self._interval = float(lead), 1.0
        self._moved_on = 0.0  # how far past the observed pulse `learn` has taken the tracks
        self.arrays = learned_arrays(tracks)
        baseline = BASELINES.get(config.bearings.model or config.prediction.model)
        self._baseline = baseline(tracks, config.prediction.seed) if baseline else None
        if self._baseline:
            self.arrays |= self._baseline.arrays

    def observe(self, decision: Decision) -> None:
        seen, elapsed = decision.observation, decision.elapsed
        self._interval, self._moved_on = 1.0, 0.0
        if elapsed != 1 or decision.timing.timed:
            self._catch_up(elapsed, decision.timing)
        self._rows, bits = self._associate(
            self._tracks, seen.doa_deg, seen.doa_sigma_deg, seen.doa_power, seen.doa_elevation_deg
        )
        decision.tracks = self._tables[self._rows].copy()
        if bits:
            decision.flags += FLAGS.names(bits)
        if self._baseline:
            self._baseline.observe()
            self._baseline.predict(decision.tracks[np.newaxis], np.array([self._lead]))

    def forecast(self, forecast: Forecast) -> None:
        if forecast.timing.timed and not self._baseline:
            ahead = np.minimum(forecast.ticks_ahead() - self._moved_on, _LONGEST_GAP)
        else:
            start = self._lead - self._moved_on
            ahead = np.arange(start + forecast.first, start + forecast.pulses)
        forecast.tracks = self.tables(len(ahead), ahead)

    def _catch_up(self, elapsed: int, timing: Timing) -> None:
        if timing.timed and not self._baseline:  # they count pulses, as the article does
            self._meet(timing)
        elif elapsed > 1:
            self.advance(float(min(elapsed - 1, _LONGEST_GAP)))
        if elapsed == UNKNOWN:
            self._resume()

    def _resume(self) -> None:
        """After a gap of unknown length, in which any emitter may have moved."""
        self._state.slots["resumed"] = self._state.rises["resumed"] = 1.0

    def _meet(self, timing: Timing) -> None:
        """Bring the tracks and their plans to this pulse's own times."""
        elapsed, ahead, interval = timing.in_ticks()
        self._interval = interval = interval if interval > _SHORTEST_GAP else _SHORTEST_GAP
        elapsed = elapsed if elapsed > _SHORTEST_GAP else _SHORTEST_GAP if elapsed else interval
        if not self._slide(self._tracks, elapsed, ahead, interval):
            late = min(elapsed - float(self._state.scene["step"][0]), _LONGEST_GAP)
            if -late > uneven.EARLIEST_INTERVALS * interval:  # the plans were made for a pause
                late = 0.0
                self._resume()
            ahead = min(ahead, float(_LONGEST_GAP))
            self._learn(self._tracks, float(max(late, 0)), ahead, interval)
            self._slide(self._tracks, float(late), ahead, interval)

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
        arrays = (None if a is None else np.ascontiguousarray(a, float) for a in given)
        seen: Any = _Bearings(*arrays)
        self.observe(decision := Decision(seen, elapsed, 0, ""))
        return decision.tracks

    def tables(self, pulses: int, ahead: F64 | None = None) -> F64:
        """The table of each of `pulses` pulses. The first is the one that `observe` returned."""
        if pulses > MAX_HOLD_PULSES:
            raise ValueError(f"a forecast covers at most {MAX_HOLD_PULSES} pulses")
        tables = np.empty((pulses, self._rows, TRACK_COLUMNS))
        if ahead is None:
            ahead = np.arange(self._lead, self._lead + pulses, dtype=np.float64)
        track.forecast(self._tracks, ahead, tables)
        if self._baseline:
            self._baseline.predict(tables, ahead)
        return tables

    def learn(self, decision: Decision) -> None:
        self._moved_on = interval = self._interval
        self._learn(self._tracks, interval, self._lead * interval, interval)

    def advance(self, pulses: float = 1.0) -> None:
        """`learn` from the last bearings, and move every track on by so many pulses."""
        interval = self._interval
        self._learn(self._tracks, pulses * interval, self._lead * interval, interval)
