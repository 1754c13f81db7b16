"""Interferers in frequency. Each draws the sub-channels that it occupies on every pulse."""

from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from pydantic import Field, NonNegativeInt, model_validator

from notchcast.errors import InputError
from notchcast.rig.scenarios.lifetime import Lifetime

Probability = Annotated[float, Field(ge=0, le=1)]
Channels = Annotated[list[NonNegativeInt], Field(min_length=1)]


class Activity(NamedTuple):
    """Both are (pulses, M). Row n of `p_busy` is the true chance, given all that came before n."""

    busy: NDArray[np.bool_]
    p_busy: NDArray[np.float64]

    @classmethod
    def certain(cls, busy: NDArray[np.bool_]) -> Self:
        return cls(busy, busy.astype(np.float64))

    @classmethod
    def silence(cls, pulses: int, channels: int) -> Self:
        return cls.certain(np.zeros((pulses, channels), bool))

    def add(self, other: "Activity", start: int) -> None:
        """Lay an independent emitter's activity over this one, from pulse `start` on."""
        rows = slice(start, start + len(other.busy))
        self.busy[rows] |= other.busy
        self.p_busy[rows] += other.p_busy * (1 - self.p_busy[rows])


class Interferer(Lifetime):
    def draw(self, pulses: int, channels: int, rng: Generator) -> Activity:
        """Its first `pulses` pulses, counted from when it appears."""
        raise NotImplementedError

    def add_to(self, activity: Activity, rng: Generator) -> None:
        pulses, channels = activity.busy.shape
        if alive := self.alive(pulses):
            activity.add(self.draw(len(alive), channels, rng), alive.start)


class _Narrowband(Interferer):
    width: int = Field(default=1, ge=1, description="Adjacent sub-channels covered at once.")
    share: float = Field(default=0, ge=0, le=1, description="Or, if more: of the whole band.")

    def _footprints(self, channels: int) -> NDArray[np.bool_]:
        """Row i is what it covers when its lowest sub-channel is i."""
        if self.width > channels:
            raise InputError(f"width = {self.width}, but the band has {channels} sub-channels")
        width = max(self.width, round(self.share * channels))
        offset = np.arange(channels) - np.arange(channels - width + 1)[:, None]
        return (offset >= 0) & (offset < width)


class _Cyclic(_Narrowband):
    dwell: float = Field(default=1, ge=1e-3, description="Pulses on each hop; may be fractional.")
    phase: float = Field(default=0, ge=0, le=1e9, description="Pulses of it already gone by.")

    def _cycle(self, places: int, rng: Generator) -> NDArray[np.int64]:
        raise NotImplementedError

    def draw(self, pulses: int, channels: int, rng: Generator) -> Activity:
        footprints = self._footprints(channels)
        cycle = self._cycle(len(footprints), rng)
        hop = _whole((np.arange(pulses) + self.phase) / self.dwell)
        return Activity.certain(footprints[cycle[hop % len(cycle)]])


class Sweep(_Cyclic):
    """Steps across the band: up and down again, only up, or only down."""

    kind: Literal["sweep"] = "sweep"
    shape: Literal["triangle", "up", "down"] = Field(default="triangle", description="Its course.")
    step: int = Field(default=1, ge=1, description="Sub-channels moved on each hop.")

    def _cycle(self, places: int, rng: Generator) -> NDArray[np.int64]:
        up = np.arange(0, places, self.step)
        return {"up": up, "down": up[::-1], "triangle": np.append(up, up[-2:0:-1])}[self.shape]


class Hops(_Cyclic):
    """Repeats a list of sub-channels, given or drawn."""

    kind: Literal["hops"] = "hops"
    channels: Channels | None = Field(default=None, description="The list.")
    period: int | None = Field(default=None, ge=1, le=10**6, description="Or: hops to draw.")

    @model_validator(mode="after")
    def _has_one_list(self) -> Self:
        if (self.channels is None) == (self.period is None):
            raise ValueError("give either channels (the hop list) or period (to draw one)")
        return self

    def _cycle(self, places: int, rng: Generator) -> NDArray[np.int64]:
        if self.channels:
            return _inside(self.channels, places)
        return rng.integers(places, size=self.period or 0)


class Barrage(Interferer):
    """Always on."""

    kind: Literal["barrage"] = "barrage"
    channels: Channels | None = Field(default=None, description="Where; by default everywhere.")

    def draw(self, pulses: int, channels: int, rng: Generator) -> Activity:
        return Activity.certain(np.tile(_mask(self.channels, channels), (pulses, 1)))


class Bursts(Interferer):
    """On for a fixed time in every period, as another radar or a beacon is."""

    kind: Literal["bursts"] = "bursts"
    channels: Channels | None = Field(default=None, description="Where; by default everywhere.")
    period: float = Field(ge=1, description="Pulses from one burst to the next; may be fractional.")
    duration: float = Field(default=1, gt=0, description="Pulses that a burst lasts.")

    def draw(self, pulses: int, channels: int, rng: Generator) -> Activity:
        pulse = np.arange(pulses)
        on = _whole(pulse / self.period) > _whole((pulse - self.duration) / self.period)
        return Activity.certain(on[:, None] & _mask(self.channels, channels))


