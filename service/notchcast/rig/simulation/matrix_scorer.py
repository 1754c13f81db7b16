"""Scores transmit matrices by their samples alone, whatever the decision claims about them.

With x the field sent in the look direction, i the interference and x₀ the unnotched field, the
matched filter's peak holds

    signal = SNR·N·‖x‖² / ‖x₀‖²,   interference = |xᴴ·i|² / ‖x‖²,   noise = 1.
"""

import math
from collections import deque
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from notchcast.config import Config
from notchcast.engine.geometry import steering
from notchcast.rig.band_use import BandUse
from notchcast.rig.echoes import amplified, quantised
from notchcast.rig.scenarios import Episode
from notchcast.rig.scoring import score
from notchcast.rig.signals import NOISE_POWER, Interference
from notchcast.rig.simulation.choices import choice_of
from notchcast_kernels.arrays import C64, F32, F64

INTERVAL_PULSES = 64

_TINY = 1e-30


class Figures(NamedTuple):
    """None where there was nothing to measure."""

    collisions: float | None
    bandwidth_kept: float | None
    sir_db: float | None  # total signal over total interference: every collision weighs on it
    sir_median_db: float | None  # of the pulses that met interference
    sinr_db: float | None
    null_depth_db: float | None  # median power toward the true bearings, over the look direction's
    spill_db: float | None  # the energy sent into busy sub-channels, over an unnotched pulse's
    notch_depth_db: float | None  # on the median pulse: a notched sub-channel over a used one


class MatrixScorer:
    """Of one way of notching. Scorers given equal generators meet the same interference."""

    def __init__(
        self, config: Config, episode: Episode, carriers: F64, unnotched: list[C64], rng: Generator
    ) -> None:
        """`unnotched` has a matrix for each waveform, at the config's carrier."""
        self._config, self._band, scenario = config, config.band, episode.scenario
        self._array, self._episode, self._rng = config.array, episode, rng
        self._tune(config.band.center_hz)
        self._waveforms = []
        for index, plain in enumerate(map(self._radiate, unnotched)):
            samples, band_use = plain.shape[1], BandUse(config.for_waveform(index))
            heard = Interference(scenario, carriers, self._band, self._band.sample_rate_hz, samples)
            gain = 10 ** (scenario.snr_db / 10) * samples / _energy(self._look @ plain)
            self._waveforms.append((heard, gain, band_use, band_use.measure(plain, self._look)[1]))
        self._longest = max(plain.shape[1] for plain in unnotched)
        self._matrix, self._radiated = unnotched[0], self._radiate(unnotched[0])  # the latest
        self.interval = deque[C64](maxlen=INTERVAL_PULSES)  # the last fields; 1 is full scale
        self.used, self._notched = np.zeros((2, *episode.busy.shape), bool)
        self._energies, self._plain_energies = np.zeros((2, *episode.busy.shape), np.float32)
        self._signal, self._interfering = np.zeros((2, len(episode.busy)))
        self._toward_emitters = np.full_like(episode.true_deg, np.nan)

    def add(self, pulse: int, matrix: C64) -> None:
        choice = choice_of(self._config, self._episode, pulse)
        interference, gain, band_use, self._plain_energies[pulse] = self._waveforms[choice.waveform]
        if choice.center_hz != self._center_hz:
            self._tune(choice.center_hz)
        if matrix is not self._matrix:
            self._matrix, self._radiated = matrix, self._radiate(matrix)
        field = self._look @ self._radiated
        self.interval.append(np.zeros(self._longest, np.complex64))
        self.interval[-1][: len(field)] = field / np.abs(self._look).sum()
        self.used[pulse], self._energies[pulse] = band_use.measure(self._radiated, self._look)
        meant = self.used[pulse] if self._radiated is matrix else band_use(matrix, self._look)
        self._notched[pulse] = ~meant
        heard = interference.samples(self._episode.busy[pulse], self._rng)
        energy = _energy(field)
        self._signal[pulse] = gain * energy if field.any() else 0
        self._interfering[pulse] = abs(np.vdot(field.astype(complex), heard)) ** 2 / energy
        if self._toward_emitters.size:
            true_deg = self._episode.true_deg[pulse], self._episode.true_elevation_deg[pulse]
            self._toward_emitters[pulse] = self.pattern(*true_deg)

    def _radiate(self, matrix: C64) -> C64:
        """Through each element's converter and amplifier."""
        scenario = self._episode.scenario
        if scenario.converter_bits:
            matrix = quantised(matrix, scenario.converter_bits)
        if scenario.amplifier_drive_db is not None:
            matrix = amplified(matrix, scenario.amplifier_drive_db)
        return matrix

    def pattern(self, angles_deg: F64, elevations_deg: F64 | float = 0.0) -> F64:
        """The latest matrix's power toward each angle, over its power in the look direction."""
        fields = (
            steering(self._array, angles_deg, elevations_deg, self._ratio).astype(np.complex64)
            @ self._radiated
        )
        return np.sum(np.abs(fields) ** 2, axis=-1) / _energy(self._look @ self._radiated)

    def _tune(self, center_hz: float) -> None:
        array, self._center_hz, self._ratio = (
            self._array,
            center_hz,
            center_hz / self._band.center_hz,
        )
        look = steering(array, array.look_deg, array.look_elevation_deg, self._ratio)
        self._look = look.astype(np.complex64)

    def figures(self, scored: slice) -> Figures:
        used, busy = self.used[scored], self._episode.busy[scored]
        signal, interfering = self._signal[scored], self._interfering[scored]
        met, toward = interfering > 0, self._toward_emitters[scored]
        energies = self._energies[scored]
        counts = score(~used, ~used, busy)
        return Figures(
            collisions=counts.collisions,
            bandwidth_kept=None if busy.all() else counts.bandwidth_kept,
            sir_db=_ratio_db(signal.sum(), interfering.sum()),
            sir_median_db=_median_db(signal[met] / interfering[met]),
            sinr_db=_ratio_db(signal.sum(), (interfering + NOISE_POWER).sum()),
            null_depth_db=_median_db(toward[~np.isnan(toward)]),
            spill_db=_ratio_db(energies[busy].sum(), self._plain_energies[scored][busy].sum()),
            notch_depth_db=_median_db(_notch_ratios(energies, self._notched[scored])),
        )


def decibels(ratio: F64) -> F64:
    return 10 * np.log10(np.maximum(ratio, _TINY))


def _notch_ratios(energies: F32, notched: NDArray[np.bool_]) -> F64:
    """Of the pulses that have both a notch and a passband."""
    both = notched.any(axis=1) & (energies * ~notched).any(axis=1)
    energies, notched = energies[both].astype(float), notched[both]
    return energies.mean(axis=1, where=notched) / energies.mean(axis=1, where=~notched)


def _ratio_db(over: float, under: float) -> float | None:
    return 10 * math.log10(over / under) if over > 0 and under > 0 else None


def _median_db(ratios: F64) -> float | None:
    return float(np.median(decibels(ratios))) if ratios.size else None


def _energy(field: C64) -> float:
    return max(float(np.vdot(field, field).real), _TINY)
