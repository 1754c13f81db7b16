"""When the radar sends its pulses."""

import numpy as np
from numpy.random import Generator
from pydantic import Field, PositiveFloat

from notchcast.config.base import Section
from notchcast_kernels.arrays import I64


class Schedule(Section):
    """Departures from even pulses, which combine. All but the pause scale with the rate."""

    stagger: list[PositiveFloat] = Field(
        default=[1], min_length=1, description="The ratios of intervals that are taken in turn."
    )
    jitter: float = Field(
        default=0, ge=0, le=0.9, description="Each interval is off by up to this share."
    )
    dwell_pulses: int = Field(default=64, ge=1, le=10**9, description="Pulses in a dwell.")
    dwell_spread: float = Field(
        default=0, ge=0, le=0.9, description="Each dwell's interval is off by up to this share."
    )
    pause_s: float = Field(default=0, ge=0, le=60, description="The longest pause after a dwell.")

    def times_ns(self, pulses: int, rate_hz: float, rng: Generator) -> I64:
        """Rising, from 0."""
        jittering, spreading, pausing = rng.spawn(3)
        dwell, place = np.divmod(np.arange(pulses), self.dwell_pulses)
        ratios = np.divide(self.stagger, max(self.stagger))
        intervals_s = np.resize(ratios / ratios.mean(), pulses) / rate_hz
        intervals_s *= 1 + self.jitter * jittering.uniform(-1, 1, pulses)
        intervals_s *= 1 + self.dwell_spread * spreading.uniform(-1, 1, pulses)[dwell]
        intervals_s += (place == self.dwell_pulses - 1) * pausing.uniform(0, self.pause_s, pulses)
        intervals_ns = np.rint(1e9 * intervals_s).clip(1).astype(np.int64)
        return intervals_ns.cumsum() - intervals_ns


SCHEDULES = {
    "even": Schedule(),
    "stagger": Schedule(stagger=[25, 30, 27, 31]),
    "jitter": Schedule(jitter=0.2),
    "dwells": Schedule(dwell_spread=0.3, pause_s=0.005),
}
