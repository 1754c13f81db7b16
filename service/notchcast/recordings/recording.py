"""A recording as pulses: sub-channels, busy or idle, and bearings."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from notchcast.config.sensing import Sensing
from notchcast.recordings import remarks
from notchcast.recordings.alignment import Alignment
from notchcast.recordings.busy import Detection
from notchcast.recordings.reading import DEFAULT_CHANNELS, Hints, Reading
from notchcast.recordings.stretch import Stretch
from notchcast.recordings.sub_channels import SubChannels, to_db
from notchcast.recordings.units import NAMES
from notchcast.recordings.windows import Windows
from notchcast_kernels.arrays import F64, I8
from notchcast_protocol import NOT_SENSED, Observation

# Up to this many, a table's columns are taken to be its sub-channels.
_MOST_POWER_COLUMNS, _MOST_BIT_COLUMNS = 32, 256


class Recording:
    """Read once, by `stretches` or `observations`, in constant memory."""

    def __init__(
        self, hints: Hints, sensing: Sensing, reading: Reading, log: Reading | None = None
    ) -> None:
        self._reading, self._log = reading, log
        self._is_bits = reading.units == NAMES["bits"]
        most = _MOST_BIT_COLUMNS if self._is_bits else _MOST_POWER_COLUMNS
        own = reading.bins if reading.bins <= most else DEFAULT_CHANNELS
        self.channels = (hints.channels or own) if reading.bins else 0  # 0 without a spectrum
        self.has_bearings = reading.has_bearings or log is not None
        self._threshold_db = (
            reading.threshold_db if hints.threshold_db is None else hints.threshold_db
        )
        self._rows = self._empty_readings = 0
        self._busy, self._sensed = np.zeros((2, self.channels))
        self._windows = Windows(reading)
        self._alignment = Alignment(self._windows, Windows(log)) if log else None
        self._sub_channels = SubChannels(self.channels, reading.bins, reading.band) if own else None
        first = self._spectra(self._windows.first.power)
        self._detection = None if first is None else Detection(self.channels, sensing, first)
        self._first_noise = self._detection.noise_power if self._detection else 0.0
        self.interval_s = self._windows.clock.interval_s

    @property
    def progress(self) -> float:
        return self._reading.progress()

    def stretches(self) -> Iterator[Stretch]:
        for pulses, rows, times in self._windows.with_times():
            bearings, looked = rows.bearings, np.full(len(pulses), self.has_bearings)
            if self._alignment:
                bearings, looked = self._alignment.take(pulses, rows)
            spectra, levels_db = self._spectra(rows.power), to_db(self._mean_power(rows.power))
            busy = self._detect(spectra, levels_db)
            self._rows += len(pulses)
            self._busy += np.sum(busy == 1, axis=0)
            self._sensed += np.sum(busy != NOT_SENSED, axis=0)
            self._empty_readings += int(np.count_nonzero(np.isnan(rows.power)))
            yield Stretch(pulses, spectra, levels_db, busy, bearings, looked, times)

    def observations(self, lead: int = 1) -> Iterator[Observation]:
        for stretch in self.stretches():
            yield from stretch.observations(lead=lead)

    def describe(self) -> dict[str, Any]:
        """What was understood. The counts and notes are complete once the recording is read."""
        reading, clock, detection = self._reading, self._windows.clock, self._detection
        files = [reading, self._log] if self._log else [reading]
        notes = [note for file in files for note in file.notes]
        busy_share = self._busy / np.where(self._sensed, self._sensed, np.nan)
        if detection and self._sub_channels and self._threshold_db is None:
            notes += remarks.on_steady_band(busy_share)
            notes += remarks.on_shaped_floor(detection.floor)
            notes += remarks.on_falling_floor(self._first_noise, detection.noise_power)
            notes += remarks.on_raised_floor(detection.flags["noise_raised"])
            first = self._windows.first.power
            notes += remarks.on_narrow_carrier(first, self._sub_channels, busy_share)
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
            "timed": self._windows.timekeeper.trusted,
            "pulse_samples": reading.pulse_samples,
            "noise_db": float(to_db(np.array(detection.noise_power))) if detection else None,
            "threshold_db": self._threshold_db if detection else None,
            "sensing_flags": dict(detection.flags) if detection else {},
            "busy_share": busy_share.tolist(),
            "pulses": self._rows,
            "lost_pulses": clock.lost,
            "bins_without_reading": self._empty_readings,
            "notes": notes,
        }

    def _mean_power(self, power: F64) -> F64:
        return self._sub_channels.mean(power) if self._sub_channels else power

    def _spectra(self, power: F64) -> F64 | None:
        """As the service must be sent them, to find these sub-channels."""
        if self._is_bits or not self._sub_channels:
            return None
        return power if self._sub_channels.even else self._sub_channels.mean(power)

    def _detect(self, spectra: F64 | None, levels_db: F64) -> I8:
        if spectra is None or not self._detection:
            busy = levels_db > to_db(np.zeros(1))
        elif self._threshold_db is not None:
            busy = levels_db > self._threshold_db + 1e-9
        else:
            reading = self._reading
            leaked = reading.leakage * np.nansum(spectra, axis=1, keepdims=True)
            artefacts = np.maximum(reading.rounding_power, leaked) * self.channels / reading.bins
            busy = (self._detection.busy(spectra) == 1) & (levels_db > to_db(artefacts))
        return np.where(np.isnan(levels_db), NOT_SENSED, busy).astype(np.int8)
