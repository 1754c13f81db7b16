"""Interferers that keep their own clock, in seconds, whatever the radar's pulses do."""

from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from pydantic import Field, model_validator

from notchcast.rig.scenarios.emitters import Activity, Probability
from notchcast.rig.scenarios.lifetime import Lifetime
from notchcast_kernels.arrays import F64, I64

Seconds = Annotated[float, Field(ge=1e-7, le=1e4)]
Span = tuple[Probability, Probability]

_LONGEST_PHASE_S = 1e3
_EDGE = 1e-9  # sub-channels: a carrier that ends on an edge does not reach over it


class Moments(NamedTuple):
    """An emitter's time is a row of equal slots. This is where each pulse falls in them."""

    slot: I64
    into_s: F64
    key: int  # seeds whatever the emitter draws once, such as its list


class Emission(NamedTuple):
    """At each moment: whether it is on, and where, from 0 to 1 across its span."""

    on: NDArray[np.bool_]
    low: F64 | float = 0.0
    width: float = 1.0

    @classmethod
    def hopping(cls, on: NDArray[np.bool_], carrier: I64 | int, carriers: int) -> Self:
        return cls(on, carrier / carriers, 1 / carriers)


class Timed(Lifetime):
    span: Span = Field(default=(0, 1), description="Where it lies, from 0 to 1 across the band.")
    drift_ppm: float = Field(default=0, ge=-1e4, le=1e4, description="How fast its clock runs.")
    phase_s: float | None = Field(
        default=None, ge=0, le=1e6, description="Its clock at the first pulse; by default drawn."
    )

    @model_validator(mode="after")
    def _span_rises(self) -> Self:
        if self.span[0] >= self.span[1]:
            raise ValueError("span is [low, high], as shares of the band")
        return self

    def _slot_s(self) -> float:
        raise NotImplementedError

    def _chances(self) -> list[float]:
        """Of each choice that it makes afresh in every slot."""
        return [1.0]

    def _emit(self, at: Moments, choice: int) -> Emission:
        raise NotImplementedError

    def add_to(self, activity: Activity, time_s: F64, rng: Generator) -> None:
        if alive := self.alive(len(time_s)):
            activity.add(self.draw(time_s[alive], activity.busy.shape[1], rng), alive.start)

    def draw(self, time_s: F64, channels: int, rng: Generator) -> Activity:
        """`p_busy` is Bayes' rule over the choices that fit the slot's earlier pulses."""
        phase_s = rng.uniform(0, _LONGEST_PHASE_S) if self.phase_s is None else self.phase_s
        slot, into_s = np.divmod(phase_s + time_s * (1 + 1e-6 * self.drift_ppm), self._slot_s())
        at, chances = (
            Moments(slot.astype(np.int64), into_s, int(rng.integers(2**32))),
            self._chances(),
        )
        _, first, nth = np.unique(at.slot, return_index=True, return_inverse=True)
        chosen = rng.choice(len(chances), len(first), p=chances)[nth]
        busy, p_busy = Activity.silence(len(time_s), channels)
        for choice in range(len(chances)):
            busy[chosen == choice] = self._cover(self._emit(at, choice), channels)[chosen == choice]
        total = np.zeros((len(time_s), 1))
        for choice, chance in enumerate(chances):
            covered = self._cover(self._emit(at, choice), channels)
            misfit = (covered != busy).any(axis=1)
            earlier = misfit.cumsum() - misfit
            weight = chance * (earlier == earlier[first[nth]])[:, None]
            p_busy += weight * covered
            total += weight
        return Activity(busy, p_busy / total)

    def _cover(self, emission: Emission, channels: int) -> NDArray[np.bool_]:
        start, extent = channels * self.span[0], channels * (self.span[1] - self.span[0])
        low = start + extent * np.reshape(emission.low, (-1, 1))
        lowest = np.floor(low + _EDGE).clip(max=channels - 1)
        highest = np.maximum(np.floor(low + extent * emission.width - _EDGE), lowest)
        every = np.arange(channels)
        return emission.on[:, None] & (lowest <= every) & (every <= highest)


class HopList(Timed):
    """Hops by a drawn list or, like a link whose hops are encrypted, never repeats."""

    kind: Literal["hop_list"] = "hop_list"
    hops: int | None = Field(default=None, ge=1, le=10**6, description="In the list, if any.")
    dwell_s: Seconds = Field(description="From one hop to the next.")
    duty: float = Field(default=1, gt=0, le=1, description="The share of a dwell that it is on.")
    carriers: int = Field(default=16, ge=1, le=256, description="They share the span equally.")

    def _slot_s(self) -> float:
        return self.dwell_s

    def _chances(self) -> list[float]:
        return [1.0] if self.hops else [1 / self.carriers] * self.carriers

    def _emit(self, at: Moments, choice: int) -> Emission:
        on = at.into_s < self.duty * self.dwell_s
        if not self.hops:
            return Emission.hopping(on, choice, self.carriers)
        hops = np.random.default_rng(at.key).integers(self.carriers, size=self.hops)
        return Emission.hopping(on, hops[at.slot % self.hops], self.carriers)


class Fmcw(Timed):
    """A radar that sweeps its span at a steady rate, and may rest before the next sweep."""

    kind: Literal["fmcw"] = "fmcw"
    sweep_s: Seconds = Field(default=0.0123, description="One sweep, both ways if a triangle.")
    rest_s: float = Field(default=0, ge=0, le=1e4, description="Silence after each.")
    shape: Literal["triangle", "up", "down"] = Field(default="up", description="Its course.")

    def _slot_s(self) -> float:
        return self.sweep_s + self.rest_s

    def _emit(self, at: Moments, choice: int) -> Emission:
        up = at.into_s / self.sweep_s
        place = {"up": up, "down": 1 - up, "triangle": 1 - np.abs(2 * up - 1)}[self.shape]
        return Emission(up < 1, place, 0.0)


class RotatingRadar(Timed):
    """A pulsed radar, heard while its beam passes. Its antenna is not locked to its pulses."""

    kind: Literal["rotating_radar"] = "rotating_radar"
    span: Span = (0.5, 0.625)
    scan_s: Seconds = Field(default=4.8, description="One turn of its antenna.")
    beam_deg: float = Field(default=12, gt=0, le=360, description="Over which it is heard.")
    interval_s: Seconds = Field(default=0.00107, description="Between its pulses.")
    pulse_s: Seconds = Field(default=1e-4, description="The length of each.")

    def _slot_s(self) -> float:
        return self.interval_s

    def _emit(self, at: Moments, choice: int) -> Emission:
        turned_deg = 360 * (at.slot * self.interval_s / self.scan_s % 1)
        return Emission((turned_deg < self.beam_deg) & (at.into_s < self.pulse_s))
