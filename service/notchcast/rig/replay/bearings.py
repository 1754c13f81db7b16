"""Scores predicted bearings beside the last ones sensed, against the next ones measured."""

from typing import Any

import numpy as np

from notchcast.recordings.bearings import wrap
from notchcast.rig.replay.outcomes import MOST_BEARINGS, Outcomes
from notchcast.rig.replay.running import FEWEST_PULSES, PairedLosses, ThinnedSeries
from notchcast_kernels.arrays import F64

_EDGES_DEG = np.r_[0, np.geomspace(1e-6, 181, 40_000)]  # 0.05% apart


class BearingScores:
    def __init__(self) -> None:
        self._counts = {name: np.zeros(len(_EDGES_DEG), int) for name in ("react", "predict")}
        self._sums_deg = dict.fromkeys(self._counts, 0.0)
        self._paired = PairedLosses()
        self._measured = 0
        self.history = ThinnedSeries(1 + 2 * MOST_BEARINGS)  # the pulse, measured, predicted

    def add(self, outcomes: Outcomes) -> None:
        forecasts, measured = outcomes.forecasts, outcomes.doa_deg
        self.history.add(np.column_stack((forecasts.pulses, measured, wrap(forecasts.doa_deg))))
        errors = {
            "react": _distance_to_nearest(measured, forecasts.sensed_deg),
            "predict": _distance_to_nearest(measured, forecasts.doa_deg),
        }
        both = np.isfinite(errors["react"] + errors["predict"])
        self._measured += len(both)
        self._paired.add(errors["predict"][both], errors["react"][both])
        for name, error in errors.items():
            bins = np.searchsorted(_EDGES_DEG, error[both], side="right") - 1
            self._counts[name] += np.bincount(bins, minlength=len(_EDGES_DEG))
            self._sums_deg[name] += float(error[both].sum())

    def summary(self) -> dict[str, Any]:
        scored = int(self._counts["predict"].sum())
        strategies = {}
        for name, counts in self._counts.items():
            median, p90 = _EDGES_DEG[np.searchsorted(counts.cumsum(), [0.5 * scored, 0.9 * scored])]
            figures = {"mean_deg": self._sums_deg[name] / (scored or 1)}
            figures |= {"median_deg": float(median), "p90_deg": float(p90)}
            strategies[name] = figures if scored else dict.fromkeys(figures, np.nan)
        helps, verdict = self._verdict(scored)
        return {
            "prediction_helps": helps,
            "verdict": verdict,
            "scored": scored,
            "untracked": self._measured - scored,
            "strategies": strategies,
        }

    def _verdict(self, scored: int) -> tuple[bool | None, str]:
        if scored < FEWEST_PULSES:
            count = f"{scored} scored, and it takes {FEWEST_PULSES}"
            return None, f"Too few bearings to judge: {count}."
        if self._paired.significant:
            gain = f"{self._paired.gain:.0%}"
            return True, f"Predicting bearings helps: the error is {gain} below sense-and-react's."
        cause = "the last one sensed is about as good"
        return False, f"Predicting bearings does not help here: {cause}."


def _distance_to_nearest(measured: F64, expected: F64) -> F64:
    """For each bearing measured, in degrees; NaN if none was expected."""
    rows, columns = np.nonzero(~np.isnan(measured))
    expected = expected[:, : max(1, np.isfinite(expected).sum(axis=1).max(initial=0))]
    return np.fmin.reduce(np.abs(wrap(expected[rows] - measured[rows, columns, None])), axis=1)
