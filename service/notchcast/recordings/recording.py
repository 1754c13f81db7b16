"""A recording as pulses: sub-channels, busy or idle, and bearings."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from notchcast.recordings.alignment import Alignment
from notchcast.recordings.detection import Noise, SubChannels, measure_noise, to_db
from notchcast.recordings.reading import DEFAULT_CHANNELS, Hints, Reading
from notchcast.recordings.stretch import Stretch
from notchcast.recordings.units import NAMES
from notchcast.recordings.windows import Windows
from notchcast_kernels.arrays import F64, I8
from notchcast_protocol import NOT_SENSED, Observation

# Up to this many, a table's columns are taken to be its sub-channels.
_MOST_POWER_COLUMNS, _MOST_BIT_COLUMNS = 32, 256


class Recording:
    """Read once, by `stretches` or `observations`, in constant memory."""

    def __init__(self, hints: Hints, reading: Reading, log: Reading | None = None) -> None:
        self._reading, self._log = reading, log
        self._is_bits = reading.units == NAMES["bits"]
        most = _MOST_BIT_COLUMNS if self._is_bits else _MOST_POWER_COLUMNS
        own = reading.bins if reading.bins <= most else DEFAULT_CHANNELS
        self.channels = (hints.channels or own) if reading.bins else 0  # 0 without a spectrum
        self.has_bearings = reading.has_bearings or log is not None
        self._threshold_db = (
            reading.threshold_db if hints.threshold_db is None else hints.threshold_db
        )
        self._noise: Noise | None = None
        self._rows = self._empty_readings = 0
        self._busy, self._sensed = np.zeros((2, self.channels))
        self._windows = Windows(reading)
        self._alignment = Alignment(self._windows, Windows(log)) if log else None
        self._sub_channels = SubChannels(self.channels, reading.bins, reading.band) if own else None
        self._detect(to_db(self._mean_power(self._windows.first.power)))
        self.interval_s = self._windows.clock.interval_s

    @property
    def progress(self) -> float:
        return self._reading.progress()

    def stretches(self) -> Iterator[Stretch]:
        for pulses, rows in self._windows:
            bearings, looked = rows.bearings, np.full(len(pulses), self.has_bearings)
            if self._alignment:
                bearings, looked = self._alignment.take(pulses, rows)
            means = self._mean_power(rows.power)
            levels_db = to_db(means)
            busy = self._detect(levels_db)
            self._rows += len(pulses)
            self._busy += np.sum(busy == 1, axis=0)
            self._sensed += np.sum(busy != NOT_SENSED, axis=0)
            self._empty_readings += int(np.count_nonzero(np.isnan(rows.power)))
            even = self._sub_channels and self._sub_channels.even
            spectra = None if self._is_bits or not self.channels else rows.power if even else means
            yield Stretch(pulses, spectra, levels_db, busy, bearings, looked)

    def observations(self) -> Iterator[Observation]:
        for stretch in self.stretches():
            yield from stretch.observations()

    def describe(self) -> dict[str, Any]:
        """What was understood. The counts and notes are complete once the recording is read."""
        reading, clock, noise = self._reading, self._windows.clock, self._noise
        files = [reading, self._log] if self._log else [reading]
        notes = [note for file in files for note in file.notes]
        if noise and 2 * np.sum(self._busy > 0.98 * self._sensed) > self.channels:
            notes.append(
                "Most sub-channels are always busy. If that is the receiver's own floor, and the "
                "rest lie outside its filter, give a --threshold-db above it."
            )
        if clock.set_back:
            notes.append(f"Times that step back, each taken as the next pulse: {clock.set_back}.")
        return {
            "files": [file.path.name for file in files],
            "format": " with ".join(file.format for file in files),
            "band_hz": reading.band.edges_hz if reading.band else None,
            "ranges_hz": reading.band.ranges_hz if reading.band else [],
            "bins": reading.bins,
            "channels": self.channels,
            "units": reading.units,
            "rate_hz": 1 / self.interval_s if self.interval_s else None,
            "pulse_samples": reading.pulse_samples,
            "noise_db": noise.level_db if noise else None,
            "threshold_db": noise.threshold_db if noise else None,
            "busy_share": (self._busy / np.where(self._sensed, self._sensed, np.nan)).tolist(),
            "pulses": self._rows,
            "lost_pulses": clock.lost,
            "bins_without_reading": self._empty_readings,
            "notes": notes,
        }

    def _mean_power(self, power: F64) -> F64:
        return self._sub_channels.mean(power) if self._sub_channels else power

    def _detect(self, levels_db: F64) -> I8:
        if self._is_bits:
            busy = levels_db > to_db(np.zeros(1))
        else:
            self._follow_noise(levels_db)
            busy = levels_db > (self._noise.threshold_db + 1e-9 if self._noise else np.inf)
        return np.where(np.isnan(levels_db), NOT_SENSED, busy).astype(np.int8)

    def _follow_noise(self, levels_db: F64) -> None:
        """Keep the first noise level, unless a window shows that it was interference."""
        noise = measure_noise(levels_db)
        if noise is None or (self._noise and noise.threshold_db >= self._noise.level_db):
            return
        artefacts = self._reading.artefact_power * self.channels / self._reading.bins
        threshold_db = max(noise.threshold_db, float(to_db(np.array(artefacts))))
        if self._threshold_db is not None:
            threshold_db = self._threshold_db
        if self._noise and threshold_db < self._noise.threshold_db:
            self._reading.notes.append(
                f"The noise level falls from {self._noise.level_db:.1f} dB near row {self._rows}, "
                "so earlier rows may hide interference. --threshold-db sets one threshold for all."
            )
        self._noise = Noise(noise.level_db, threshold_db)
