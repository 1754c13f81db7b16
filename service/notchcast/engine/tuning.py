"""Occupancy for a carrier that moves: learned in radio frequency, over the whole tuning range."""

from types import SimpleNamespace
from typing import Any

import numpy as np

from notchcast.config import Config
from notchcast.engine.decision import Decision
from notchcast.engine.occupancy import Occupancy
from notchcast.engine.stage import Forecast
from notchcast_kernels import tuning
from notchcast_kernels.arrays import F64, I8
from notchcast_kernels.state import learned_arrays, view


class TunedOccupancy(Occupancy):
    """The plain stage, on a band that spans the range. Cells out of view are not sensed."""

    def __init__(self, config: Config) -> None:
        self._band = band = config.band
        self._cells, self._cells_below = band.range_cells, band.cells_below
        wide = band.model_copy(update={"channels": self._cells})
        super().__init__(config.model_copy(update={"band": wide}))
        edges = tuning.new_edges(self._cells, band.channels)
        self._edges, self._decided_at = view(edges), 0
        self.arrays = self.arrays | learned_arrays(edges, "edges.")

    def observe(self, decision: Decision) -> None:
        seen, busy = decision.observation, np.empty(self._cells, np.int8)
        at = self._place(seen.center_hz or self._band.center_hz)
        self._decided_at = self._place(decision.center_hz)
        sliver = (
            0 if seen.spectrum is None else tuning.SLIVER
        )  # a controller's own bits are believed
        tuning.sense_cells(self._edges, at, decision.busy, sliver, busy)
        used = None if seen.transmitted is None else self._used(at, seen.transmitted)
        asked = SimpleNamespace(transmitted=used, horizon=seen.horizon)
        super().observe(wide := _in_cells(decision, observation=asked, busy=busy))
        decision.flags, decision.p_busy = (
            wide.flags,
            self._in_band(wide.p_busy[None], self._decided_at)[0],
        )
        if seen.horizon:
            decision.p_busy_ahead = self._in_band(wide.p_busy_ahead, self._decided_at)
        if seen.survey:
            decision.p_busy_range = wide.p_busy

    def forecast(self, forecast: Forecast) -> None:
        super().forecast(forecast)
        forecast.p_busy = self._in_band(forecast.p_busy, self._place(forecast.center_hz))

    def learn(self, decision: Decision) -> None:
        used = self._used(self._decided_at, (decision.notched == 0).view(np.int8))
        sent = SimpleNamespace(notched=(used == 0).view(np.uint8))
        super().learn(_in_cells(decision, transmission=sent))

    def _place(self, center_hz: float) -> int:
        band = self._band
        cells = self._cells_below + (center_hz - band.center_hz) / band.channel_hz
        return round(cells * tuning.UNIT)

    def _used(self, at: int, used: I8) -> I8:
        tuning.used_cells(at, used, cells := np.empty(self._cells, np.int8))
        return cells

    def _in_band(self, rows: F64, at: int) -> F64:
        p_busy = np.empty((len(rows), self._band.channels))
        tuning.predict_channels(self._edges, at, rows, p_busy)
        return p_busy


def _in_cells(decision: Decision, **parts: Any) -> Any:
    """A stand-in for the decision, with these parts in place of those that have M values."""
    wide = Decision.__new__(Decision)
    wide.__dict__ = decision.__dict__ | parts
    return wide
