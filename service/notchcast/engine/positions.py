"""Emitters reported by position, forecast and turned into bearings.

Positions are metres from the array: x along its axis, y towards broadside, z completing the frame.
The phase towards a position, at p wavelengths along the axis, is −2π·p·x / range.
"""

from typing import Any

import numpy as np

from notchcast.config import Config
from notchcast.engine.decision import Decision
from notchcast.engine.parcel import Parcel
from notchcast.engine.stage import Forecast, Stage
from notchcast_kernels.arrays import F64, I64
from notchcast_kernels.positions import emitters
from notchcast_kernels.positions.emitters import COLUMNS, HISTORY, NOBODY, SLOTS
from notchcast_kernels.positions.forecaster import new_forecaster, untrained_model
from notchcast_kernels.state import learned_arrays, view

KINDS = tuple(f"positions{slot}" for slot in range(SLOTS))
_BROADSIDE_AND_SENSE = {"broadside": (0.0, 1.0), "matlab": (0.0, -1.0), "endfire": (90.0, -1.0)}
_NO_POSITIONS, _ROW_ORDER = np.zeros((0, 3)), np.arange(SLOTS)


def horizons(config: Config) -> tuple[int, ...]:
    """In intervals between reports. They reach the lead even if there is one on every pulse."""
    return 1, 2, 4, max(8, config.prediction.lead)


class PositionTracker(Stage):
    def __init__(self, config: Config) -> None:
        settings, blank = config.positions, new_forecaster(horizons(config), step=None)
        stacked = {name: np.stack([array] * SLOTS) for name, array in learned_arrays(blank).items()}
        self._train = settings.train
        self._roster = emitters.new_roster()
        self._models = [untrained_model(horizons(config)) for _ in range(SLOTS + 1)]
        self._trained_for = np.full(SLOTS, NOBODY)
        self._seen = np.zeros(1, np.bool_)
        self.arrays = learned_arrays(self._roster) | stacked | {"seen": self._seen}
        self._view = view(
            emitters.Emitters(
                self._roster,
                tuple(view(_in_slot(blank, stacked, slot)) for slot in range(SLOTS)),
                tuple(map(view, self._models)),
                self._trained_for,
                float(config.prediction.lead),
                float(settings.coast_pulses),
                float(settings.first_coast_pulses),
                settings.first_sigma_deg,
                *_BROADSIDE_AND_SENSE[config.array.convention],
            )
        )

    @property
    def in_use(self) -> bool:
        return bool(self._seen[0])

    def observe(self, decision: Decision) -> None:
        seen = decision.observation
        if self._seen[0] or seen.positions_m is not None:
            located, decision.positions_m = self.locate(
                decision.elapsed, seen.positions_m, seen.position_ids
            )
            decision.tracks = np.concatenate((decision.tracks, located))

    def forecast(self, forecast: Forecast) -> None:
        if self._seen[0]:
            located = self.tables(forecast.pulses)
            forecast.tracks = np.concatenate((forecast.tracks, located), axis=1)

    def locate(self, elapsed: int, positions_m: F64 | None, ids: I64 | None) -> tuple[F64, F64]:
        """For the decided pulse: rows of id, bearing, sigma and power, and the positions."""
        self._seen[0] = True
        if positions_m is None:
            positions_m, ids = _NO_POSITIONS, _ROW_ORDER
        elif ids is None:
            positions_m, ids = positions_m[:SLOTS].copy(), _ROW_ORDER
        else:  # a copy is contiguous and writable, whatever came: one signature
            positions_m, ids = positions_m.copy(), ids.copy()
        out = np.empty((1, SLOTS, COLUMNS))
        count = emitters.observe(self._view, elapsed, positions_m, ids, out)
        return out[0, :count, :4].copy(), out[0, :count, 4:].copy()

    def tables(self, pulses: int) -> F64:
        out = np.empty((pulses, SLOTS, COLUMNS))
        return out[:, : emitters.tabulate(self._view, out), :4].copy()

    def learn(self, decision: Decision | None = None) -> None:
        if self._seen[0]:
            emitters.learn(self._view)

    def request(self) -> Parcel | None:
        """An emitter's latest fixes, each time that their number has grown fourfold."""
        slot = emitters.due_for_training(self._view) if self._train and self._seen[0] else NOBODY
        if slot == NOBODY:
            return None
        roster, logged = self._roster, self._roster.logged[slot]
        roster.train_at[slot] = 4 * logged
        samples, oldest = roster.history[slot, :logged], logged % HISTORY
        in_order = np.concatenate((samples[oldest:], samples[:oldest]))
        return Parcel(KINDS[slot], {"id": roster.ids[[slot]], "samples": in_order})

    def install(self, parcel: Parcel) -> None:
        slot = KINDS.index(parcel.kind)
        for name, array in self._models[slot]._asdict().items():
            array[...] = parcel.arrays[name]
        self._trained_for[slot] = parcel.arrays["id"][0]

    def forget_parcels(self) -> None:
        self._trained_for[:] = NOBODY


def _in_slot(state: Any, stacked: dict[str, np.ndarray], slot: int, prefix: str = "") -> Any:
    """`state`, with each array replaced by its row of the stack."""
    parts = {}
    for name, value in state._asdict().items():
        if isinstance(value, tuple):
            parts[name] = _in_slot(value, stacked, slot, f"{prefix}{name}.")
        elif isinstance(value, np.ndarray):
            parts[name] = stacked[prefix + name][slot]
    return state._replace(**parts)
