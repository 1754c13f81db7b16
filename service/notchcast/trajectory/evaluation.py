"""Train on the start of a track, forecast from every later sample, and score the forecasts."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from notchcast.errors import InputError
from notchcast.trajectory.model import Forecast, TrackModel, checked_horizons
from notchcast.trajectory.track import Track
from notchcast_kernels.arrays import F64
from notchcast_kernels.positions.platform import GLITCH, REPEAT, RESTART, STOP, USED

_ROUNDING_STEPS = 0.1  # recorders round their times


def parse_horizons(text: str) -> tuple[int, ...]:
    try:
        horizons = [int(word) for word in text.replace(",", " ").split()]
    except ValueError:
        raise InputError(f"horizons {text!r}: write whole numbers, such as 1,2,4,6") from None
    return checked_horizons(horizons)


def split(track: Track, fraction: float) -> int:
    """How many samples train. It counts the file's rows, so later bad rows cannot move it."""
    if not 0 <= fraction <= 1:
        raise InputError(f"the share to train on is {fraction:g}; it must be from 0 to 1")
    opening = track.rows[:16]
    newest_first = 2 * (np.diff(opening) < 0).sum() > len(opening)
    rows = track.file_rows - 1 - track.rows if newest_first else track.rows
    return int((rows < int(fraction * track.file_rows + 1e-9)).sum())


def straight_on(track: Track, ahead_s: F64) -> F64:
    """Along the line through each sample and the one before."""
    velocity = np.zeros_like(track.position_m)
    velocity[1:] = np.diff(track.position_m, axis=0) / np.diff(track.time_s)[:, None]
    return track.position_m[:, None] + ahead_s[:, None] * velocity[:, None]


def rmse_m(forecast_m: F64, truth_m: F64) -> F64:
    """The 3-D RMS error at each horizon, over the truths that are known. NaN if none is."""
    squares = ((forecast_m - truth_m) ** 2).sum(axis=-1)
    known = np.isfinite(squares).sum(axis=0)
    return np.sqrt(np.nansum(squares, axis=0) / np.where(known, known, np.nan))


def _finite(value: Any) -> float | None:
    return float(value) if np.isfinite(value) else None


@dataclass(frozen=True)
class Evaluation:
    track: Track
    trained: int  # the first origin is the last of these samples
    model: TrackModel

    @cached_property
    def origins(self) -> Track:
        return self.track[max(self.trained - 1, 0) :]

    @cached_property
    def forecast(self) -> Forecast:
        return self.model.forecast(self.track, max(self.trained - 1, 0))

    @cached_property
    def usable(self) -> np.ndarray:
        """Origins whose own sample is neither a glitch nor a stale repeat. Only these score."""
        return np.isin(self.forecast.statuses, (USED, RESTART))

    @cached_property
    def truth_m(self) -> F64:
        truth = np.full(self.forecast.position_m.shape, np.nan)
        usable, step_s = self.origins[self.usable], self.model.step_s
        if len(usable) > 1:
            due = usable.time_s[:, None] + np.array(self.model.horizons) * step_s
            truth[self.usable] = usable.at(due, step_s)
        return truth

    @cached_property
    def errors_m(self) -> F64:
        return np.linalg.norm(self.forecast.position_m - self.truth_m, axis=-1)

    @cached_property
    def even(self) -> bool:
        """Whether horizon h is the time of row `origin + h`."""
        steps = np.diff(self.origins.time_s) / self.model.step_s
        return bool((np.abs(steps - np.diff(self.origins.rows)) < _ROUNDING_STEPS).all())

    def summary(self) -> dict[str, Any]:
        statuses, model = self.forecast.statuses, self.model
        return {
            "samples": len(self.track),
            "trained_samples": self.trained,
            "origins": len(statuses),
            "step_s": model.step_s,
            "even": self.even,
            "repeats": int(np.isin(statuses, (REPEAT, STOP)).sum()),
            "glitches": int((statuses == GLITCH).sum()),
            "restarts": int((statuses[1:] == RESTART).sum()),
            "anchor_deg": self.track.anchor,
            "notes": list(self.track.notes),
            "horizons": [self._horizon(k) for k in range(len(model.horizons))],
        }

    @cached_property
    def _straight_rmse_m(self) -> F64:
        """Of a line through the last two usable samples."""
        keep = np.append(np.ones(len(self.track) - len(self.origins), bool), self.usable)
        kept, scored = self.track[keep], int(self.usable.sum())
        lines = straight_on(kept, np.array(self.model.horizons) * self.model.step_s)
        return rmse_m(lines[len(kept) - scored :], self.truth_m[self.usable])

    def _horizon(self, k: int) -> dict[str, Any]:
        known, horizon = np.isfinite(self.errors_m[:, k]), self.model.horizons[k]
        errors, radii = self.errors_m[known, k], self.forecast.radius_m[known, k]
        scores: dict[str, float | None] = dict.fromkeys(
            ("rmse_m", "constant_velocity_rmse_m", "median_radius_m", "coverage")
        )
        if known.any():
            values = (
                np.sqrt(np.mean(errors**2)),
                self._straight_rmse_m[k],
                np.median(radii),
                np.mean(errors <= radii),
            )
            scores = dict(zip(scores, map(_finite, values), strict=True))
        return {
            "horizon": horizon,
            "ahead_s": horizon * self.model.step_s,
            "scored": int(known.sum()),
            **scores,
            "last_position_m": self.forecast.position_m[-1, k].tolist(),
            "last_radius_m": _finite(self.forecast.radius_m[-1, k]),
        }
