"""Sets each decision beside the pulse that it was made for."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from notchcast.recordings import Stretch
from notchcast_kernels.arrays import F64, I8, I64
from notchcast_protocol import NOT_SENSED, Observation

# The engine's decision or a client's, and the sub-channels that its transmission leaves unused.
Decide = Callable[[Observation], tuple[Any, np.ndarray]]
MOST_BEARINGS = 16  # scored on one pulse


class Forecasts(NamedTuple):
    pulses: I64  # that they are for
    p_busy: F64
    notched: np.ndarray
    doa_deg: F64  # NaN pads every table of bearings
    sensed_busy: I8  # what sense-and-react would act on
    sensed_deg: F64


class Outcomes(NamedTuple):
    """The pulses that had a decision, with what then happened."""

    forecasts: Forecasts
    levels_db: F64
    busy: I8
    doa_deg: F64


def forecast(
    stretch: Stretch, decide: Decide, lead: int, send_spectra: bool, has_bearings: bool
) -> Forecasts:
    """The decisions made on a stretch's pulses."""
    busy, p_busy = stretch.busy.copy(), np.zeros(stretch.busy.shape)
    doa_deg, sensed_deg = np.full((2, len(busy), MOST_BEARINGS), np.nan)
    notched, has_spectrum = np.zeros(busy.shape, bool), bool(busy.size)
    for row, observation in enumerate(stretch.observations(send_spectra, lead)):
        decision, unused = decide(observation)
        if has_spectrum:
            p_busy[row], notched[row] = decision.p_busy, unused
        if observation.spectrum is not None:
            busy[row] = decision.busy
        if has_bearings:
            bearings = decision.doa_deg
            doa_deg[row, : len(bearings)] = bearings
    degrees = np.sort(stretch.bearings[..., 0], axis=1)[:, :MOST_BEARINGS]  # NaN sorts last
    sensed_deg[:, : degrees.shape[1]] = degrees
    return Forecasts(stretch.pulses + lead, p_busy, notched, doa_deg, busy, sensed_deg)


class Pairing:
    """The decision made on pulse n is for pulse n + lead."""

    def __init__(self, lead: int) -> None:
        self._lead = lead
        self._waiting: Forecasts | None = None

    def bridge_gaps(self, stretch: Stretch) -> Stretch:
        """A pulse after a gap needs a decision too, which the models must coast to."""
        sent = self._waiting.pulses[-1] - self._lead if self._waiting else -1
        deciding = stretch.pulses - self._lead
        return stretch.including(deciding[deciding > sent])

    def pair(self, stretch: Stretch, made: Forecasts) -> Outcomes:
        busy, measured = made.sensed_busy, made.sensed_deg
        if self._waiting:
            pairs: Any = zip(self._waiting, made, strict=True)
            made = Forecasts._make(map(np.concatenate, pairs))
        made = made._replace(
            sensed_busy=_hold(made.sensed_busy, made.sensed_busy != NOT_SENSED),
            sensed_deg=_hold(made.sensed_deg, ~np.isnan(made.sensed_deg[:, :1])),
        )
        self._waiting = Forecasts._make(part[-self._lead :] for part in made)
        _, due, rows = np.intersect1d(made.pulses, stretch.pulses, True, return_indices=True)
        forecasts = Forecasts._make(part[due] for part in made)
        return Outcomes(forecasts, stretch.levels_db[rows], busy[rows], measured[rows])


def _hold(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Carry the last known value down each column."""
    latest = np.maximum.accumulate(known * np.arange(len(values))[:, None], axis=0)
    return np.take_along_axis(values, latest, axis=0)
