"""What each way of making a pulse's samples offers the transmitter."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from notchcast.config import Config
from notchcast.engine.parcel import Arrays
from notchcast.engine.transmit.bank import Bank
from notchcast.engine.transmit.transmission import Transmission
from notchcast_kernels.arrays import C64, F64, U8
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


class Mimo(Synthesiser):
    """A row for each element: another synthesiser notches the rows, and this nulls the columns."""

    def __init__(self, rows: Synthesiser) -> None:
        self._rows, self.silenced_by, self.steady_gain = rows, rows.silenced_by, rows.steady_gain
        self.bank = rows.bank

    def protect(self, cells: U8) -> None:
        self._rows.protect(cells)

    def make(self, sent: Transmission, plan: Plan) -> None:
        self._rows.make(sent, plan)
        basis = plan.aperture.basis[: plan.null_rows].astype(np.complex64)
        if 2 * len(basis) < (elements := basis.shape[1]):
            sent.samples -= basis.T @ (basis.conj() @ sent.samples)
        else:  # one product with the projector is then less work than those two
            projector = np.eye(elements, dtype=np.complex64) - basis.T @ basis.conj()
            sent.samples = projector @ sent.samples
        sent.weights, sent.scale, sent.energy_kept = None, 1.0, 1.0
