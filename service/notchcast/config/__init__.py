"""Every setting. `Config()` is the defaults, `Config.load` a file, `Config.parse` a dict.

Give a new key a default that behaves as before. Stored captures then keep their ids: see `ids`.
"""

from typing import Any, Self

from pydantic import Field

from notchcast.config.array import Array
from notchcast.config.band import Band
from notchcast.config.base import Section
from notchcast.config.bearings import Bearings
from notchcast.config.positions import Positions
from notchcast.config.prediction import Prediction
from notchcast.config.sensing import Sensing
from notchcast.config.service import Metrics, Realtime, Security, Sockets, Storage
from notchcast.config.transmit import Notch, Waveform


class Config(Section):
    band: Band = Field(default_factory=Band)
    array: Array = Field(default_factory=Array)
    waveform: Waveform = Field(default_factory=Waveform)
    notch: Notch = Field(default_factory=Notch)
    sensing: Sensing = Field(default_factory=Sensing)
    prediction: Prediction = Field(default_factory=Prediction)
    bearings: Bearings = Field(default_factory=Bearings)
    positions: Positions = Field(default_factory=Positions)
    sockets: Sockets = Field(default_factory=Sockets)
    security: Security = Field(default_factory=Security)
    storage: Storage = Field(default_factory=Storage)
    metrics: Metrics = Field(default_factory=Metrics)
    realtime: Realtime = Field(default_factory=Realtime)

    @property
    def matrix_shape(self) -> tuple[int, int]:
        """(Q, N) of the first waveform."""
        return self.array.elements, self.waveform.samples

    @property
    def matrix_shapes(self) -> list[tuple[int, int]]:
        """(Q, N) of each waveform."""
        return [(self.array.elements, n) for n in self.waveform.lengths or [self.waveform.samples]]

    @property
    def matrix_bytes(self) -> int:
        """Of the largest."""
        return max(8 * elements * samples for elements, samples in self.matrix_shapes)

    def for_waveform(self, index: int) -> Self:
        """The config of a radar that has only this one of the bank's waveforms."""
        bank = self.waveform
        if not bank.lengths:
            return self
        lone = {"file": bank.files[index] if bank.files else None, "samples": bank.lengths[index]}
        waveform = bank.model_copy(update=lone | {"files": (), "lengths": ()})
        return self.model_copy(update={"waveform": waveform})

    def signal_path(self) -> dict[str, Any]:
        """The settings that shape decisions, in plain types: all but those of the service."""
        service = {"sockets", "security", "storage", "metrics", "realtime"}
        return self.model_dump(mode="json", exclude=service)
