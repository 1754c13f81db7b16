"""Work too slow for the pulse path travels to the worker, and back, as named arrays."""

from typing import NamedTuple

import numpy as np


class Parcel(NamedTuple):
    kind: str
    arrays: dict[str, np.ndarray]

    @property
    def stage(self) -> str:
        return "positions" if self.kind.startswith("positions") else "transmit"

    @property
    def learned(self) -> bool:
        """A trained model, as opposed to something for the transmitter."""
        return self.stage != "transmit"