class Markov(Interferer):
    """Random bursts: a two-state chain on each sub-channel."""

    kind: Literal["markov"] = "markov"
    channels: Channels | None = Field(default=None, description="Where; by default everywhere.")
    p_on: Probability = Field(default=0.05, description="Chance that idle turns busy.")
    p_off: Probability = Field(default=0.2, description="Chance that busy turns idle.")

    def draw(self, pulses: int, channels: int, rng: Generator) -> Activity:
        busy, p_busy = activity = Activity.silence(pulses, channels)
        from_idle = self.p_on * _mask(self.channels, channels)
        for pulse, luck in enumerate(rng.random((pulses, channels))):
            p_busy[pulse] = np.where(busy[pulse - 1], 1 - self.p_off, from_idle)
            busy[pulse] = luck < p_busy[pulse]
        return activity


class Independent(Interferer):
    """A fresh draw on every pulse and sub-channel."""

    kind: Literal["independent"] = "independent"
    p_busy: list[Probability] = Field(
        default=[0.5, 0.3, 0.1, 0.1, 0], min_length=1, description="Repeated to fill the band."
    )

    def draw(self, pulses: int, channels: int, rng: Generator) -> Activity:
        p_busy = np.tile(np.resize(self.p_busy, channels), (pulses, 1))
        return Activity(rng.random(p_busy.shape) < p_busy, p_busy)


class Hopper(_Narrowband):
    """A Markov hopper: where it goes next depends on where it is, by a drawn table."""

    kind: Literal["hopper"] = "hopper"
    branches: int = Field(default=2, ge=1, description="Places that it can go to from each.")
    p_stay: Probability = Field(default=0, description="Chance that it does not hop.")

    def draw(self, pulses: int, channels: int, rng: Generator) -> Activity:
        footprints = self._footprints(channels)
        transitions = self._transitions(len(footprints), rng)
        limits = transitions.cumsum(axis=1)[:, :-1]
        path = [int(rng.integers(len(footprints)))]
        for luck in rng.random(pulses):
            path.append(int(limits[path[-1]].searchsorted(luck, side="right")))
        return Activity(footprints[path[1:]], (transitions @ footprints).clip(0, 1)[path[:-1]])

    def _transitions(self, places: int, rng: Generator) -> NDArray[np.float64]:
        tour = rng.permutation(places)  # one branch follows it, so no place is a trap
        table = np.zeros((places, places))
        for here, onward in zip(tour, np.roll(tour, -1), strict=True):
            others = rng.permutation(tour[tour != onward])[: self.branches - 1]
            table[here, [onward, *others]] = rng.dirichlet(np.full(1 + len(others), 2.0))
        return (1 - self.p_stay) * table + self.p_stay * np.eye(places)


Steady = Sweep | Hops | Barrage | Bursts | Markov | Independent | Hopper


class Regimes(Interferer):
    """Takes each of its emitters in turn. Whatever they draw is drawn anew on every turn."""

    kind: Literal["regimes"] = "regimes"
    every: int = Field(default=500, ge=1, description="Pulses in a turn.")
    emitters: list[Annotated[Steady, Field(discriminator="kind")]] = Field(
        min_length=1, description="The emitters to take in turn."
    )

    def draw(self, pulses: int, channels: int, rng: Generator) -> Activity:
        activity = Activity.silence(pulses, channels)
        for turn, start in enumerate(range(0, pulses, self.every)):
            rows = slice(start, start + self.every)
            part = Activity(activity.busy[rows], activity.p_busy[rows])
            self.emitters[turn % len(self.emitters)].add_to(part, rng)
        return activity


class FollowerJammer(Lifetime):
    """Jams the sub-channels that the radar itself used a few pulses before."""

    kind: Literal["follower"] = "follower"
    delay: int = Field(default=1, ge=1, description="Pulses that it takes to answer.")
    p_answer: Probability = Field(default=1, description="Chance that it answers a pulse.")

    def answer(self, activity: Activity, pulse: int, used: NDArray, rng: Generator) -> None:
        if pulse + self.delay in self.alive(len(activity.busy)):
            echo = Activity(used[None] & (rng.random() < self.p_answer), used[None] * self.p_answer)
            activity.add(echo, pulse + self.delay)


def _whole(values: NDArray) -> NDArray[np.int64]:
    """Round down, but let 33 / 1.1 be 30."""
    return np.floor(values + 1e-9).astype(np.int64)


def _inside(chosen: list[int], places: int) -> NDArray[np.int64]:
    if max(chosen) >= places:
        raise InputError(f"sub-channel {max(chosen)} is off the band; use 0 to {places - 1}")
    return np.array(chosen)


def _mask(chosen: list[int] | None, channels: int) -> NDArray[np.bool_]:
    every = np.arange(channels)
    return np.isin(every, _inside(chosen, channels) if chosen else every)
