"""One waveform's pulses: a kernel plans the mask and weights, then samples are made to fit."""

import dataclasses
from collections.abc import Callable
from copy import copy
from typing import Any

import numpy as np

from notchcast.config import Config
from notchcast.config.ids import settings_digest
from notchcast.engine.decision import Decision
from notchcast.engine.geometry import degrees_between, directions
from notchcast.engine.parcel import Arrays, Parcel
from notchcast.engine.stage import Stage
from notchcast.engine.transmit.band import check_sizes, free_runs, mask_rules
from notchcast.engine.transmit.bank import DESIGNS, Bank
from notchcast.engine.transmit.beams import build_beams
from notchcast.engine.transmit.gauge import Gauge
from notchcast.engine.transmit.leaks import read_only
from notchcast.engine.transmit.mimo import Mimo
from notchcast.engine.transmit.parcels import WAVEFORM, prepare, synthesiser_for
from notchcast.engine.transmit.protection import Protection
from notchcast.engine.transmit.synthesis import Plan
from notchcast.engine.transmit.transmission import Transmission
from notchcast.engine.transmit.waveform import configured_waveform
from notchcast.errors import InputError
from notchcast_kernels.arrays import F64
from notchcast_kernels.jit import specialised
from notchcast_kernels.state import aligned, learned_arrays, view
from notchcast_kernels.tracks import BEARING_DEG, ELEVATION_DEG, SIGMA_DEG, TRACK_COLUMNS
from notchcast_kernels.transmit import flags
from notchcast_kernels.transmit.bank import Designs, find_design
from notchcast_kernels.transmit.beams import MAX_TRACKS, Beams
from notchcast_kernels.transmit.nulls import place_nulls
from notchcast_kernels.transmit.pulse import Planner, notch_pulse
from notchcast_kernels.transmit.samples import fit_full_scale
from notchcast_kernels.transmit.spectrum import RunTable, sum_runs
from notchcast_protocol import Observation
from notchcast_protocol.standby import Choices

_U8, _C64 = np.dtype(np.uint8), np.dtype(np.complex64)  # np.empty takes these fastest
_NO_TRACKS = np.zeros((0, TRACK_COLUMNS))
_RENEWAL_SHARE = 0.5  # of a null's room; the rest lasts until the next pulse has been decided

Look = tuple[float, float]  # a bearing and an elevation, in degrees


