"""The engine's last stage."""

import dataclasses

import numpy as np

from notchcast.config import Config
from notchcast.config.ids import settings_digest
from notchcast.engine.decision import Decision
from notchcast.engine.parcel import Parcel
from notchcast.engine.stage import Stage
from notchcast.engine.transmit.article import Article
from notchcast.engine.transmit.band import check_sizes, free_runs, mask_rules
from notchcast.engine.transmit.beams import build_beams
from notchcast.engine.transmit.modulus import Bank
from notchcast.engine.transmit.parcels import DESIGNS, WAVEFORM, prepare
from notchcast.engine.transmit.source import NO_TABLE, Source, configured_waveform
from notchcast.engine.transmit.transmission import Transmission
from notchcast.errors import InputError
from notchcast_kernels.arrays import F64
from notchcast_kernels.jit import specialised
from notchcast_kernels.state import learned_arrays, view
from notchcast_kernels.transmit import flags
from notchcast_kernels.transmit.nulls import MAX_TRACKS
from notchcast_kernels.transmit.pulse import Planner, notch_pulse
from notchcast_kernels.transmit.samples import fit_full_scale
from notchcast_kernels.transmit.spectrum import sum_runs

_U8, _C64 = np.dtype(np.uint8), np.dtype(np.complex64)  # np.empty takes these fastest


