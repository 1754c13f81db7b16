"""What the engine asks of each step from an observation to a transmit matrix."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from notchcast.config import Config
from notchcast.engine.decision import Decision
from notchcast.engine.parcel import Parcel
from notchcast.engine.timing import Timing
from notchcast_kernels.arrays import F64
from notchcast_kernels.flags import Flags


@dataclass
class Forecast:
    """For the decided pulse and those after it. The stages fill it in turn."""

    pulses: int
    timing: Timing  # of the decision that it is for
    center_hz: float
    first: int = 0  # so many are left out, at the start
    p_busy: F64 = None  # type: ignore[assignment]  # (pulses − first, M)
    tracks: F64 = None  # type: ignore[assignment]  # a table of tracks for each pulse
    positions_m: F64 | None = None  # at the first of them

    def ticks_ahead(self) -> F64:
        return self.timing.times_ahead(self.pulses)[self.first :] / self.timing.tick


class Stage(ABC):
    """On each pulse: `observe`, and after the decision has left, `learn`."""

    FLAGS: ClassVar[Flags] = Flags()

    arrays: dict[str, np.ndarray]
    """All that the stage has learned, live. A change to these needs a migration."""

    @abstractmethod
    def __init__(self, config: Config) -> None: ...

    @abstractmethod
    def observe(self, decision: Decision) -> None:
        """Add this stage's part to the decision, from the observation and the earlier parts."""

    def forecast(self, forecast: Forecast) -> None:
        """Add this stage's part, before or after `learn`, and change nothing learned."""

    def learn(self, decision: Decision) -> None:
        """Do what the decision need not wait for. `decision` is the one that was really made."""

    @property
    def in_use(self) -> bool:
        """A stage that has never had an input is left out of snapshots."""
        return True

    def request(self) -> Parcel | None:
        """Slow work for `notchcast.prepare`."""
        return None

    def install(self, parcel: Parcel) -> None:
        """Take the result of slow work."""
        raise NotImplementedError(parcel.kind)

    def before_restore(self) -> None:
        """Drop parcels that count as learned, and all that rests on `arrays`."""
