"""One pulse from end to end: sense, predict, notch, and then learn."""

from collections.abc import Container
from dataclasses import asdict, replace

import numpy as np

from notchcast.config import Config
from notchcast.config.ids import config_id
from notchcast.engine.bearings import Tracker
from notchcast.engine.decision import Decision
from notchcast.engine.hold import Hold
from notchcast.engine.occupancy import Occupancy
from notchcast.engine.parcel import Parcel
from notchcast.engine.positions import PositionTracker
from notchcast.engine.sensing import Sensor
from notchcast.engine.snapshot import LiveArrays, Snapshot
from notchcast.engine.stage import Forecast, Stage
from notchcast.engine.standby import Standby, Upcoming
from notchcast.engine.timeline import UNKNOWN, Timeline
from notchcast.engine.timing import Clock, Timing
from notchcast.engine.transmit import Transmitter
from notchcast.engine.transmit.parcels import WAVEFORM
from notchcast.engine.transmit.transmitter import Look
from notchcast.engine.transmit.transmitters import Transmitters
from notchcast.engine.tuning import TunedOccupancy
from notchcast_protocol import Observation, ObservationError
from notchcast_protocol.limits import PULSE_MASK

STAGES: dict[str, type[Stage]] = {
    "sensing": Sensor,
    "occupancy": Occupancy,
    "bearings": Tracker,
    "positions": PositionTracker,
    "transmit": Transmitters,
}
FLAGS = {
    "restarted": "The pulse count started again, so patterns are being matched to it.",
    "held": "The notch is the one chosen for a whole coherent interval.",
    "standby": "This was decided ahead, from a forecast, in case the pulse's own decision is late.",
} | {name: meaning for stage in STAGES.values() for name, meaning in stage.FLAGS.meanings.items()}


def stage_types(config: Config) -> dict[str, type[Stage]]:
    return STAGES | {"occupancy": TunedOccupancy} if config.band.tuning_range_hz else STAGES