class Transmitter(Stage):
    FLAGS = flags.FLAGS
    _waveform: Arrays
    _lent: Arrays | None  # the waveform that the spare has
    _designs: Designs
    _notch_pulse: Callable[..., tuple[int, int, complex, float, float]]
    _ready: Transmission | None  # a blank for the next pulse

    def __init__(self, config: Config, beside: "Transmitter | None" = None) -> None:
        """For the config's first waveform. It shares the array, and the memory of its nulls, with
        the transmitter that it stands `beside` in a bank."""
        check_sizes(config := config.for_waveform(0))
        self._config, self._settings = config, settings_digest(config)
        self._channels, self._elements = config.band.channels, config.array.elements
        self._look = config.array.look_deg, config.array.look_elevation_deg
        self._depth_db, self._planar = config.notch.depth_db, config.array.planar
        self._beams: Beams
        beams = beside._beams if beside else build_beams(config)
        own: dict[str, Any] = {name: getattr(beams, name).copy() for name in ("mimo", "covariance")}
        self._rules, self._beams = mask_rules(config), beams._replace(**own)
        self._protection = Protection(config) if config.notch.protected_bands_hz else None
        self.gauge, self.center_hz, self._carrier_ratio = Gauge(config), config.band.center_hz, 1.0
        planner = Planner(self._rules, self._beams)
        learned = learned_arrays(planner)
        self.arrays = {name.removeprefix("beams.plan."): a for name, a in learned.items()}
        self._planner, self._method = view(planner), synthesiser_for(config)(config)
        empty = np.empty(0, _C64)
        self._no_table = view(read_only(RunTable(empty.reshape(0, 0, 0), empty, empty)))
        chances, bits = np.empty(0), np.empty(0, _U8)
        self._notch_pulse = specialised(
            notch_pulse, self._planner, self._no_table, Bank(config, None).view, chances,
            _NO_TRACKS, 0.0, 0.0, 1.0, 1.0, bits, bits, empty, empty,
        )  # fmt: skip
        self._spare: Transmitter | None = None
        self.first_samples = configured_waveform(config)
        self.first_waveform = prepare(config, Parcel(WAVEFORM, {"samples": self.first_samples}))
        self.install(self.first_waveform)
        self._warm_up()

    def spare(self, upcoming: Parcel | None = None) -> "Transmitter":
        """Another, whose pulses leave no trace in this one. It has this waveform and its designs,
        unless it is given an `upcoming` one. The first call takes a few milliseconds."""
        if (spare := self._spare) is None:
            spare, config = copy(self), self._config
            spare._rules, spare._beams = mask_rules(config), _own_copy(self._beams)
            spare._planner = view(Planner(spare._rules, spare._beams))
            spare._method, self._spare = type(self._method)(config), spare
            spare.tune(config.band.center_hz)
        if self._lent is not (wanted := upcoming.arrays if upcoming else self._waveform):
            spare._load(wanted)
            spare.forget_answer()
            if not upcoming:
                spare._method.bank.share(self._method.bank)
            spare._designs, self._lent = spare._method.bank.view, wanted
        return spare

    def observe(self, decision: Decision) -> None:
        self.tune(decision.center_hz)
        self.aim(decision, self.look_of(decision.observation))

    def tune(self, center_hz: float) -> None:
        """Make later pulses for this carrier, which must be within the config's range."""
        self.center_hz, self._carrier_ratio = center_hz, center_hz / self._config.band.center_hz
        if self._protection and self._protection.retune(center_hz, self._rules.protected):
            self._method.protect(self._rules.protected)

    def look_of(self, observation: Observation | Choices) -> Look | None:
        """Where it asks the beam to point, if it does."""
        look_deg, elevation_deg = observation.look_deg, observation.look_elevation_deg
        if look_deg is None:
            return None if elevation_deg is None else (self._look[0], elevation_deg)
        return look_deg, elevation_deg or 0.0

    def aim(self, decision: Decision, look: Look | None) -> None:
        decision.transmission = self._decide(decision.p_busy, decision.tracks, look)

    def decide(
        self, p_busy: F64, tracks: F64, look_deg: float | None, look_elevation_deg: float = 0.0
    ) -> Transmission:
        """`tracks` is a table of at most `MAX_TRACKS` rows. Without elevations, they are level."""
        p_busy, table = np.ascontiguousarray(p_busy, float), np.zeros((len(tracks), TRACK_COLUMNS))
        table[:, : tracks.shape[1]] = tracks
        if p_busy.shape != (self._channels,):
            raise ValueError(f"expected {self._channels} of p_busy")
        look = None if look_deg is None else (float(look_deg), float(look_elevation_deg))
        return self._decide(p_busy, table, look)

    def hold(self, p_busy: F64, tracks: F64, look: Look | None) -> Transmission:
        """One notch for an interval, from (H, M) and a table of tracks for each of its H pulses.

        One collision spoils the interval, so it notches whatever any of its pulses would. Each null
        stays on the first bearing, and is as wide as the track's furthest reach from it.
        """
        path = directions(self._config.array, tracks[..., BEARING_DEG], tracks[..., ELEVATION_DEG])
        sigmas_deg, drift_deg = tracks[..., SIGMA_DEG], degrees_between(path, path[0])
        swept = tracks[0].copy()
        swept[:, SIGMA_DEG] = (sigmas_deg + drift_deg / self._beams.sigmas).max(axis=0)
        return self._decide(np.append(p_busy.max(axis=0), p_busy.mean(axis=0)), swept, look)

    def learn(self, decision: Decision) -> None:
        """Make the next pulse's arrays, and renew a plane's nulls before tracks leave them."""
        self._ready = self._ready or self._blank(len(decision.tracks))
        if self._planar and "held" not in decision.flags:
            self._renew_nulls(decision.tracks)

    def _renew_nulls(self, tracks: F64) -> None:
        look, carrier_ratio = self._beams.answer.look[0], self._beams.plan.carrier_ratio[0]
        place_nulls(self._planner.beams, tracks, look, carrier_ratio, _RENEWAL_SHARE)

    def forget_answer(self) -> None:
        """Have the next pulse solve for its weights, and not reuse the last one's."""
        self._beams.answer.solved[0] = False

    def request(self) -> Parcel | None:
        return self._method.bank.request()

    def before_restore(self) -> None:
        """Designs stay, with their waveform, but the masks seen so far are no longer wanted."""
        self._method.bank.forget_misses()
        self.forget_answer()  # a snapshot's plan follows

    def install(self, parcel: Parcel) -> None:
        arrays = parcel.arrays
        if "settings" not in arrays or arrays["settings"].tobytes() != self._settings:
            raise InputError(f"the {parcel.kind} parcel was not prepared for these settings")
        if parcel.kind.startswith(DESIGNS):
            self._method.bank.install(arrays)
        else:
            self._load(arrays)

    def _load(self, waveform: Arrays) -> None:
        self._waveform = waveform
        self._lent = self._ready = None
        self._method.load(waveform)
        self.waveform_id = waveform["digest"].tobytes().hex()
        rows, length = self._shape = waveform["samples"].shape
        peak, self._energy = waveform["levels"].tolist()
        self.mimo = rows > 1
        self._beams.answer.solved[0] &= rows == 1 and not self._beams.mimo[0]
        self._rules.lit[...], self._beams.mimo[0] = waveform["lit"], rows > 1
        if rows > 1:
            self._beams.covariance[...] = waveform["covariance"]
        self._synthesiser = synthesiser = (
            Mimo(self._config, self._method) if rows > 1 else self._method
        )
        self.gauge = gauge = self.gauge.for_waveform(*waveform["unevenness"].tolist())
        self._in_doubt = gauge.doubts_spectrum or gauge.doubts_beam

        self._ceiling, self._least_scale, self._steady = 1.0, 0.0, False
        if (backoff_db := self._config.notch.backoff_db) is not None:
            self._ceiling = self._least_scale = 10 ** (-backoff_db / 20) / max(1, peak)
            self._steady = synthesiser.steady_gain
        self._always_checked = self._in_doubt or backoff_db is not None
        self._table, self._designs, self._kernel_samples = self._no_table, synthesiser.bank.view, 0
        if synthesiser.table is not None and not self._steady:  # the usual case, in one call
            self._table, self._kernel_samples = synthesiser.table, length

    def _blank(self, tracks: int) -> Transmission:
        if tracks > MAX_TRACKS:
            raise ValueError(f"expected at most {MAX_TRACKS} tracks")
        notched, nulled = np.empty(self._channels, _U8), np.empty(tracks, _U8)
        weights, samples = np.empty(self._elements, _C64), np.empty(self._kernel_samples, _C64)
        return Transmission(
            notched, nulled, True, 0, 1.0, 1.0, 1.0, self._depth_db, weights, samples,
            _NO_TRACKS, 0.0, 0.0, 0.0, self.gauge,
        )  # fmt: skip

    def _decide(self, chances: F64, tracks: F64, look: Look | None) -> Transmission:
        """`chances` is p_busy. Other risks may follow, to rank sub-channels when none is free."""
        sent, self._ready = self._ready, None
        if sent is None or len(sent.nulled) != len(tracks):
            sent = self._blank(len(tracks))
        sent.look_deg, sent.look_elevation_deg = look or self._look
        sent.tracks, sent.center_hz = tracks, self.center_hz
        sent.flags, rows, sent.look_gain, sent.scale, sent.energy_kept = self._notch_pulse(
            self._planner, self._table, self._designs, chances, tracks,
            sent.look_deg, sent.look_elevation_deg, self._carrier_ratio, self._ceiling,
            sent.notched, sent.nulled, sent.weights, sent.samples,
        )  # fmt: skip
        if not self._kernel_samples and not sent.flags & self._synthesiser.silenced_by:
            plan = Plan(chances[: self._channels], tracks, self._beams.aperture, rows)
            self._synthesise(sent, plan)
        sent.energy_kept /= self._energy
        return self._checked(sent) if sent.flags or self._always_checked else sent

    def _checked(self, sent: Transmission) -> Transmission:
        if sent.flags & flags.SILENT:
            return self._silence(sent)
        if sent.scale < self._least_scale:
            sent.flags |= flags.BACKOFF_EXCEEDED
        if self._in_doubt or sent.flags & flags.PROTECTION_COSTS_LOOK:
            return self.gauge.checked(sent)  # a weak look makes nulls shallow
        return sent

    def _synthesise(self, sent: Transmission, plan: Plan) -> None:
        self._synthesiser.make(sent, plan)
        if sent.weights is not None:
            sent.samples = sent.samples.ravel()
        if self._steady:  # make up what the nulls took from the look direction
            sent.samples *= 1 / sent.look_gain
            sent.look_gain = 1 + 0j
        flat = sent.samples.ravel()
        sent.scale, energy = fit_full_scale(flat, 1 / sent.scale, self._ceiling, plan.crest, flat)
        sent.energy_kept *= energy

    def _silence(self, sent: Transmission) -> Transmission:
        """It may have no samples yet."""
        mimo = self._beams.mimo[0]
        sent.weights, sent.depth_db = None if mimo else sent.weights, self._depth_db
        sent.samples = np.empty(self._shape if mimo else self._shape[1], _C64)
        return sent.silenced()

    def _warm_up(self) -> None:
        """Load every kernel that a later waveform may need, so that no pulse waits for one."""
        sent = self.decide(np.zeros(self._channels), _NO_TRACKS, None)
        blank = np.zeros(1, _C64)
        dataclasses.replace(sent, weights=blank, samples=blank).counts()
        fit_full_scale(blank, 1.0, 1.0, 1.0, blank)
        Mimo(self._config, self._method).mixed(blank[None], blank[None], np.zeros(1, int))
        find_design(self._designs, sent.notched)
        self._method.bank.forget_misses()
        runs = free_runs(self._rules, sent.notched)
        sum_runs(self._no_table, runs, 0, blank)
        if self._planar:
            self._renew_nulls(_NO_TRACKS)
        for array in self.arrays.values():
            array[...] = 0


def _own_copy(state: Any) -> Any:
    if isinstance(state, tuple):
        return type(state)(*map(_own_copy, state))
    return aligned(state) if isinstance(state, np.ndarray) and state.flags.writeable else state
