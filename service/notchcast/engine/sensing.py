"""The first stage: a power spectrum in, busy sub-channels out."""

import numpy as np

from notchcast.config import Config
from notchcast_kernels.arrays import F32
from notchcast_kernels.jit import specialised
from notchcast_kernels.sensing import detector, thresholds
from notchcast_kernels.state import named_arrays, view
from notchcast_protocol import ObservationError

FLAGS = {
    "missing_bins": "Some bins were NaN or infinite, and were left out.",
    "leakage": "Some sub-channels held only a stronger one's leakage, and count as idle.",
    "noise_unconfirmed": "Nothing has yet stood clear of the tracked noise level, "
    "so it could be that of a barrage.",
    "noise_untrusted": "The floor has stayed above the tracked noise level (a barrage, or more "
    "gain), or lies far below the stated one.",
}


class Sensor:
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
        self._noise_level = state.memory.noise.level
        self.arrays = named_arrays(state.memory)
        self.busy = state.memory.busy

    @property
    def noise_power(self) -> float:
        """The mean noise power per bin that is in use; 0 before the first spectrum."""
        return float(self._noise_level[0])

    def sense(self, spectrum: F32, noise_power: float | None) -> int:
        if len(spectrum) < self._channels:
            raise ObservationError(
                "length",
                f"spectrum has {len(spectrum)} bins; send at least {self._channels}, "
                "one for each sub-channel",
            )
        if noise_power is None:
            noise_power = self._default_noise
        flags = self._sense(self._view, spectrum, float(noise_power))
        if flags == detector.NEGATIVE_POWER:
            raise ObservationError(
                "value",
                "spectrum has negative values, so it looks like dB; "
                "send linear power, 10 ** (dB / 10)",
            )
        return flags

    def learn(self) -> None:
        detector.learn(self._view)
