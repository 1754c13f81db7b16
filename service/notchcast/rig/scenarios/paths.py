"""Interferers in angle. Each gives its true bearing and elevation on every pulse."""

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
    elevation_deg: float = Field(default=0, ge=-90, le=90, description="Its first elevation.")
    climb_deg: float = Field(default=0, description="Degrees a pulse; it may pass the zenith.")

    @property
    def level(self) -> bool:
        return not (self.elevation_deg or self.climb_deg)

    def _bearing_deg(self, pulse: F64) -> F64:
        raise NotImplementedError

    def true_deg(self, pulses: int, times: F64 | None = None) -> F64:
        return self.true_angles_deg(pulses, times)[0]

    def true_angles_deg(self, pulses: int, times: F64 | None = None) -> F64:
        """(2, pulses): bearings in [-180, 180) and elevations, NaN while it is not there.

        Uneven `times` are in even intervals.
        """
        times = np.arange(pulses, dtype=float) if times is None else times
        angles_deg, alive = np.full((2, pulses), np.nan), self.alive(pulses)
        age = times[alive] - times[alive[:1]]
        up_deg = wrapped_deg(self.elevation_deg + self.climb_deg * age)
        over = np.abs(up_deg) > 90
        angles_deg[0, alive] = wrapped_deg(self._bearing_deg(age) + 180 * over)
        angles_deg[1, alive] = np.where(over, np.copysign(180, up_deg) - up_deg, up_deg)
        return angles_deg

    def measure(self, true_deg: F64, rng: np.random.Generator) -> F64:
        """`true_angles_deg` with noise. Off the level, that is alike in every way on the sky."""
        if self.level:
            return np.array([wrapped_deg(rng.normal(true_deg[0], self.noise_deg)), true_deg[1]])
        around, up = np.radians(true_deg)
        toward = np.cos(up) * np.sin(around), np.cos(up) * np.cos(around), np.sin(up)
        x, y, z = rng.normal(toward, np.radians(self.noise_deg))
        return np.degrees([np.arctan2(x, y), np.arctan2(z, np.hypot(x, y))])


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