class Transmitter(Stage):
    FLAGS = flags.FLAGS

    def __init__(self, config: Config) -> None:
        check_sizes(config)
        self._config, self._settings = config, settings_digest(config)
        self._channels, self._elements = config.band.channels, config.array.elements
        self._look_deg, self._depth_db = config.array.look_deg, config.notch.depth_db
        self._rules, self._beams = mask_rules(config), build_beams(config)
        self._planner = view(Planner(self._rules, self._beams))
        self._no_table = view(NO_TABLE)
        chances, bits, samples = np.empty(0), np.empty(0, _U8), np.empty(0, _C64)
        self._notch_pulse = specialised(
            notch_pulse, self._planner, self._no_table, chances, chances, np.empty((0, 4)),
            0.0, 1.0, bits, bits, samples, samples,
        )  # fmt: skip
        self._article = Article(config) if config.notch.method == "article" else None
        self._bank = Bank(config) if config.waveform.constant_modulus else None
        self.arrays = learned_arrays(self._beams.memory)
        self.install(prepare(config, Parcel(WAVEFORM, {"samples": configured_waveform(config)})))
        self._warm_up()

    def observe(self, decision: Decision) -> None:
        p_busy, look_deg = decision.p_busy, decision.observation.look_deg
        decision.transmission = self._decide(p_busy, p_busy, decision.tracks, look_deg)

    def decide(self, p_busy: F64, tracks: F64, look_deg: float | None) -> Transmission:
        """`tracks` is (K ≤ 16, 4): id, bearing_deg, sigma_deg and power."""
        return self._decide(p_busy, p_busy, tracks, look_deg)

    def hold(self, p_busy: F64, tracks: F64, look_deg: float | None) -> Transmission:
        """One notch for an interval, from (H, M) and (H, K, 4) forecasts.

        One collision spoils the interval, so it notches whatever any of its pulses would. Each null
        stays on the first bearing, and is as wide as the track's furthest reach from it.
        """
        drift_deg = np.abs((tracks[..., 1] - tracks[0, :, 1] + 180) % 360 - 180)
        swept = tracks[0].copy()
        swept[:, 2] = (tracks[..., 2] + drift_deg / self._beams.sigmas).max(axis=0)
        return self._decide(p_busy.max(axis=0), p_busy.mean(axis=0), swept, look_deg)

    def request(self) -> Parcel | None:
        wanted = self._bank and self._bank.request()
        return Parcel(DESIGNS, wanted) if wanted else None

    def install(self, parcel: Parcel) -> None:
        arrays = parcel.arrays
        if "settings" not in arrays or arrays["settings"].tobytes() != self._settings:
            raise InputError(f"the {parcel.kind} parcel was not prepared for these settings")
        if parcel.kind == DESIGNS:
            if self._bank:
                self._bank.install(arrays)
            return
        self._source = source = Source(self._config, arrays)
        self.waveform_id = source.id
        self._mimo = self._beams.mimo[0] = len(source.samples) > 1
        if self._mimo:
            self._beams.covariance[...] = source.covariance
        self._rules.lit[...] = source.lit
        backoff_db = self._config.notch.backoff_db
        self._steady = backoff_db is not None and not self._article
        self._ceiling = (
            1.0 if backoff_db is None else 10 ** (-backoff_db / 20) / max(1, source.peak)
        )
        self._least_scale = 0.0 if backoff_db is None else self._ceiling
        if self._bank:
            self._bank.restart(arrays)
        self._table, self._samples = self._no_table, 0  # the kernel leaves the samples to _finish
        if source.table is not None and not self._mimo and not self._steady:
            self._table, self._samples = source.table, source.samples.shape[1]

    def _decide(self, p_busy: F64, risk: F64, tracks: F64, look_deg: float | None) -> Transmission:
        if len(p_busy) != self._channels or len(tracks) > MAX_TRACKS:
            raise ValueError(f"expected {self._channels} probabilities and at most 16 tracks")
        look_deg = self._look_deg if look_deg is None else float(look_deg)
        notched, nulled = np.empty(self._channels, _U8), np.empty(len(tracks), _U8)
        weights, samples = np.empty(self._elements, _C64), np.empty(self._samples, _C64)
        raised, rows, gain, scale, energy = self._notch_pulse(
            self._planner, self._table, p_busy, risk, tracks, look_deg, self._ceiling,
            notched, nulled, weights, samples,
        )  # fmt: skip
        sent = Transmission(
            notched, nulled, True, raised, scale, energy, gain, self._depth_db, weights, samples
        )
        if not self._samples:
            self._finish(sent, rows, p_busy, tracks)
        if sent.flags & flags.SILENT:
            return self._silence(sent)
        sent.energy_kept /= self._source.energy
        if sent.scale < self._least_scale:
            sent.flags |= flags.BACKOFF_EXCEEDED
        return sent

    def _finish(self, sent: Transmission, rows: int, p_busy: F64, tracks: F64) -> None:
        """Make the samples, in the modes where the kernel leaves off after the mask and weights."""
        source, aperture = self._source, self._beams.aperture
        if self._article and not sent.flags & flags.PROTECTION_UNMET:
            self._article.apply(sent, source.samples, aperture, p_busy, tracks[:, 1])
            rows = aperture.protected
        elif sent.flags & flags.SILENT:
            return
        elif self._bank:
            self._bank.apply(sent)
        else:
            sent.samples = source.within(free_runs(self._rules, sent.notched))
        if self._mimo:
            basis = aperture.basis[:rows].astype(np.complex64)
            sent.samples -= basis.T @ (basis.conj() @ sent.samples)
            sent.weights, sent.scale, sent.energy_kept = None, 1.0, 1.0
        else:
            sent.samples = sent.samples.ravel()
        if self._steady:  # make up what the nulls took from the look direction
            sent.samples *= 1 / sent.look_gain
            sent.look_gain = 1 + 0j
        floats = sent.samples.view(np.float32).ravel()
        sent.scale, energy = fit_full_scale(floats, 1 / sent.scale, self._ceiling)
        sent.energy_kept *= energy

    def _silence(self, sent: Transmission) -> Transmission:
        shape = self._source.samples.shape
        return Transmission(
            notched=np.ones_like(sent.notched),
            nulled=np.ones_like(sent.nulled),
            valid=not sent.flags & flags.PROTECTION_UNMET,
            flags=sent.flags,
            scale=0.0,
            energy_kept=0.0,
            look_gain=0j,
            depth_db=self._depth_db,
            weights=None if self._mimo else np.zeros(self._elements, _C64),
            samples=np.zeros(shape if self._mimo else shape[1], _C64),
        )

    def _warm_up(self) -> None:
        """Load every kernel that a later waveform may need, so that no pulse waits for one."""
        sent = self.decide(np.zeros(self._channels), np.zeros((0, 4)), None)
        blank = np.zeros(1, _C64)
        dataclasses.replace(sent, weights=blank, samples=blank).matrix_int16()
        fit_full_scale(blank.view(np.float32), 1.0, 1.0)
        runs = free_runs(self._rules, sent.notched)
        sum_runs(self._no_table, runs, 0, blank.view(np.float32))
        for array in self.arrays.values():
            array[...] = 0
