"""Interferers in angle. Each gives its true bearing on every pulse."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from notchcast.rig.scenarios.emitters import Probability
from notchcast.rig.scenarios.lifetime import Lifetime
from notchcast_kernels.arrays import F64


def wrapped_deg(angle_deg: F64) -> F64:
    return (angle_deg + 180) % 360 - 180


class _Path(Lifetime):
    noise_deg: float = Field(default=0, ge=0, description="Standard deviation of a measurement.")
    p_miss: Probability = Field(default=0, description="Chance that a pulse does not see it.")

    def _bearing_deg(self, pulse: F64) -> F64:
        raise NotImplementedError

    def true_deg(self, pulses: int, times: F64 | None = None) -> F64:
        """In [-180, 180), and NaN while it is not there. Uneven `times` are in even intervals."""
        times = np.arange(pulses, dtype=float) if times is None else times
        bearing_deg, alive = np.full(pulses, np.nan), self.alive(pulses)
        bearing_deg[alive] = wrapped_deg(self._bearing_deg(times[alive] - times[alive[:1]]))
        return bearing_deg


class Drift(_Path):
    """θ = from + rate·n"""

    kind: Literal["drift"] = "drift"
    from_deg: float = Field(default=20, description="Its first bearing.")
    rate_deg: float = Field(default=0.01, description="Degrees a pulse.")

    def _bearing_deg(self, pulse: F64) -> F64:
        return self.from_deg + self.rate_deg * pulse


class Pass(_Path):
    """A straight course at a steady speed: θ = closest + atan(rate·(n − n₀))"""

    kind: Literal["pass"] = "pass"
    closest_deg: float = Field(default=0, description="The bearing at closest approach.")
    closest_pulse: float = Field(default=500, description="When that is, n₀.")
    rate_deg: float = Field(default=0.1, description="Degrees a pulse at that moment.")

    def _bearing_deg(self, pulse: F64) -> F64:
        along = np.radians(self.rate_deg) * (pulse - self.closest_pulse)
        return self.closest_deg + np.degrees(np.arctan(along))


class OutAndBack(_Path):
    """A steady drift, a smooth turn, and the same drift back."""

    kind: Literal["out_and_back"] = "out_and_back"
    turn_deg: float = Field(default=40, description="The bearing at which it turns.")
    turn_pulse: float = Field(default=500, description="When that is.")
    turn_pulses: float = Field(default=30, ge=0, description="About half the turn's duration.")
    rate_deg: float = Field(default=0.03, description="Degrees a pulse on the way out.")

    def _bearing_deg(self, pulse: F64) -> F64:
        from_turn = np.hypot(pulse - self.turn_pulse, self.turn_pulses) - self.turn_pulses
        return self.turn_deg - self.rate_deg * from_turn


class Weave(Drift):
    """θ = from + rate·n + amplitude·sin(2π·n / period)"""

    kind: Literal["weave"] = "weave"  # type: ignore[assignment]
    amplitude_deg: float = Field(default=5, description="How far it swings to each side.")
    period: float = Field(default=120, ge=2, description="Pulses in one full swing.")

    def _bearing_deg(self, pulse: F64) -> F64:
        swing = self.amplitude_deg * np.sin(2 * np.pi * pulse / self.period)
        return super()._bearing_deg(pulse) + swing


class Ship(_Path):
    """The article's geometry: a ship's azimuth from a platform, relative to the platform's course.

    The platform leaves (0, 0) m at 300 m/s on 30°, the ship (6000, 7504) m at 15 m/s on −120°.
    """

    kind: Literal["ship"] = "ship"
    interval_s: float = Field(default=0.1, gt=0, description="Time between pulses.")

    def _bearing_deg(self, pulse: F64) -> F64:
        platform_course, ship_course = np.exp(1j * np.radians([30, -120]))
        velocity_m_s = 15 * ship_course - 300 * platform_course
        offset_m = 6000 + 7504j + velocity_m_s * self.interval_s * pulse
        return np.angle(offset_m / platform_course, deg=True)


BearingPath = Annotated[Drift | Pass | OutAndBack | Weave | Ship, Field(discriminator="kind")]
