"""Occupancy for a carrier that moves: learned in radio frequency, over the whole tuning range."""

import numpy as np

from notchcast.config import Config
from notchcast.engine.decision import Decision
from notchcast.engine.occupancy import Occupancy
from notchcast.engine.stage import Forecast
from notchcast_kernels import tuning
from notchcast_kernels.arrays import F64, I8
from notchcast_kernels.jit import specialised
from notchcast_kernels.state import learned_arrays, view


class TunedOccupancy(Occupancy):
    """The plain stage, on a band that spans the range. Cells out of view are not sensed."""

    def __init__(self, config: Config) -> None:
        self._band = band = config.band
        cells, self._cells_below = band.range_cells, band.cells_below
        wide = band.model_copy(update={"channels": cells})
        super().__init__(config.model_copy(update={"band": wide}))
        edges = tuning.new_edges(cells, band.channels)
        self._edges, self._decided_at = view(edges), 0
        self.arrays = self.arrays | learned_arrays(edges, "edges.")
        self._busy, self._used = np.zeros((2, cells), np.int8)
        mask, rows = self._busy, np.zeros((0, 0))
        self._sense_cells = specialised(tuning.sense_cells, self._edges, 0, mask, 0, mask)
        self._predict_channels = specialised(tuning.predict_channels, self._edges, 0, rows, rows)

    def observe(self, decision: Decision) -> None:
        predictor, seen = self._predictor, decision.observation
        at = self._place(seen.center_hz or self._band.center_hz)
        self._decided_at = self._place(decision.center_hz)
        # A controller's own bits are believed right up to the edges of their sub-channels.
        sliver = 0 if seen.spectrum is None else tuning.SLIVER
        self._sense_cells(self._edges, at, decision.busy, sliver, self._busy)
        used = self._unknown if seen.transmitted is None else self._in_cells(at, seen.transmitted)
        if raised := predictor.observe_masks(decision.elapsed, self._busy, used, decision.timing):
            decision.flags += self.FLAGS.names(raised)
        decision.p_busy = self._in_band(predictor.p_busy[None], self._decided_at)[0]
        if seen.horizon:
            ahead = predictor.forecast(1 + seen.horizon)[1:]
            decision.p_busy_ahead = self._in_band(ahead, self._decided_at)
        if seen.survey:
            decision.p_busy_range = predictor.p_busy.copy()

    def forecast(self, forecast: Forecast) -> None:
        super().forecast(forecast)
        forecast.p_busy = self._in_band(forecast.p_busy, self._place(forecast.center_hz))

    def learn(self, decision: Decision) -> None:
        used = self._in_cells(self._decided_at, (decision.notched == 0).view(np.int8))
        self._predictor.learn_from((used == 0).view(np.uint8), decision.held_pulses)

    def _place(self, center_hz: float) -> int:
        band = self._band
        cells = self._cells_below + (center_hz - band.center_hz) / band.channel_hz
        return round(cells * tuning.UNIT)

    def _in_cells(self, at: int, used: I8) -> I8:
        tuning.used_cells(at, used, self._used)
        return self._used

    def _in_band(self, rows: F64, at: int) -> F64:
        p_busy = np.empty((len(rows), self._band.channels))
        self._predict_channels(self._edges, at, rows, p_busy)
        return p_busy
