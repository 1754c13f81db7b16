"""Where the radar's band lies on each pulse, among the cells that the emitters are drawn in."""

import math

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from notchcast.config.band import Band


class Tuning:
    """A new carrier for each dwell, within `reach`: sub-channels from the config's carrier."""

    def __init__(
        self, reach: tuple[float, float], channels: int, dwell: NDArray, rng: Generator
    ) -> None:
        """`dwell` numbers each pulse's."""
        below = math.ceil(-reach[0])
        self._channels, self.cells = np.arange(channels), below + channels + math.ceil(reach[1])
        self._offsets = rng.uniform(*reach, dwell[-1] + 1)[dwell]
        self._places = below + self._offsets

    def center_hz(self, band: Band, pulse: int) -> float:
        """After the last pulse, the carrier stays."""
        offset = self._offsets[min(pulse, len(self._offsets) - 1)].item()
        lowest_hz, highest_hz = band.carriers_hz
        return min(max(band.center_hz + offset * band.channel_hz, lowest_hz), highest_hz)

    def in_view(self, cells: NDArray, pulses: slice = slice(None)) -> NDArray:
        """From a row of cells for each pulse, the most that each of its sub-channels touches."""
        lower, upper = (np.take_along_axis(cells[pulses], at, 1) for at in self._touched(pulses))
        return np.maximum(lower, upper)

    def to_cells(self, pulse: int, used: NDArray[np.bool_]) -> NDArray[np.bool_]:
        cells = np.zeros(self.cells, bool)
        cells[self._touched(slice(pulse, pulse + 1))[:, 0, used]] = True
        return cells

    def carried(self, busy: NDArray[np.bool_], pulse: int, to_pulse: int) -> NDArray[np.bool_]:
        """The sub-channels of `to_pulse` that touch those of `pulse`."""
        old = self._channels[busy] + (self._offsets[pulse] - self._offsets[to_pulse])
        return np.isin(self._channels, [np.floor(old), np.ceil(old)])

    def _touched(self, pulses: slice) -> NDArray[np.int64]:
        places = self._places[pulses, None]
        return np.array([np.floor(places), np.ceil(places)], int) + self._channels
