"""From predictions to the transmit matrix. docs/transmit.md describes the method."""

from notchcast.config.waveform_file import load_waveform
from notchcast.engine.transmit.band import notch_mask
from notchcast.engine.transmit.parcels import prepare
from notchcast.engine.transmit.transmission import Transmission, describe
from notchcast.engine.transmit.transmitter import Transmitter

__all__ = [
    "Transmission",
    "Transmitter",
    "describe",
    "load_waveform",
    "notch_mask",
    "prepare",
]
