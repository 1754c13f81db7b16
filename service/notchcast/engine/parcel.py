"""Work too slow for the pulse path travels to the worker, and back, as named arrays."""

from typing import NamedTuple

import numpy as np

TIMETABLES = "timetables"
Arrays = dict[str, np.ndarray]


class Parcel(NamedTuple):
    kind: str
    arrays: Arrays

    @property
    def stage(self) -> str:
        if self.kind == TIMETABLES:
            return "occupancy"
        return "positions" if self.kind.startswith("positions") else "transmit"

    @property
    def waveform_index(self) -> int:
        """Which of the bank's waveforms a parcel for the transmitter belongs to."""
        return int(self.kind.partition("/")[2] or 0)

    def for_waveform(self, index: int) -> "Parcel":
        """Each waveform has kinds of its own, since a parcel replaces the last of its kind."""
        kind = self.kind.partition("/")[0]
        return self._replace(kind=f"{kind}/{index}" if index else kind)

    @property
    def learned(self) -> bool:
        """A trained model, as opposed to something for the transmitter."""
        return self.stage != "transmit"

    @property
    def kept(self) -> bool:
        """Whether a snapshot needs it. Otherwise installing puts it all in the stage's arrays."""
        return self.kind != TIMETABLES
