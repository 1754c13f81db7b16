"""What each way of making a pulse's samples offers the transmitter."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from notchcast.config import Config
from notchcast.engine.parcel import Arrays
from notchcast.engine.transmit.bank import Bank
from notchcast.engine.transmit.transmission import Transmission
from notchcast_kernels.arrays import C64, C128, F64, U8
from notchcast_kernels.transmit.flags import SILENT
from notchcast_kernels.transmit.spectrum import RunTable
from notchcast_kernels.transmit.weights import Aperture


@dataclass
class Plan:
    """What lies behind a transmission's mask and weights."""

    p_busy: F64
    tracks: F64
    aperture: Aperture
    null_rows: int  # of the aperture's basis
    crest: float = 1.0  # the peak between the samples over that at them, where `make` allows for it

    @property
    def nulls(self) -> C128:
        return self.aperture.basis[: self.null_rows, : len(self.aperture.gains)]


class Synthesiser(ABC):
    silenced_by = SILENT  # under these flags there are no samples to make
    steady_gain = True  # a back-off may make up what nulls take from the look direction
    table: RunTable | None = None  # with one, the planning kernel can do the work of `make`
    bank: Bank

    @staticmethod
    def prepare(config: Config, waveform: Arrays) -> Arrays:
        """In the worker: whatever else is slow about a measured waveform."""
        return {}

    def load(self, waveform: Arrays) -> None:
        """Take a prepared waveform. Pulses wait for this."""
        self._samples: C64 = waveform["samples"]
        self._margins = waveform["margins"].tolist()
        self.bank.load(waveform)

    @abstractmethod
    def protect(self, cells: U8) -> None:
        """The carrier has moved, and these M + 1 cells are now the protected ones."""

    @abstractmethod
    def make(self, sent: Transmission, plan: Plan) -> None:
        """Give `sent` fresh samples, not yet scaled, and correct any claim that they miss."""
