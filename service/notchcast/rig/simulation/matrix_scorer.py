"""Scores transmit matrices by their samples alone, whatever the decision claims about them.

With x the field sent in the look direction, i the interference and x₀ the unnotched field, the
matched filter's peak holds

    signal = SNR·N·‖x‖² / ‖x₀‖²,   interference = |xᴴ·i|² / ‖x‖²,   noise = 1.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from notchcast.config import Config
from notchcast.engine.geometry import steering
from notchcast.rig.band_use import BandUse
from notchcast.rig.scenarios import Episode
from notchcast.rig.scoring import score
from notchcast.rig.signals import NOISE_POWER, Interference
from notchcast.rig.simulation.choices import choice_of
from notchcast_kernels.arrays import C64, F64

_TINY = 1e-30


class Figures(NamedTuple):
    """None where there was nothing to measure."""

    collisions: float | None
    bandwidth_kept: float | None
    sir_db: float | None  # total signal over total interference: every collision weighs on it
    sir_median_db: float | None  # of the pulses that met interference
    sinr_db: float | None
    null_depth_db: float | None  # median power toward the true bearings, over the look direction's


class MatrixScorer:
    """Of one way of notching. Scorers given equal generators meet the same interference."""

    def __init__(
        self, config: Config, episode: Episode, carriers: F64, unnotched: list[C64], rng: Generator
    ) -> None:
        """`unnotched` has a matrix for each waveform, at the config's carrier."""
        self._config, self._band, scenario = config, config.band, episode.scenario
        self._array, self._episode, self._rng = config.array, episode, rng
        self._tune(config.band.center_hz)
        self._waveforms = [
            (
                Interference(
                    scenario, carriers, self._band, self._band.sample_rate_hz, plain.shape[1]
                ),
                10 ** (scenario.snr_db / 10) * plain.shape[1] / _energy(self._look @ plain),
                BandUse(config.for_waveform(index)),
            )
            for index, plain in enumerate(unnotched)
        ]
        self.used = np.zeros_like(episode.busy)
        self.matrix = unnotched[0]  # the latest
        self._signal, self._interfering = np.zeros((2, len(episode.busy)))
        self._toward_emitters = np.full_like(episode.true_deg, np.nan)

    def add(self, pulse: int, matrix: C64) -> None:
        self.matrix, choice = matrix, choice_of(self._config, self._episode, pulse)
        interference, gain, band_use = self._waveforms[choice.waveform]
        if choice.center_hz != self._center_hz:
            self._tune(choice.center_hz)
        field = self._look @ matrix
        heard = interference.samples(self._episode.busy[pulse], self._rng)
        energy = _energy(field)
        self.used[pulse] = band_use(matrix, self._look)
        self._signal[pulse] = gain * energy if field.any() else 0
        self._interfering[pulse] = abs(np.vdot(field.astype(complex), heard)) ** 2 / energy
        if self._toward_emitters.size:
            true_deg = self._episode.true_deg[pulse], self._episode.true_elevation_deg[pulse]
            self._toward_emitters[pulse] = self.pattern(*true_deg)

    def pattern(self, angles_deg: F64, elevations_deg: F64 | float = 0.0) -> F64:
        """The latest matrix's power toward each angle, over its power in the look direction."""
        fields = (
            steering(self._array, angles_deg, elevations_deg, self._ratio).astype(np.complex64)
            @ self.matrix
        )
        return np.sum(np.abs(fields) ** 2, axis=-1) / _energy(self._look @ self.matrix)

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
        counts = score(~used, ~used, busy)
        return Figures(
            collisions=counts.collisions,
            bandwidth_kept=None if busy.all() else counts.bandwidth_kept,
            sir_db=_ratio_db(signal.sum(), interfering.sum()),
            sir_median_db=_median_db(signal[met] / interfering[met]),
            sinr_db=_ratio_db(signal.sum(), (interfering + NOISE_POWER).sum()),
            null_depth_db=_median_db(toward[~np.isnan(toward)]),
        )


def decibels(ratio: F64) -> F64:
    return 10 * np.log10(np.maximum(ratio, _TINY))


def _ratio_db(over: float, under: float) -> float | None:
    return 10 * math.log10(over / under) if over > 0 and under > 0 else None


def _median_db(ratios: F64) -> float | None:
    return float(np.median(decibels(ratios))) if ratios.size else None


def _energy(field: C64) -> float:
    return max(float(np.vdot(field, field).real), _TINY)
