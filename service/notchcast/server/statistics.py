"""What became of every pulse, how long it took, and how good the predictions were."""

from bisect import bisect_left
from collections import Counter, deque
from typing import Any

import numpy as np

from notchcast.config import Config
from notchcast.engine.decision import Decision
from notchcast.engine.timeline import UNKNOWN, Timeline
from notchcast_kernels import quality
from notchcast_kernels.jit import specialised
from notchcast_kernels.state import view

# From the smallest pulse's time to a scheduler's time slices, in steps of about two.
LATENCY_BOUNDS_US = (10, 15, 20, 30, 50, 75, 100, 200, 500, 1000, 2000, 5000, 20000)
_SCORED_MASK = 2**62 - 1  # keeps a pulse number, plus the lead, within int64
_RECENT_PULSES = 200  # enough for a p99, and quick to sort for each heartbeat


class PulseStatistics:
    def __init__(self, config: Config) -> None:
        self._deadline_us = config.metrics.deadline_us
        self._center_hz, self._channel_hz = config.band.center_hz, config.band.channel_hz
        self._scores = quality.new_scores(config.band.channels, config.prediction.lead)
        self._scores_view, masks = view(self._scores), np.zeros(0, np.int8)
        self._score = specialised(
            quality.update, self._scores_view, 0, masks, np.zeros(0), masks.view(np.uint8), 0.0, 0.0
        )
        self._pulses = dict.fromkeys(("decided", "skipped", "refused", "stale", "lost"), 0)
        self._refused: Counter[str] = Counter()
        self._latency_counts = [0] * (len(LATENCY_BOUNDS_US) + 1)
        self._latency_sum_us = 0.0
        self._recent_us: deque[float] = deque(maxlen=_RECENT_PULSES)
        self._restarts = self._missed_deadlines = self._doubtful = 0
        self._unused = 0  # messages since the last decision that the engine did not take
        self._latest: Decision | None = None

    def taken(self, decision: Decision) -> None:
        """The engine took an observation. Its decision is then `published` or `skipped`."""
        pulse = decision.observation.pulse & _SCORED_MASK
        center_hz, channel_hz = self._center_hz, self._channel_hz
        tuning = ((decision.observation.center_hz or center_hz) - center_hz) / channel_hz
        next_tuning = (decision.center_hz - center_hz) / channel_hz
        busy, notched = decision.busy, decision.transmission.notched
        self._score(self._scores_view, pulse, busy, decision.p_busy, notched, tuning, next_tuning)
        if decision.elapsed != 1 or self._doubtful:
            self._count_gap(decision.elapsed)
        self._unused, self._latest = 0, decision

    def skipped(self) -> None:
        self._pulses["skipped"] += 1

    def published(self, latency_us: float) -> None:
        self._pulses["decided"] += 1
        self._latency_counts[bisect_left(LATENCY_BOUNDS_US, latency_us)] += 1
        self._latency_sum_us += latency_us
        self._recent_us.append(latency_us)
        self._missed_deadlines += latency_us > self._deadline_us

    def dropped(self) -> None:
        self._pulses["skipped"] += 1
        self._unused += 1

    def stale(self) -> None:
        self._pulses["stale"] += 1

    def refused(self, reason: str, in_count: bool) -> int:
        """Returns how many there are with this reason. One `in_count` explains a gap in it."""
        self._pulses["refused"] += 1
        self._unused += in_count
        self._refused[reason] += 1
        return self._refused[reason]

    def status(self) -> dict[str, Any]:
        recent_us, latest = sorted(self._recent_us), self._latest
        percentiles = {"p50": 0.5, "p99": 0.99, "max": 1.0} if recent_us else {}
        return {
            "run": latest.run if latest else None,
            "observed_pulse": latest.observed_pulse if latest else None,
            "pulses": dict(self._pulses),
            "refused": dict(self._refused),
            "restarts": self._restarts,
            "missed_deadlines": self._missed_deadlines,
            "latency_us": {
                name: recent_us[round(share * (len(recent_us) - 1))]
                for name, share in percentiles.items()
            },
            "latency_histogram": {
                "bounds_us": LATENCY_BOUNDS_US,
                "counts": list(self._latency_counts),
                "sum_us": self._latency_sum_us,
            },
            "quality": {
                method: dict(zip(quality.MEASURES, totals, strict=True))
                for method, totals in zip(
                    quality.METHODS, self._scores.totals.tolist(), strict=True
                )
            },
        }

    def _count_gap(self, elapsed: int) -> None:
        """A long gap may be one absurd number, so it counts once the next pulse follows on."""
        lost, doubtful = Timeline.split_gap(max(0, elapsed - 1 - self._unused))
        if elapsed == UNKNOWN:
            self._restarts += self._latest is not None
        else:
            lost += self._pulses["lost"] + self._doubtful
            self._pulses["lost"] = min(lost, 2**63 - 1)  # wild numbers must not overflow `status`
        self._doubtful = doubtful
