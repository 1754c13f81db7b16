"""What each way of making a pulse's samples offers the transmitter."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from notchcast.config import Config
from notchcast.engine.transmit.transmission import Transmission
from notchcast_kernels.arrays import C64, F64
from notchcast_kernels.transmit.flags import SILENT
from notchcast_kernels.transmit.spectrum import RunTable
from notchcast_kernels.transmit.weights import Aperture

Arrays = dict[str, np.ndarray]  # a parcel's


@dataclass
class Plan:
    """What lies behind a transmission's mask and weights."""

    p_busy: F64
    tracks: F64
    aperture: Aperture
    null_rows: int  # of the aperture's basis


class Synthesiser(ABC):
    silenced_by = SILENT  # under these flags there are no samples to make
    steady_gain = True  # a back-off may make up what nulls take from the look direction
    table: RunTable | None = None  # with one, the planning kernel can do the work of `make`

    @staticmethod
    def prepare(config: Config, samples: C64) -> Arrays:
        """In the worker: whatever is slow about a new waveform of (rows, N) samples."""
        return {}

    def load(self, waveform: Arrays) -> None:
        """Take a prepared waveform. Pulses wait for this."""
        self._samples: C64 = waveform["samples"]

    @abstractmethod
    def make(self, sent: Transmission, plan: Plan) -> None:
        """Give `sent` fresh samples, not yet scaled, and correct any claim that they miss."""

    def request(self) -> Arrays | None:
        """Designs that the worker should make."""
        return None

    def install(self, designs: Arrays) -> None:
        """Take them."""


class Mimo(Synthesiser):
    """A row for each element: another synthesiser notches the rows, and this nulls the columns."""

    def __init__(self, rows: Synthesiser) -> None:
        self._rows, self.silenced_by, self.steady_gain = rows, rows.silenced_by, rows.steady_gain

    def make(self, sent: Transmission, plan: Plan) -> None:
        self._rows.make(sent, plan)
        basis = plan.aperture.basis[: plan.null_rows].astype(np.complex64)
        sent.samples -= basis.T @ (basis.conj() @ sent.samples)
        sent.weights, sent.scale, sent.energy_kept = None, 1.0, 1.0
