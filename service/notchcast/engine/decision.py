"""What the engine answers. Its attributes have the names that a client's `Decision` has."""

from copy import copy
from operator import attrgetter
from typing import TYPE_CHECKING, Self

import numpy as np

from notchcast.engine.timing import Timing
from notchcast_kernels.arrays import C64, F64, I8, I16, I64
from notchcast_kernels.tracks import BEARING_DEG, ELEVATION_DEG, ID, SIGMA_DEG
from notchcast_kernels.transmit.flags import FLAGS
from notchcast_protocol import Observation
from notchcast_protocol.limits import PULSE_MASK
from notchcast_protocol.standby import Choices

if TYPE_CHECKING:
    from notchcast.engine.transmit import Transmission


class Decision:
    """The stages fill it in turn. It owns its data: no later pulse changes it."""

    timing = Timing(elapsed=1.0, ahead=1.0)
    busy: I8
    p_busy: F64
    p_busy_ahead: F64 | None = None
    p_busy_range: F64 | None = None
    tracks: F64  # with the columns of `notchcast_kernels.tracks`
    positions_m: F64 | None = None
    transmission: "Transmission"
    center_hz: float  # the carrier, the waveform and its (Q, N) that this was made for
    waveform_index: int
    shape: tuple[int, int]
    made_for: Choices | None = None  # a standby decision's guess at what its observation will say

    def __init__(self, observation: Observation, elapsed: int, pulse: int, setup: str) -> None:
        self.observation = observation
        self.elapsed = elapsed  # pulses since the observation before; 0 in a new count
        self.pulse, self.setup = pulse, setup
        self.covers = pulse, pulse  # the first and last pulse that the notch is for
        self.flags: tuple[str, ...] = ()

    def as_int16(self) -> Self:
        """With the claims that are true of `matrix_int16`, as on the `int16` topic."""
        sent = self.transmission
        if (rounded := sent.as_int16()) is sent:
            return self
        decision = copy(self)
        decision.transmission = rounded
        decision.flags += FLAGS.names(rounded.flags & ~sent.flags)
        return decision

    observed_pulse = property(attrgetter("observation.pulse"))
    run = property(attrgetter("observation.run"))
    t_ns = property(attrgetter("observation.t_ns"))
    valid = property(attrgetter("transmission.valid"))
    notched = property(attrgetter("transmission.notched"))
    nulled = property(attrgetter("transmission.nulled"))
    scale = property(attrgetter("transmission.scale"))
    energy_kept = property(attrgetter("transmission.energy_kept"))
    look_gain = property(attrgetter("transmission.look_gain"))
    depth_db = property(attrgetter("transmission.depth_db"))
    weights = property(attrgetter("transmission.weights"))
    waveform = property(attrgetter("transmission.waveform"))

    @property
    def held_pulses(self) -> int:
        """Those after this one that the same notch is for."""
        return (self.covers[1] - self.pulse) & PULSE_MASK

    @property
    def track_ids(self) -> I64:
        return self.tracks[:, ID].astype(np.int64)

    @property
    def doa_deg(self) -> F64:
        return self.tracks[:, BEARING_DEG]

    @property
    def doa_elevation_deg(self) -> F64:
        return self.tracks[:, ELEVATION_DEG]

    @property
    def doa_sigma_deg(self) -> F64:
        return self.tracks[:, SIGMA_DEG]

    @property
    def matrix(self) -> C64:
        """A fresh (Q, N) array on each use."""
        return self.transmission.matrix()

    @property
    def matrix_int16(self) -> I16:
        return self.transmission.matrix_int16()
