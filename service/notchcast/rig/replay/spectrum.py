"""Scores prediction beside what a radar could do without it. All follow one decision rule."""

from typing import Any

import numpy as np

from notchcast.config import Config
from notchcast.engine.transmit import notch_mask
from notchcast.rig.replay.outcomes import Outcomes
from notchcast.rig.replay.running import ThinnedSeries
from notchcast.rig.replay.verdict import RIVALS, Verdict, pulse_losses
from notchcast.rig.scoring import Score, Scorer
from notchcast_kernels.arrays import F64
from notchcast_protocol import NOT_SENSED

STRATEGIES = (*RIVALS, "predict")
_COSTS = tuple(2.0**power for power in range(-3, 8))
_CALIBRATION_BINS = 10
_RECENT_PULSES = 200


class SpectrumScores:
    def __init__(self, config: Config) -> None:
        channels, cost = config.band.channels, config.notch.collision_cost
        self.cost = cost
        self._scorers = {
            name: {each: Scorer() for each in sorted({cost, *_COSTS} if varies else {cost})}
            for name, varies in zip(STRATEGIES, (False, True, False, True), strict=True)
        }
        self._sent, self._sent_loss = Scorer(), 0.0
        self._verdict = Verdict(config)
        self._calibration = {name: np.zeros((3, _CALIBRATION_BINS)) for name in STRATEGIES}
        self._busy, self._sensed = np.zeros(channels), np.zeros(channels)
        self._losses = np.zeros(len(STRATEGIES))
        self.history = ThinnedSeries(1 + len(STRATEGIES))  # the pulse, and each loss so far
        self.recent: dict[str, np.ndarray] = {}  # the last pulses, whole

    def add(self, outcomes: Outcomes) -> None:
        forecasts, levels_db, busy, _ = outcomes
        if not len(busy):
            return
        on, known = busy == 1, busy != NOT_SENSED
        self._busy += on.sum(axis=0)
        self._sensed += known.sum(axis=0)
        beliefs = {
            "none": np.zeros(busy.shape),
            # Placed with hindsight, from all that is read so far: no fixed notch could know more.
            "fixed": np.broadcast_to(self._busy / self._sensed.clip(min=1), busy.shape),
            "react": (forecasts.sensed_busy == 1).astype(float),
            "predict": forecasts.p_busy,
        }
        masks = {name: notch_mask(p_busy, self.cost) for name, p_busy in beliefs.items()}
        for name, p_busy in beliefs.items():
            for cost, scorer in self._scorers[name].items():
                scorer.add(p_busy, notch_mask(p_busy, cost), busy)
            self._calibrate(name, p_busy[known], on[known])
        self._sent.add(forecasts.p_busy, forecasts.notched, busy)
        self._sent_loss += float(pulse_losses(forecasts.notched, busy, self.cost).sum())
        self._verdict.add(masks, forecasts.notched, busy)
        losses = [pulse_losses(mask, busy, self.cost) for mask in masks.values()]
        totals = self._losses + np.cumsum(np.column_stack(losses), axis=0)
        self._losses = totals[-1]
        self.history.add(np.column_stack((forecasts.pulses, totals)))
        self._keep_recent(pulses=forecasts.pulses, levels_db=levels_db, busy=busy, **beliefs)

    def summary(self) -> dict[str, Any]:
        strategies: dict[str, Any] = {}
        for (name, scorers), loss in zip(self._scorers.items(), self._losses, strict=True):
            score = scorers[self.cost].score()
            counts, predicted, observed = self._calibration[name][:, self._calibration[name][0] > 0]
            strategies[name] = _figures(score, loss) | {
                "by_cost": [
                    {"cost": cost, "collisions": at.collisions, "bandwidth_kept": at.bandwidth_kept}
                    for cost, at in ((cost, scorer.score()) for cost, scorer in scorers.items())
                ],
                "calibration": [
                    {"p_busy": float(p / n), "busy": float(hits / n), "count": int(n)}
                    for n, p, hits in zip(counts, predicted, observed, strict=True)
                ],
            }
        return self._verdict.summary(strategies["predict"]["pulses"]) | {
            "strategies": strategies,
            "transmitted": _figures(self._sent.score(), self._sent_loss),
        }

    def _calibrate(self, name: str, p_busy: F64, on: np.ndarray) -> None:
        bins = (p_busy * _CALIBRATION_BINS).astype(int).clip(max=_CALIBRATION_BINS - 1)
        for total, weights in zip(self._calibration[name], (None, p_busy, on), strict=True):
            total += np.bincount(bins, weights, _CALIBRATION_BINS)

    def _keep_recent(self, **arrays: np.ndarray) -> None:
        for name, array in arrays.items():
            joined = np.concatenate((self.recent.get(name, array[:0]), array[-_RECENT_PULSES:]))
            self.recent[name] = joined[-_RECENT_PULSES:]


def _figures(score: Score, loss: float) -> dict[str, Any]:
    return score._asdict() | {"loss_per_pulse": float(loss / (score.pulses or np.nan))}
