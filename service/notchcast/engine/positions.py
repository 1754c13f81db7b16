"""Emitters reported by position, forecast and turned into bearings."""

from typing import Any

import numpy as np

from notchcast.config import Config
from notchcast.engine.decision import Decision
from notchcast.engine.geometry import convention
from notchcast.engine.parcel import Parcel
from notchcast.engine.stage import Forecast, Stage
from notchcast_kernels.positions import emitters
from notchcast_kernels.positions.emitters import COLUMNS, HISTORY, NOBODY, SLOTS, X
from notchcast_kernels.positions.forecaster import new_forecaster, untrained_model
from notchcast_kernels.state import learned_arrays, view
from notchcast_protocol.limits import MAX_POSITIONS

KINDS = tuple(f"positions{slot}" for slot in range(SLOTS))
_NO_POSITIONS, _ROW_ORDER = np.zeros((0, 3)), np.arange(MAX_POSITIONS)


def horizons(config: Config) -> tuple[int, ...]:
    """In intervals between reports. They reach the lead even if there is one on every pulse."""
    return 1, 2, 4, max(8, config.prediction.lead)


class PositionTracker(Stage):
    def __init__(self, config: Config) -> None:
        settings, blank = config.positions, new_forecaster(horizons(config), step=None)
        stacked = {name: np.stack([array] * SLOTS) for name, array in learned_arrays(blank).items()}
        self._train, angles = settings.train, convention(config.array)
        self._slots = emitters.new_slots()
        self._models = [untrained_model(horizons(config)) for _ in range(SLOTS + 1)]
        self._trained_for = np.full(SLOTS, NOBODY)
        self._seen = bytearray(1)  # quicker to ask than an array, as each pulse does
        seen = np.frombuffer(self._seen, np.bool_)
        self._out = out = np.empty((1, SLOTS, COLUMNS))
        self._tables = [(out[0, :rows, :X], out[0, :rows, X:]) for rows in range(SLOTS + 1)]
        self.arrays = learned_arrays(self._slots) | stacked | {"seen": seen}
        self._view = view(
            emitters.Emitters(
                self._slots,
                tuple(view(_in_slot(blank, stacked, slot)) for slot in range(SLOTS)),
                tuple(map(view, self._models)),
                self._trained_for,
                np.zeros(1),
                np.ones(1),
                float(settings.coast_pulses),
                float(settings.first_coast_pulses),
                settings.first_sigma_deg,
                angles.broadside_deg,
                angles.sense,
                angles.elevation_sense,
                config.array.planar,
            )
        )

    @property
    def in_use(self) -> bool:
        return bool(self._seen[0])

    def observe(self, decision: Decision) -> None:
        if (positions_m := decision.observation.positions_m) is None:
            if not self._seen[0]:
                return
            positions_m = _NO_POSITIONS
        self._seen[0], ids = True, decision.observation.position_ids
        # A copy is contiguous and writable, whatever came: one signature.
        positions_m, ids = positions_m.copy(), _ROW_ORDER if ids is None else ids.copy()
        rows = emitters.observe(
            self._view, *decision.timing.in_ticks(), positions_m, ids, self._out
        )
        tracks, places_m = self._tables[rows]
        decision.tracks = np.concatenate((decision.tracks, tracks))
        decision.positions_m = places_m.copy()

    def forecast(self, forecast: Forecast) -> None:
        if self._seen[0]:
            out = np.empty((len(ahead := forecast.ticks_ahead()), SLOTS, COLUMNS))
            tables = out[:, : emitters.tabulate(self._view, ahead, out)]
            forecast.tracks = np.concatenate((forecast.tracks, tables[..., :X]), axis=1)
            forecast.positions_m = tables[0, :, X:]

    def learn(self, decision: Decision) -> None:
        if self._seen[0]:
            emitters.learn(self._view)

    def request(self) -> Parcel | None:
        """An emitter's latest fixes, each time that their number has grown fourfold."""
        slot = emitters.due_for_training(self._view) if self._train and self._seen[0] else NOBODY
        if slot == NOBODY:
            return None
        slots, logged = self._slots, self._slots.logged[slot]
        slots.train_at[slot] = 4 * logged
        samples, oldest = slots.history[slot, :logged], logged % HISTORY
        in_order = np.concatenate((samples[oldest:], samples[:oldest]))
        return Parcel(KINDS[slot], {"id": slots.ids[[slot]], "samples": in_order})

    def install(self, parcel: Parcel) -> None:
        """A model that is not finite, as an older checkpoint may hold, gives way to none."""
        slot = KINDS.index(parcel.kind)
        for name, array in self._models[slot]._asdict().items():
            array[...] = parcel.arrays[name]
        sound = all(np.isfinite(array).all() for array in self._models[slot])
        self._trained_for[slot] = parcel.arrays["id"][0] if sound else NOBODY

    def before_restore(self) -> None:
        self._trained_for[:] = NOBODY


def _in_slot(state: Any, stacked: dict[str, np.ndarray], slot: int, prefix: str = "") -> Any:
    """`state`, with each learned array replaced by its row of the stack. Scratch is shared."""
    parts = {}
    for name, value in state._asdict().items():
        if isinstance(value, tuple):
            parts[name] = _in_slot(value, stacked, slot, f"{prefix}{name}.")
        elif prefix + name in stacked:
            parts[name] = stacked[prefix + name][slot]
    return state._replace(**parts)
