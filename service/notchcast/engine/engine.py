"""One pulse from end to end: sense, predict, notch, and then learn."""

import hashlib
from dataclasses import astuple
from typing import NamedTuple

import numpy as np

from notchcast.config import Config
from notchcast.engine.bearings import Tracker
from notchcast.engine.decision import Decision
from notchcast.engine.flags import HELD, RESTARTED, flag_names
from notchcast.engine.occupancy import new_predictor
from notchcast.engine.parcel import Parcel
from notchcast.engine.positions import PositionTracker
from notchcast.engine.sensing import Sensor
from notchcast.engine.snapshot import Snapshot
from notchcast.engine.timeline import UNKNOWN, Timeline
from notchcast.engine.transmit import Transmission, Transmitter
from notchcast.errors import InputError
from notchcast_kernels.arrays import F64
from notchcast_protocol import NOT_SENSED, Observation, ObservationError
from notchcast_protocol.limits import PULSE_MASK


class _Hold(NamedTuple):
    covers: tuple[int, int]
    pulses: int
    setup: str
    tracks: F64
    positions_m: F64 | None
    transmission: Transmission


class Engine:
    """A function of ordered events: an observation, a reset, or an installed parcel."""

    def __init__(self, config: Config | None = None) -> None:
        self.config = config = config or Config()
        self._lead, self._channels = config.prediction.lead, config.band.channels
        self._unknown = np.full(self._channels, NOT_SENSED, np.int8)
        self._sensor = Sensor(config)
        self._predictor = new_predictor(config)
        self._tracker = Tracker(config)
        self._positions = PositionTracker(config)
        self._transmitter = Transmitter(config)
        self._positions_seen = np.zeros(1, np.bool_)
        self._arrays = self._gather_arrays()
        self._untrained = {name: array.copy() for name, array in self._arrays.items()}
        self._parcels: dict[str, Parcel] = {}
        self._timeline = Timeline()
        self._hold: _Hold | None = None
        self._unlearned: Observation | None = None
        self._with_positions = False
        self._config_id = _digest(config)
        self.setup = self._name_setup()

    def step(self, observation: Observation) -> Decision | None:
        decision = self.decide(observation)
        self.learn()
        return decision

    def decide(self, observation: Observation) -> Decision | None:
        """Do only what the answer needs. A duplicated or overtaken pulse gets None.

        Raises `ObservationError`, with nothing changed, if the observation does not fit the config.
        """
        if self._unlearned is not None:
            self.learn()
        pulse, run, _, spectrum, noise_power, busy, transmitted = observation[:7]
        if busy is not None or transmitted is not None:
            self._check_channels(busy=busy, transmitted=transmitted)
        elapsed = self._timeline.elapsed(pulse, run)
        if elapsed is None:
            return None
        sensed = 0
        if spectrum is not None:
            sensed, busy = self._sensor.sense(spectrum, noise_power), self._sensor.busy
        elif busy is None:
            busy = self._unknown
        own = RESTARTED if elapsed == UNKNOWN and self._timeline.pulse is not None else 0
        self._timeline.accept(pulse, run)
        self._unlearned = observation

        predictor = self._predictor
        predicted = predictor.observe(
            elapsed, busy, self._unknown if transmitted is None else transmitted
        )
        tracks = self._tracker.observe(
            elapsed, observation.doa_deg, observation.doa_sigma_deg, observation.doa_power
        )
        positions_m = None
        if self._with_positions or observation.positions_m is not None:
            tracks, positions_m = self._add_positions(elapsed, observation, tracks)
        decided = (pulse + self._lead) & PULSE_MASK
        if self._hold or observation.hold_pulses:
            self._update_hold(elapsed, observation, decided, positions_m)
        if self._hold:
            covers, _, setup, tracks, positions_m, transmission = self._hold
            own |= HELD
        else:
            covers, setup = (decided, decided), self.setup
            transmission = self._transmitter.decide(predictor.p_busy, tracks, observation.look_deg)
        return Decision(
            observation,
            elapsed,
            decided,
            covers,
            flag_names(own, sensed, predicted, transmission.flags),
            setup,
            busy.copy(),
            predictor.p_busy.copy(),
            predictor.forecast(1 + observation.horizon)[1:] if observation.horizon else None,
            tracks,
            positions_m,
            transmission,
        )

    def learn(self) -> None:
        """Do the rest for the last observation. If it is not called, the next `decide` calls it."""
        observation, self._unlearned = self._unlearned, None
        if observation is None:
            return
        if observation.spectrum is not None:
            self._sensor.learn()
        self._predictor.learn()
        self._tracker.learn()
        if self._with_positions:
            self._positions.learn()

    @property
    def holding(self) -> bool:
        """Whether a notch is being held. A snapshot does not include it."""
        return self._hold is not None

    def request(self) -> Parcel | None:
        """Slow work that a stage wants done: `notchcast.prepare` does it, `install` takes it."""
        wanted = self._transmitter.request()
        return wanted or (self._positions.request() if self._with_positions else None)

    def install(self, parcel: Parcel) -> None:
        self.learn()
        (self._positions if parcel.learned else self._transmitter).install(parcel)
        self._parcels.pop(parcel.kind, None)  # keep them in the order of their installing
        self._parcels[parcel.kind] = parcel
        self.setup = self._name_setup()

    def reset(self) -> None:
        """Forget everything learned. The waveform stays."""
        self.restore(Snapshot({}))

    def snapshot(self, *, copy: bool = True) -> Snapshot:
        """Without `copy` the arrays are the engine's own, and hold only until its next event."""
        self.learn()
        arrays = {
            name: array.copy() if copy else array
            for name, array in self._arrays.items()
            if self._with_positions or not name.startswith("positions.")
        }
        return Snapshot(arrays, tuple(self._parcels.values()), astuple(self._timeline))

    def restore(self, snapshot: Snapshot) -> None:
        """Take the arrays that `snapshot` has; any others return to their untrained values."""
        for name, array in snapshot.arrays.items():
            own = self._arrays.get(name)
            if own is None or (own.shape, own.dtype) != (array.shape, array.dtype):
                raise InputError(f"its array {name} does not fit this config")
        self._unlearned = self._hold = None
        if any(parcel.learned for parcel in self._parcels.values()):
            self._parcels = {kind: p for kind, p in self._parcels.items() if not p.learned}
            self._positions = PositionTracker(self.config)
            self._arrays = self._gather_arrays()
        for parcel in snapshot.parcels:
            self.install(parcel)
        for name, array in (self._untrained | snapshot.arrays).items():
            self._arrays[name][...] = array
        self._timeline = Timeline(*snapshot.timeline)
        self._with_positions = bool(self._positions_seen[0])

    def _check_channels(self, **masks: np.ndarray | None) -> None:
        for name, mask in masks.items():
            if mask is not None and len(mask) != self._channels:
                raise ObservationError(
                    "length", f"{name} has {len(mask)} items; band.channels is {self._channels}"
                )

    def _add_positions(self, elapsed: int, seen: Observation, tracks: F64) -> tuple[F64, F64]:
        self._positions_seen[0] = self._with_positions = True
        located, positions_m = self._positions.observe(elapsed, seen.positions_m, seen.position_ids)
        return np.concatenate((tracks, located)), positions_m

    def _update_hold(
        self, elapsed: int, observation: Observation, decided: int, positions_m: F64 | None
    ) -> None:
        if pulses := observation.hold_pulses:
            tracks = self._tracker.forecast(pulses)
            if self._with_positions:
                tracks = np.concatenate((tracks, self._positions.forecast(pulses)), axis=1)
            p_busy = self._predictor.forecast(pulses)
            transmission = self._transmitter.hold(p_busy, tracks, observation.look_deg)
            covers = (decided, (decided + pulses - 1) & PULSE_MASK)
            self._hold = _Hold(covers, pulses, self.setup, tracks[0], positions_m, transmission)
        elif (hold := self._hold) and (
            elapsed == UNKNOWN or (decided - hold.covers[0]) & PULSE_MASK >= hold.pulses
        ):
            self._hold = None

    def _gather_arrays(self) -> dict[str, np.ndarray]:
        stages = {
            "sensor": self._sensor.arrays,
            "predictor": self._predictor.arrays,
            "tracker": self._tracker.arrays,
            "positions": self._positions.arrays | {"seen": self._positions_seen},
            "transmitter": self._transmitter.arrays,
        }
        return {
            f"{stage}.{name}": a for stage, arrays in stages.items() for name, a in arrays.items()
        }

    def _name_setup(self) -> str:
        return f"{self._config_id}-{self._transmitter.waveform_id}"


def _digest(config: Config) -> str:
    settings = config.signal_path()
    del settings["waveform"]["file"]  # the waveform is named by its samples, wherever they are kept
    return hashlib.sha256(repr(settings).encode()).hexdigest()[:8]
