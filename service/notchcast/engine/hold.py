"""One notch for a whole coherent interval."""

from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np

from notchcast.engine.decision import Decision
from notchcast.engine.transmit import Transmission, Transmitter
from notchcast.engine.transmit.gauge import Gauge
from notchcast.engine.transmit.transmitter import Look
from notchcast_kernels.arrays import F64
from notchcast_protocol.limits import pulses_between


@dataclass(slots=True)
class Hold:
    """For one carrier. Each waveform gets its own matrix, from the same forecast."""

    covers: tuple[int, int]
    center_hz: float
    p_busy: F64  # (pulses, M)
    tracks: F64  # a table for each pulse
    positions_m: F64 | None
    look: Look | None
    next_look: Look | None = None  # asked for within the interval, so it waits for the end
    made: dict[int, tuple[str, Transmission]] = field(default_factory=dict)  # with their setups

    def includes(self, decision: Decision) -> bool:
        left = pulses_between(decision.pulse, self.covers[1])
        return 0 <= left <= pulses_between(*self.covers) and decision.center_hz == self.center_hz

    def repeat(self, decision: Decision, transmitter: Transmitter, look: Look | None) -> None:
        """`transmitter` is that of the decision's waveform."""
        if (index := decision.waveform_index) not in self.made:
            self._make(index, decision.setup, transmitter)
        self.preview(decision, transmitter)
        if look:
            self.next_look = None if look == self.look else look

    def preview(self, decision: Decision, transmitter: Transmitter) -> None:
        """`repeat`, with nothing kept."""
        if made := self.made.get(decision.waveform_index):
            decision.setup, decision.transmission = made
        else:
            decision.transmission = transmitter.hold(self.p_busy, self.tracks, self.look)
        decision.covers = self.covers
        decision.tracks, decision.positions_m = self.tracks[0], self.positions_m

    def keep_waveform(self, index: int, setup: str, transmitter: Transmitter) -> None:
        """Before it is replaced. A standby decision may have promised its matrix already."""
        if index not in self.made:
            transmitter.tune(self.center_hz)
            self._make(index, setup, transmitter)
            transmitter.forget_answer()

    def _make(self, index: int, setup: str, transmitter: Transmitter) -> None:
        self.made[index] = setup, transmitter.hold(self.p_busy, self.tracks, self.look)

    def as_map(self) -> dict[str, Any]:
        made = [(index, setup, _stored(sent)) for index, (setup, sent) in self.made.items()]
        return _by_name(self) | {"made": made}

    @classmethod
    def from_map(cls, stored: dict[str, Any], transmitters: list[Transmitter]) -> Self:
        made = {
            index: (setup, _restored(sent, transmitters[index].gauge))
            for index, setup, sent in stored["made"]
        }
        parts: dict[str, Any] = stored | {"made": made}
        parts |= {name: tuple(stored[name]) for name in ("look", "next_look") if stored[name]}
        return cls(**parts)


def _stored(sent: Transmission) -> dict[str, Any]:
    stored = _by_name(sent) | {"gauge": sent.gauge.unevenness}
    del stored["_rounded"]
    return stored


def _restored(stored: dict[str, Any], gauge: Gauge) -> Transmission:
    sent = {  # a capture keeps a complex number as an array of no dimensions
        name: value.item() if isinstance(value, np.ndarray) and not value.ndim else value
        for name, value in stored.items()
    }
    sent["gauge"] = gauge.for_waveform(*sent["gauge"])  # another may be in force by now
    return Transmission(**sent)


def _by_name(record: Any) -> dict[str, Any]:
    return {each.name: getattr(record, each.name) for each in fields(record)}
