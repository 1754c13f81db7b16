"""A scenario describes a world; an episode is one seeded run of it."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from notchcast.config import Config
from notchcast.config.band import Band
from notchcast.config.base import Section
from notchcast.rig.scenarios.emitters import Activity, FollowerJammer, Probability, Regimes, Steady
from notchcast.rig.scenarios.paths import BearingPath
from notchcast.rig.scenarios.protocols import BluetoothLe, DroneLink, Gsm, Tdd, Tsch, WifiBeacon
from notchcast.rig.scenarios.reflectors import Clutter, Reflector
from notchcast.rig.scenarios.schedule import Schedule
from notchcast.rig.scenarios.timed import Fmcw, HopList, RotatingRadar, Timed
from notchcast.rig.scenarios.tuning import Tuning
from notchcast_kernels.arrays import F64, I8
from notchcast_protocol.messages import Observation

_InSeconds = (
    HopList | Fmcw | RotatingRadar | Tdd | WifiBeacon | BluetoothLe | Tsch | Gsm | DroneLink
)
Emitter = Annotated[Steady | Regimes | FollowerJammer | _InSeconds, Field(discriminator="kind")]
Signal = Literal["tones", "noise", "ofdm"]


class Scenario(Section):
    emitters: list[Emitter] = Field(default=[], description="Interferers in frequency.")
    bearings: list[BearingPath] = Field(default=[], max_length=32, description="And in angle.")
    schedule: Schedule = Field(default=Schedule(), description="When the radar sends its pulses.")
    retune: float | None = Field(
        default=None,
        ge=0,
        le=100,
        description="Each dwell's carrier is off by up to this share of the band; by default, "
        "anywhere in the config's range.",
    )
    lengths: list[int] = Field(default=[], description="Chirps, if the config has no bank.")
    p_flip: Probability = Field(default=0, description="Chance that a sub-channel is misread.")
    p_lost: Probability = Field(default=0, description="Chance that an observation is lost.")
    false_bearings: float = Field(default=0, ge=0, le=8, description="Mean number on a pulse.")
    radar_channels: int | None = Field(
        default=None, ge=1, description="Free sub-channels that the radar picks; by default all."
    )
    signal: Signal = Field(
        default="tones", description="What a simulated interferer sends in its sub-channels."
    )
    noise_known: bool = Field(default=True, description="Whether spectra come with `noise_power`.")
    inr_db: float = Field(
        default=50,
        ge=-50,
        le=120,
        description="One busy sub-channel's power over the band's noise.",
    )
    snr_db: float = Field(
        default=10, ge=-50, le=120, description="The unnotched echo's power over the band's noise."
    )
    targets: list[Reflector] = Field(default=[], max_length=64, description="To be detected.")
    clutter: Clutter | None = Field(default=None, description="At every delay.")
    converter_bits: int | None = Field(
        default=None, ge=2, le=24, description="Of each element's I and Q; by default exact."
    )
    amplifier_drive_db: float | None = Field(
        default=None,
        ge=-60,
        le=60,
        description="Full scale over the level at which an element clips; by default none does.",
    )

    @model_validator(mode="after")
    def _has_targets_in_its_clutter(self) -> Self:
        if self.clutter and not self.targets:
            raise ValueError("clutter is scored by the targets in it; add a [[targets]] table")
        return self

    def draw(
        self,
        pulses: int,
        channels: int,
        seed: int = 0,
        rate_hz: float = 1000,
        band: Band | None = None,
    ) -> "Episode":
        """`band` has the tuning range that the radar roams, unless `retune` says how far."""
        reach = 0.0, 0.0
        if self.retune is not None:
            reach = -self.retune * channels, self.retune * channels
        elif band:
            lowest, highest = ((hz - band.center_hz) / band.channel_hz for hz in band.carriers_hz)
            reach = lowest, highest
        return Episode(self, pulses, channels, seed, rate_hz, reach)

    def settings_for(self, config: Config) -> dict[str, dict[str, Any]]:
        """What it needs that this config lacks, by table."""
        band, needed = config.band, dict[str, dict[str, Any]]()
        reach_hz = (self.retune or 0) * band.bandwidth_hz
        ends_hz = [band.center_hz - reach_hz, band.center_hz + reach_hz]
        if ends_hz[0] < band.carriers_hz[0] or ends_hz[1] > band.carriers_hz[1]:
            needed["band"] = {"tuning_range_hz": ends_hz}
        if self.lengths and not (config.waveform.lengths or config.waveform.file):
            needed["waveform"] = {"lengths": self.lengths, "samples": self.lengths[0]}
        return needed


class Episode:
    """The truth, and what a receiver makes of it. Every array has one row a pulse.

    A follower answers what `transmit` is told, so with one, row n is final only once the pulses
    before n have been transmitted.
    """

    def __init__(
        self,
        scenario: Scenario,
        pulses: int,
        channels: int,
        seed: int,
        rate_hz: float,
        reach: tuple[float, float],
    ) -> None:
        self.scenario = scenario
        # One stream a purpose, so that adding sensing errors leaves the emitters as they were.
        streams = np.random.default_rng(seed).spawn(7)
        emitting, flipping, losing, measuring, self._rng, pacing, retuning = streams
        self.time_ns = scenario.schedule.times_ns(pulses, rate_hz, pacing)
        dwell = np.arange(pulses) // scenario.schedule.dwell_pulses
        self.tuning = Tuning(reach, channels, dwell, retuning)
        self._activity = Activity.silence(pulses, self.tuning.cells)
        self._followers = [e for e in scenario.emitters if isinstance(e, FollowerJammer)]
        for emitter in scenario.emitters:
            if isinstance(emitter, Timed):
                emitter.add_to(self._activity, self.time_ns / 1e9, emitting.spawn(1)[0])
            elif not isinstance(emitter, FollowerJammer):
                emitter.add_to(self._activity, emitting.spawn(1)[0])
        self.busy, self.p_busy = map(self.tuning.in_view, self._activity)
        self.flipped = flipping.random((pulses, channels)) < scenario.p_flip
        self.lost = losing.random(pulses) < scenario.p_lost
        # Bearings, then elevations. NaN while absent, and measured ones when missed too.
        true_deg, measured_deg = np.empty((2, 2, pulses, len(scenario.bearings)))
        intervals = self.time_ns / max(round(1e9 / rate_hz), 1)  # a path's unit of time
        for index, path in enumerate(scenario.bearings):
            true_deg[..., index] = path.true_angles_deg(pulses, intervals)
            measured_deg[..., index] = path.measure(true_deg[..., index], measuring)
            measured_deg[:, measuring.random(pulses) < path.p_miss, index] = np.nan
        self.true_deg, self.true_elevation_deg = true_deg
        self.measured_deg, self.measured_elevation_deg = measured_deg
        self._seed = seed

    def sensed(self, pulse: int | slice = slice(None)) -> I8:
        """Busy bits with the sensing errors in them; by default of every pulse."""
        return (self.busy[pulse] ^ self.flipped[pulse]).astype(np.int8)

    def bearings(self, pulse: int) -> dict[str, Any]:
        """An observation's keys: noisy, shuffled, some missing and some false."""
        if not self.scenario.bearings and not self.scenario.false_bearings:
            return {}
        rng, seen = np.random.default_rng([self._seed, pulse]), ~np.isnan(self.measured_deg[pulse])
        false_deg = rng.uniform(-180, 180, rng.poisson(self.scenario.false_bearings))
        order = rng.permutation(seen.sum() + len(false_deg))
        keys = {"doa_deg": np.append(self.measured_deg[pulse, seen], false_deg)[order]}
        if not all(path.level for path in self.scenario.bearings):
            false_deg = np.degrees(np.arcsin(rng.uniform(-1, 1, len(false_deg))))
            up_deg = np.append(self.measured_elevation_deg[pulse, seen], false_deg)
            keys["doa_elevation_deg"] = up_deg[order]
        return keys

    def doa_deg(self, pulse: int) -> F64 | None:
        return self.bearings(pulse).get("doa_deg")

    def transmit(self, pulse: int, notched: NDArray | None = None) -> I8:
        """What the radar uses of the sub-channels left to it, as M 0/1. Followers hear it."""
        channels = self.busy.shape[1]
        free = np.arange(channels) if notched is None else np.flatnonzero(np.equal(notched, 0))
        used = np.zeros(channels, bool)
        used[self._rng.permutation(free)[: self.scenario.radar_channels]] = True
        for follower in self._followers:
            follower.answer(self._activity, pulse, self.tuning.to_cells(pulse, used), self._rng)
            answered = slice(pulse + follower.delay, pulse + follower.delay + 1)
            for seen, cells in zip((self.busy, self.p_busy), self._activity, strict=True):
                seen[answered] = self.tuning.in_view(cells, answered)
        return used.astype(np.int8)

    def times(self, pulse: int, lead: int, planned: int = 1) -> dict[str, Any]:
        """An observation's keys: its time, and those of `planned` pulses from the decided on."""
        ahead_ns = self.time_ns[pulse + lead :][:planned].tolist()
        return {"time_ns": int(self.time_ns[pulse]), "pulse_times_ns": ahead_ns or None}

    def observation(self, pulse: int, transmitted: I8 | None = None, **more: Any) -> Observation:
        """With ready-made busy bits, and `more` keys. The caller drops it if `lost[pulse]`."""
        return Observation(
            pulse,
            busy=self.sensed(pulse),
            transmitted=transmitted,
            **self.bearings(pulse),
            **more,
        )
