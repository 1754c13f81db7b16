"""The article's notches: one tone a sub-channel and one term a bearing, each found on its own.

    beam:     from each column subtract (aᵀψ / Q)·conj(a)
    spectrum: from each row subtract mean(ψ·conj(e))·e, with e_n = exp(j2π·f·n·Ts)

They are shallow between tones, and close bearings spoil each other. Protection keeps its depth.
"""

import numpy as np

from notchcast.config import Config
from notchcast.engine.geometry import steering
from notchcast.engine.parcel import Arrays
from notchcast.engine.transmit.band import cell_edges, free_runs, mask_rules, notch_mask
from notchcast.engine.transmit.bank import Bank
from notchcast.engine.transmit.leaks import find_leaks, keep_runs, to_time
from notchcast.engine.transmit.peaks import find_margins
from notchcast.engine.transmit.protection import Protection
from notchcast.engine.transmit.synthesis import Plan, Synthesiser
from notchcast.engine.transmit.transmission import Transmission
from notchcast_kernels.arrays import C64, U8
from notchcast_kernels.tracks import BEARING_DEG, ELEVATION_DEG
from notchcast_kernels.transmit.flags import PROTECTION_UNMET
from notchcast_kernels.transmit.samples import HEADROOM


class Article(Synthesiser):
    silenced_by, steady_gain = PROTECTION_UNMET, False  # it has no barrage rule or look budget

    def __init__(self, config: Config) -> None:
        self._config, self.bank = config, Bank(config, None)
        edges, samples = cell_edges(config)[: config.band.channels + 1], config.waveform.samples
        centres = (edges[:-1] + edges[1:]) / 2
        tones = np.exp(2j * np.pi * np.outer(centres, np.arange(samples)) / samples)
        self._tones = tones.astype(np.complex64)
        self._rules, lengths = mask_rules(config), []
        for cells in Protection(config).patterns()[::-1]:  # ending with the config's own
            self.protect(cells)
            lengths += self._runs[:, 1].tolist()
        protects = config.notch.protected_bands_hz
        self._leaks = find_leaks(config, np.unique(lengths)) if protects else None

    def protect(self, cells: U8) -> None:
        self._rules.protected[:], self._protected = cells, self._rules.protected[:-1]
        self._runs = free_runs(self._rules, self._protected)

    @staticmethod
    def prepare(config: Config, waveform: Arrays) -> Arrays:
        if not waveform["built_in"]:
            return {}
        (article := Article(config)).load(waveform)
        return {"margins": find_margins(config, article._notched)}

    def _notched(self, wanted: np.ndarray) -> C64:
        samples, tones = self._samples, self._tones[wanted != 0]
        samples = samples - (samples @ tones.conj().T / samples.shape[1]) @ tones
        if self._leaks and self._rules.protected.any():
            return to_time(keep_runs(self._leaks, np.fft.fft(samples), self._runs))
        return samples

    def make(self, sent: Transmission, plan: Plan) -> None:
        """Replace the planned mask and weights with the article's, and make the samples."""
        samples, aperture = self._samples, plan.aperture
        plan.null_rows = aperture.protected
        wanted = notch_mask(plan.p_busy, self._config.notch.collision_cost)
        sent.samples, plan.crest = self._notched(wanted), self._margins[np.count_nonzero(wanted)]
        sent.notched[:], sent.nulled[:] = wanted | self._protected, 1
        sent.flags, sent.depth_db = 0, 0.0

        angles_deg = plan.tracks[:, BEARING_DEG], plan.tracks[:, ELEVATION_DEG]
        a = steering(self._config.array, *angles_deg, sent.center_hz / self._config.band.center_hz)
        plain, look = aperture.weights[0, : a.shape[1]], aperture.look[: a.shape[1]]
        terms = a.conj().T / np.sum(np.abs(a) ** 2, axis=1)
        if len(samples) > 1:
            sent.samples -= (terms @ (a @ sent.samples)).astype(np.complex64)
        weights, protected = plain - terms @ (a @ plain), plan.nulls
        weights -= protected.T @ (protected.conj() @ weights)
        sent.scale = 1 / max(float(np.abs(weights).max()), 1.0)
        sent.weights = (weights * sent.scale * HEADROOM).astype(np.complex64)
        sent.look_gain = complex(np.vdot(look, weights))
        sent.energy_kept = float(np.vdot(weights, weights).real / np.vdot(plain, plain).real)
