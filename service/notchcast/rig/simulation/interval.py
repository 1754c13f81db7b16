"""A run's last coherent interval: its echoes, their range-Doppler map, and what is found there."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import fft

from notchcast.config import Config
from notchcast.receiver import detect, range_doppler
from notchcast.receiver.cfar import Detection
from notchcast.rig.echoes import Scene, Target, interference
from notchcast.rig.scenarios import Episode
from notchcast.rig.scenarios.reflectors import LAST_DELAY
from notchcast.rig.simulation.matrix_scorer import INTERVAL_PULSES, decibels
from notchcast_kernels.arrays import C64, F64

_FLOOR_DELAYS = 256  # on each side of a target: the floor is then known to 0.2 dB


class Sighting(NamedTuple):
    powers: F64  # the map, over its floor
    found: NDArray[np.bool_]  # for each target
    ghosts: list[Detection]
    sinr_db: float | None  # of the targets' mean; None if nothing was sent

    def figures(self) -> dict[str, float | None]:
        found, ghosts = int(self.found.sum()), len(self.ghosts)
        return {"found": found, "ghosts": ghosts, "target_sinr_db": self.sinr_db}


class Interval:
    """Whatever is sent meets the same targets, clutter, interference and noise."""

    def __init__(self, config: Config, episode: Episode, rng: Generator) -> None:
        scenario, band, clutter = episode.scenario, config.band, episode.scenario.clutter
        self._scene = Scene(
            max(samples for _, samples in config.matrix_shapes) + LAST_DELAY,
            [Target(each.delay, each.doppler, each.snr_db) for each in scenario.targets],
            *((clutter.cnr_db, clutter.spread) if clutter else (None, 0.0)),
        )
        self._oversampling = band.sample_rate_hz / band.bandwidth_hz
        time_ns, busy = episode.time_ns[-INTERVAL_PULSES:], episode.busy[-INTERVAL_PULSES:]
        self._times = (time_ns - time_ns[0]) / np.diff(time_ns).mean()
        self._others = interference(
            busy, self._scene.window, band, scenario.signal, scenario.inr_db, rng
        )
        self._seed = rng.integers(1 << 62)

    def excised(self, sent: C64, sensed: NDArray) -> Sighting:
        """Through `notchcast.receiver`, which is given a replica of what was really sent."""
        cells = range_doppler(
            self._echoes(sent),
            sent,
            sensed,
            pulse_times=self._times,
            oversampling=self._oversampling,
            clutter_spread=self._scene.clutter_spread,
        )
        return self._sighting(cells)

    def unexcised(self, sent: C64) -> Sighting:
        """A matched filter, then the best Doppler filters, which know the clutter's true spectrum.

        Clutter cancels only between pulses that are alike.
        """
        scene, pulses, bins = self._scene, len(sent), fft.next_fast_len(self._scene.window)
        compressed = fft.ifft(fft.fft(self._echoes(sent), bins) * fft.fft(sent, bins).conj())
        covariance = np.eye(pulses) * (1 + np.mean(np.abs(self._others) ** 2))
        if scene.clutter_db is not None:
            modes = scene.clutter_modes(self._times)
            kinds = np.array([hash(pulse.tobytes()) for pulse in sent])
            correlation = modes @ modes.conj().T * (kinds[:, None] == kinds)
            covariance = covariance + 10 ** (scene.clutter_db / 10) * correlation
        tones = np.exp(2j * np.pi * np.outer(self._times, fft.fftfreq(pulses)))
        filters = np.linalg.solve(covariance, tones)
        filters /= np.sqrt(np.vecdot(tones.T, filters.T).real)  # an equal floor in each row
        return self._sighting(filters.conj().T @ compressed[:, : LAST_DELAY + 1])

    def _echoes(self, sent: C64) -> C64:
        rng = np.random.default_rng(self._seed)
        return self._scene.echoes(sent, rng, self._times) + self._others

    def _sighting(self, cells: C64) -> Sighting:
        powers, pulses = np.abs(cells).astype(float) ** 2, len(cells)
        places = [(round(t.doppler * pulses) % pulses, round(t.delay)) for t in self._scene.targets]
        detections, detected = detect(cells), np.zeros(cells.shape, bool)
        for each in detections:
            detected[each.row, each.delay] = True
        at_target, found, ratios = np.zeros_like(detected), [], []
        for row, column in places:
            near = np.arange(row - 1, row + 2) % pulses, _around(column, 1)
            at_target[near] = True
            found.append(detected[near].any())
        for row, column in places:
            beside = row, _around(column, _FLOOR_DELAYS)
            floor = powers[beside].mean(where=~at_target[beside])
            ratios.append(powers[row, column] / _positive(floor))
        return Sighting(
            powers / _positive(np.median(powers) / np.log(2)),
            np.array(found),
            [each for each in detections if not at_target[each.row, each.delay]],
            float(decibels(np.mean(ratios))) if powers.any() else None,
        )


def _around(column: int, reach: int) -> slice:
    return slice(max(column - reach, 0), column + reach + 1)


def _positive(powers: F64) -> F64:
    """A muted radar's map is all zeros."""
    return np.where(powers > 0, powers, 1)
