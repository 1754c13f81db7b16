"""One notch for a whole coherent interval."""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from notchcast.engine.decision import Decision
from notchcast.engine.transmit import Transmission
from notchcast.engine.transmit.gauge import Gauge
from notchcast.engine.transmit.transmitter import Look
from notchcast_kernels.arrays import F64
from notchcast_protocol.limits import pulses_between


@dataclass(slots=True)
class Hold:
    covers: tuple[int, int]
    setup: str
    transmission: Transmission
    tracks: F64
    positions_m: F64 | None
    look: Look | None
    next_look: Look | None = None  # asked for within the interval, so it waits for the end

    def includes(self, pulse: int) -> bool:
        return 0 <= pulses_between(pulse, self.covers[1]) <= pulses_between(*self.covers)

    def repeat(self, decision: Decision, look: Look | None) -> None:
        decision.covers, decision.setup = self.covers, self.setup
        decision.transmission = self.transmission
        decision.tracks, decision.positions_m = self.tracks, self.positions_m
        if look:
            self.next_look = None if look == self.look else look

    def as_map(self) -> dict[str, Any]:
        sent = _by_name(self.transmission) | {"gauge": self.transmission.gauge.unevenness}
        del sent["_rounded"]
        return _by_name(self) | {"transmission": sent}

    @classmethod
    def from_map(cls, stored: dict[str, Any], gauge: Gauge) -> Self:
        sent = {  # a capture keeps a complex number as an array of no dimensions
            name: value.item() if isinstance(value, np.ndarray) and not value.ndim else value
            for name, value in stored["transmission"].items()
        }
        sent["gauge"] = gauge.for_waveform(*sent["gauge"])  # another may be in force by now
        parts: dict[str, Any] = stored | {"transmission": Transmission(**sent)}
        parts |= {name: tuple(stored[name]) for name in ("look", "next_look") if stored[name]}
        return cls(**parts)


def _by_name(record: Any) -> dict[str, Any]:
    return {field.name: getattr(record, field.name) for field in fields(record)}
