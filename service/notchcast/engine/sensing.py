"""The first stage: a power spectrum in, busy sub-channels out."""

import numpy as np

from notchcast.config import Config
from notchcast.engine.decision import Decision
from notchcast.engine.stage import Stage
from notchcast_kernels.arrays import F32, F64
from notchcast_kernels.jit import specialised
from notchcast_kernels.sensing import detector, flags, learning, noise, thresholds
from notchcast_kernels.sensing.cells import has_negative
from notchcast_kernels.sensing.cluster import SAME_LEVEL
from notchcast_kernels.sensing.start import start
from notchcast_kernels.state import learned_arrays, view
from notchcast_protocol import NOT_SENSED, Observation, ObservationError

_PRIMING_PULSES = 160  # enough to establish a level, and to outlast any dip
_LOG_NOISE_SPREAD = 5.0  # nearly all of the range of ln(noise power) in one unaveraged bin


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
        self._given = None if sensing.noise_spectrum is None else np.array(sensing.noise_spectrum)
        self._state = state = detector.new_detector(
            self._channels, table, margin, sensing.averages, self._given is not None
        )
        self._view = view(state)
        spectrum = np.frombuffer(b"", np.float32)
        self._sense = specialised(detector.sense, self._view, spectrum, 0.0)
        self._follow = specialised(learning.learn, self._view, spectrum)
        self._fit = specialised(learning.fit, self._view)
        self._noise = view(state.noise)
        self._rescale = specialised(noise.rescale, self._noise, 1.0)
        self._has_negative = specialised(has_negative, spectrum)
        self.arrays = learned_arrays(state)
        self.busy = state.busy

    @property
    def noise_power(self) -> float:
        """The passband's mean noise power per bin that is in use; 0 before the first spectrum."""
        return float(self._state.noise.level[0])

    @property
    def floor(self) -> F64:
        """The noise power that is in use at each bin of the latest spectrum."""
        cells, excess = self._state.cells, self._state.spike.excess
        used = cells.per_channel[0] * self._channels
        floor = self._state.shape.floor[:used].repeat(np.diff(cells.edges[: used + 1]).astype(int))
        if excess.any():
            first = len(floor) // 2 - len(excess) // 2
            floor[first : first + len(excess)] /= np.maximum(1 - excess, 1e-15)
        return self.noise_power * floor

    def prime(self, spectra: F32 | F64) -> None:
        """Start the floor from the quieter of a sample of a recording's spectra, one a row."""
        rows = np.ascontiguousarray(spectra, np.float32)
        heard = np.isfinite(rows) & (rows > 0)
        rows, heard = rows[heard.any(axis=1)], heard[heard.any(axis=1)]
        if not len(rows):
            return
        loudness = np.log(np.where(heard, rows, 1)).mean(axis=1, where=heard)
        scatter = _LOG_NOISE_SPREAD / rows.shape[1] ** 0.5
        quiet = rows[loudness <= np.quantile(loudness, 0.05) + max(scatter, np.log(SAME_LEVEL))]
        decisions = [Decision(Observation(0, spectrum=row), 1, 0, "") for row in quiet]
        for pulse in range(max(len(quiet), _PRIMING_PULSES)):
            self.observe(decisions[pulse % len(quiet)])
            self.learn(decisions[pulse % len(quiet)])
        seen = self._state.shape.pulses
        np.minimum(seen, len(quiet), out=seen)  # going round again made the shape no more certain
        self._refit()

    @staticmethod
    def check_masks(observation: Observation, channels: int) -> None:
        for name in "busy", "transmitted":
            if (mask := getattr(observation, name)) is not None and len(mask) != channels:
                raise ObservationError(
                    "length", f"{name} has {len(mask)} items; band.channels is {channels}"
                )

    def observe(self, decision: Decision) -> None:
        seen = decision.observation
        if (spectrum := seen.spectrum) is not None:
            noise_power = self._default_noise if seen.noise_power is None else seen.noise_power
            if bits := self._sense(self._view, spectrum, noise_power):
                if bits == detector.UNREAD:
                    self.check(spectrum)
                    start(self._view, spectrum, noise_power, self._given)
                    bits = self._sense(self._view, spectrum, noise_power)
                decision.flags += self.FLAGS.names(bits)
            decision.busy = self.busy.copy()
        elif seen.busy is not None:
            decision.busy = seen.busy.copy()
        else:
            decision.busy = np.full(self._channels, NOT_SENSED, np.int8)

    def check(self, spectrum: F32) -> None:
        """Raises the `ObservationError` that `observe` would, and changes nothing."""
        if len(spectrum) < self._channels:
            raise ObservationError(
                "length",
                f"spectrum has {len(spectrum)} bins; send at least {self._channels}, "
                "one for each sub-channel",
            )
        if self._has_negative(spectrum):
            raise ObservationError(
                "value",
                "spectrum has negative values, so it looks like dB; "
                "send linear power, 10 ** (dB / 10)",
            )

    def learn(self, decision: Decision) -> None:
        spectrum = decision.observation.spectrum
        if spectrum is not None and self._follow(self._view, spectrum):
            self._refit()

    def before_restore(self) -> None:
        """The next spectrum is laid out afresh, and so checked against what is restored."""
        self._state.cells.bins[0] = -1

    def _refit(self) -> None:
        self._rescale(self._noise, self._fit(self._view))
