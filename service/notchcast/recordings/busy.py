"""Which sub-channels of a recording are busy, by the service's own detector."""

from collections import Counter

import numpy as np

from notchcast.config import Config
from notchcast.config.sensing import Sensing
from notchcast.engine.decision import Decision
from notchcast.engine.sensing import Sensor
from notchcast_kernels.arrays import F64, I8
from notchcast_protocol import Observation

# The rest of [sensing] describes the radar's own receiver, in its own units, and not a recording's.
RULES = {"rule", "false_alarm_rate", "prior_busy", "margin_db"}


class Detection:
    """The engine's first stage. It has seen the `first` spectra, and after that only the past."""

    def __init__(self, channels: int, sensing: Sensing, first: F64) -> None:
        rules = sensing.model_dump(include=RULES)
        self._sensor = Sensor(Config.parse({"band": {"channels": channels}, "sensing": rules}))
        self._sensor.prime(first)
        self.flags: Counter[str] = Counter()  # the pulses that raised each

    @property
    def floor(self) -> F64:
        """The noise power at each bin; empty until one has had any."""
        return self._sensor.floor

    @property
    def noise_power(self) -> float:
        """Per bin, at the middle of the floor's levels."""
        floor = self.floor
        return float(np.median(floor)) if floor.size else 0.0

    def busy(self, spectra: F64) -> I8:
        rows = []
        for spectrum in spectra.astype(np.float32):
            decision = Decision(Observation(0, spectrum=spectrum), 1, 0, "")
            self._sensor.observe(decision)
            self._sensor.learn(decision)
            self.flags.update(decision.flags)
            rows.append(decision.busy)
        return np.array(rows)