class Engine:
    """A function of ordered events: an observation, a reset, or an installed parcel."""

    def __init__(self, config: Config | None = None) -> None:
        self.config = config = config or Config()
        self._lead = config.prediction.lead
        self._stages = {name: stage(config) for name, stage in stage_types(config).items()}
        *self._predictors, bank = self._stages.values()
        sensor, occupancy, self._bearings, self._positions = self._predictors
        assert isinstance(sensor, Sensor) and isinstance(occupancy, Occupancy)
        assert isinstance(bank, Transmitters)
        self._sensor, self._occupancy = sensor, occupancy
        self._bank, self._transmitters, self._shapes = bank, bank.each, config.matrix_shapes
        self._center_hz = config.band.center_hz
        self._askers = [*self._stages]
        self._live = LiveArrays(self._arrays(every=True))
        self._parcels: dict[str, Parcel] = {}
        self._timeline = Timeline()
        self._next_pulse = Timing(1.0, float(self._lead))  # so that most untimed pulses make none
        self._hold: Hold | None = None
        self._unlearned: Decision | None = None
        self._standby: Standby | None = None
        self.keeps_standby = False  # whether the latest observation asked for standby decisions
        self._config_id = config_id(config)
        self.setup = self.setup_with(None)

    def step(self, observation: Observation) -> Decision | None:
        decision = self.decide(observation)
        self.learn()
        return decision

    def check(self, observation: Observation) -> None:
        """Raises the `ObservationError` that `decide` would, and changes nothing."""
        Sensor.check_masks(observation, self.config.band.channels)
        self._check_choices(observation)
        if observation.spectrum is not None:
            self._sensor.check(observation.spectrum)

    def is_late(self, observation: Observation) -> bool:
        """Whether `decide` would ignore it. It teaches the engine nothing."""
        self.learn()
        timeline = replace(self._timeline)
        return timeline.elapsed(observation.pulse, observation.run, observation.time_ns) is None

    def decide(self, observation: Observation) -> Decision | None:
        """Do only what the answer needs. A duplicated or overtaken pulse gets None.

        Raises `ObservationError`, with nothing changed, if the observation does not fit the config.
        """
        if self._unlearned is not None:
            self.learn()
        if (decision := self._begin(observation)) is None:
            return None
        self._sensor.observe(decision)  # first, since only it can refuse
        self._occupancy.observe(decision)
        self._bearings.observe(decision)
        self._positions.observe(decision)
        transmitter = self._transmitters[decision.waveform_index]
        if decision.center_hz != transmitter.center_hz:
            transmitter.tune(decision.center_hz)
        if self._hold or observation.hold_pulses:
            self._follow_hold(decision, transmitter)
        else:
            transmitter.aim(decision, transmitter.look_of(observation))
        if bits := decision.transmission.flags:
            decision.flags += Transmitter.FLAGS.names(bits)
        if decision.elapsed == UNKNOWN and self._timeline.pulse is not None:
            decision.flags = ("restarted", *decision.flags)
        self._unlearned = decision
        return decision

    def learn(self) -> None:
        """Do the rest for the last observation. If it is not called, the next `decide` calls it."""
        decision, self._unlearned = self._unlearned, None
        if decision is not None:
            seen, timeline = decision.observation, self._timeline
            timeline.accept(seen.pulse, seen.run)
            if decision.timing is not self._next_pulse:
                timeline.clock.accept(decision.elapsed, seen.time_ns, decision.timing)
            for stage in self._stages.values():
                stage.learn(decision)
            if self._standby or seen.standby_pulses:
                self._standby = self._standby or Standby(
                    self._predictors, self._bank, self.setup_with
                )
                self._standby.follow(decision, self._hold)
                self.keeps_standby = seen.standby_pulses > 0

    def standby(self, upcoming: Upcoming | None = None) -> Decision | None:
        """The next standby decision that the last observation asked for, or None once all are made.

        It changes nothing learned, and no fresh decision.
        """
        self.learn()
        return self._standby.make(self.setup, upcoming) if self._standby else None

    def setup_with(self, waveform: Parcel | None) -> str:
        """What `setup` would be with this one installed."""
        return f"{self._config_id}-{self._bank.id_with(waveform)}"

    def waveform(self, index: int = 0) -> Parcel:
        """The one in force, as `install` takes it."""
        first = self._transmitters[index].first_waveform.for_waveform(index)
        return self._parcels.get(first.kind, first)

    @property
    def file_samples(self) -> np.ndarray | list[np.ndarray] | None:
        """What the config's waveform `file`, or each of its `files`, held when it was read."""
        each, waveform = [t.first_samples for t in self._transmitters], self.config.waveform
        return each if waveform.files else each[0] if waveform.file else None

    def request(self, skip: Container[str] = ()) -> Parcel | None:
        """Slow work that a stage wants done: `notchcast.prepare` does it, `install` takes it."""
        for name in self._askers:
            if name not in skip and (parcel := self._stages[name].request()):
                self._askers.remove(name)  # to the back, so that none keeps the worker to itself
                self._askers.append(name)
                return parcel
        return None

    def pulses_to_search(self) -> int | None:
        """Observations until `request` may next ask for a search, if it ever does."""
        return self._occupancy.pulses_to_search()

    def install(self, parcel: Parcel) -> None:
        self.learn()
        index, is_waveform = parcel.waveform_index, parcel.kind.startswith(WAVEFORM)
        if self._hold and is_waveform and index < len(self._transmitters):
            self._hold.keep_waveform(index, self.setup, self._transmitters[index])
        self._stages[parcel.stage].install(parcel)
        if parcel.kept:
            self._parcels.pop(parcel.kind, None)  # keep them in the order of their installing
            self._parcels[parcel.kind] = parcel
            self.setup = self.setup_with(None)

    def reset(self) -> None:
        """Forget everything learned. The waveform stays."""
        self.restore(Snapshot({}))

    def snapshot(self, *, copy: bool = True, with_hold: bool = False) -> Snapshot:
        """Without `copy` the arrays are the engine's own, and hold only until its next event."""
        self.learn()
        arrays = {name: a.copy() if copy else a for name, a in self._arrays(every=False).items()}
        timeline = asdict(self._timeline)
        if with_hold and self._hold:
            timeline["hold"] = self._hold.as_map()
        return Snapshot(arrays, tuple(self._parcels.values()), timeline)

    def restore(self, snapshot: Snapshot) -> None:
        """Take the fields that `snapshot` has; any others return to their untrained values."""
        arrays = self._live.matched(snapshot.arrays)
        self._unlearned = self._standby = self._hold = None
        self.keeps_standby = False
        self._parcels = {kind: p for kind, p in self._parcels.items() if not p.learned}
        for stage in self._stages.values():
            stage.before_restore()
        for parcel in snapshot.parcels:
            self.install(parcel)
        self._live.write(arrays)
        timeline = dict(snapshot.timeline or {})
        hold = timeline.pop("hold", None)
        self._hold = Hold.from_map(hold, self._transmitters) if hold else None
        clock = Clock(**timeline.pop("clock", {}))
        self._timeline = Timeline(**timeline, clock=clock)

    def _begin(self, seen: Observation) -> Decision | None:
        """A decision with its place in time and the controller's choices, unless it is late."""
        if seen.busy is not None or seen.transmitted is not None:
            Sensor.check_masks(seen, self.config.band.channels)
        index, center_hz, time_ns = seen.waveform or 0, seen.next_center_hz, seen.time_ns
        if index or center_hz or seen.center_hz:
            self._check_choices(seen)
        pulse, timeline = seen.pulse, self._timeline
        if (elapsed := timeline.elapsed(pulse, seen.run, time_ns)) is None:
            return None
        decision = Decision(seen, elapsed, (pulse + self._lead) & PULSE_MASK, self.setup)
        decision.timing, decision.center_hz = self._next_pulse, center_hz or self._center_hz
        decision.waveform_index, decision.shape = index, self._shapes[index]
        if elapsed != 1 or time_ns is not None or timeline.clock.time_ns is not None:
            planned_ns = seen.pulse_times_ns
            decision.timing = timeline.clock.timing(elapsed, self._lead, time_ns, planned_ns)
        return decision

    def _follow_hold(self, decision: Decision, transmitter: Transmitter) -> None:
        """Aim a pulse that begins a hold, is within one, or is the first after it."""
        hold = self._hold if decision.elapsed != UNKNOWN else None
        look, pulses = transmitter.look_of(decision.observation), decision.observation.hold_pulses
        if hold and (pulses or not hold.includes(decision)):
            look, hold = look or hold.next_look, None
        self._hold = hold = self._begin_hold(decision, pulses, look) if pulses else hold
        if hold:
            decision.flags = ("held", *decision.flags)
            hold.repeat(decision, transmitter, look)
        else:
            transmitter.aim(decision, look)

    def _begin_hold(self, decision: Decision, pulses: int, look: Look | None) -> Hold:
        forecast = Forecast(pulses, decision.timing, decision.center_hz)
        for stage in self._predictors:
            stage.forecast(forecast)
        covers = decision.pulse, (decision.pulse + pulses - 1) & PULSE_MASK
        p_busy, tracks, positions_m = forecast.p_busy, forecast.tracks, decision.positions_m
        return Hold(covers, decision.center_hz, p_busy, tracks, positions_m, look)

    def _check_choices(self, observation: Observation) -> None:
        lowest_hz, highest_hz = self.config.band.carriers_hz
        for name in "center_hz", "next_center_hz":
            if (hz := getattr(observation, name)) and not lowest_hz <= hz <= highest_hz:
                raise ObservationError(
                    "value",
                    f"{name} is {hz:.12g}, outside band.tuning_range_hz: "
                    f"the carrier may be from {lowest_hz:.12g} to {highest_hz:.12g}",
                )
        if (index := observation.waveform or 0) >= (count := len(self._transmitters)):
            raise ObservationError(
                "value", f"waveform is {index}, but the config has {count}, counted from 0"
            )

    def _arrays(self, every: bool) -> dict[str, np.ndarray]:
        return {
            f"{prefix}.{name}": array
            for prefix, stage in self._stages.items()
            if every or stage.in_use
            for name, array in stage.arrays.items()
        }
