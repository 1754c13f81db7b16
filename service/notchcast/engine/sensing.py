"""The first stage: a power spectrum in, busy sub-channels out."""

import numpy as np

from notchcast.config import Config
from notchcast.engine.decision import Decision
from notchcast.engine.stage import Stage
from notchcast_kernels.arrays import F32, F64
from notchcast_kernels.jit import specialised
from notchcast_kernels.sensing import detector, flags, thresholds
from notchcast_kernels.state import learned_arrays, view
from notchcast_protocol import NOT_SENSED, Observation, ObservationError


class Sensor(Stage):
    FLAGS = flags.FLAGS

    def __init__(self, config: Config) -> None:
        sensing = config.sensing
        if sensing.rule == "posterior":
            table = thresholds.posterior_table(sensing.prior_busy)
        else:
            table = thresholds.neyman_pearson_table(sensing.false_alarm_rate)
        self._channels = config.band.channels
        self._default_noise = sensing.noise_power or detector.TRACKED
        margin = 10 ** (sensing.margin_db / 10)
        state = detector.new_detector(self._channels, table, margin, sensing.averages)
        self._view = view(state)
        self._sense = specialised(detector.sense, self._view, np.frombuffer(b"", np.float32), 0.0)
        self._noise_level = state.noise.level
        self._bins = state.cells.bins
        self.arrays = learned_arrays(state)
        self.busy = state.busy

    @property
    def noise_power(self) -> float:
        """The mean noise power per bin that is in use; 0 before the first spectrum."""
        return float(self._noise_level[0])

    @property
    def floor(self) -> F64:
        """The noise power that is in use at each bin of the latest spectrum."""
        return np.full(self._bins[0], self.noise_power)

    def prime(self, spectra: F32 | F64) -> None:
        """Start the floor from a sample of a recording's spectra, one in each row."""
        rows = np.ascontiguousarray(spectra, np.float32)
        loudness = np.nansum(rows, axis=1, dtype=float)
        for row in rows[np.argsort(-loudness)]:  # the level falls at once, so the quietest go last
            self.sense(row, None)
            detector.learn(self._view)

    @staticmethod
    def check_masks(observation: Observation, channels: int) -> None:
        for name in "busy", "transmitted":
            if (mask := getattr(observation, name)) is not None and len(mask) != channels:
                raise ObservationError(
                    "length", f"{name} has {len(mask)} items; band.channels is {channels}"
                )

    def observe(self, decision: Decision) -> None:
        seen = decision.observation
        if seen.spectrum is not None:
            if bits := self.sense(seen.spectrum, seen.noise_power):
                decision.flags += self.FLAGS.names(bits)
            decision.busy = self.busy.copy()
        elif seen.busy is not None:
            decision.busy = seen.busy.copy()
        else:
            decision.busy = np.full(self._channels, NOT_SENSED, np.int8)

    def sense(self, spectrum: F32, noise_power: float | None) -> int:
        if len(spectrum) < self._channels:
            raise ObservationError(
                "length",
                f"spectrum has {len(spectrum)} bins; send at least {self._channels}, "
                "one for each sub-channel",
            )
        if noise_power is None:
            noise_power = self._default_noise
        bits = self._sense(self._view, spectrum, float(noise_power))
        if bits == detector.NEGATIVE_POWER:
            raise ObservationError(
                "value",
                "spectrum has negative values, so it looks like dB; "
                "send linear power, 10 ** (dB / 10)",
            )
        return bits

    def learn(self, decision: Decision) -> None:
        if decision.observation.spectrum is not None:
            detector.learn(self._view)
