"""Sends observations to a running service on the recording's schedule."""

from time import perf_counter_ns
from typing import Any

import numpy as np
from hdrh.histogram import HdrHistogram

from notchcast.config import Config
from notchcast.errors import InputError
from notchcast.rig.band_use import BandUse
from notchcast.tools.pacing import wait_until
from notchcast.tools.patience import WorkerWaiter
from notchcast_protocol import Client, Decision, Observation

# A sweep every ten seconds need not be waited for, and IQ frames come faster than any radar's.
DEFAULT_RATES_HZ = (100.0, 2000.0)
_PATIENCE_S = 5.0
_LONGEST_GAP_PULSES = 1000


class PacedService:
    """Waits for every decision and search, so scores do not depend on the machine."""

    def __init__(
        self, client: Client, config: Config, rate_hz: float | None, interval_s: float | None
    ) -> None:
        slowest, fastest = DEFAULT_RATES_HZ
        rate_hz = rate_hz or min(max(1 / (interval_s or 1e-3), slowest), fastest)
        self._rate_hz, self._interval_ns = rate_hz, round(1e9 / rate_hz)
        self._was_fresh = not any(client.command("status")["pulses"].values())
        self._client, self._lead = client, config.prediction.lead
        self._band_use, self._worker = BandUse(config), WorkerWaiter(client)
        self._round_trips_us = HdrHistogram(1, int(2e6 * _PATIENCE_S), 3)
        self._pulse: int | None = None
        self._due_ns = self._late = self._delay_ns = 0

    def __call__(self, observation: Observation) -> tuple[Decision, np.ndarray]:
        if self._pulse is None:
            self._due_ns = perf_counter_ns()
        else:
            elapsed = min(observation.pulse - self._pulse, _LONGEST_GAP_PULSES)
            # Reading the file takes time too. That delays the schedule; the service is not blamed.
            self._due_ns += elapsed * self._interval_ns
            delay_ns = max(0, perf_counter_ns() - self._due_ns)
            self._due_ns, self._delay_ns = self._due_ns + delay_ns, self._delay_ns + delay_ns
        self._pulse = observation.pulse
        wait_until(self._due_ns)
        sent_ns = perf_counter_ns()
        self._client.send(observation)
        decision = self._client.decision(observation.pulse + self._lead, _PATIENCE_S)
        round_trip_ns = perf_counter_ns() - sent_ns
        if decision is None:
            causes = [refusal["detail"] for refusal in self._client.refusals()] or ["no answer"]
            raise InputError(f"the service did not decide pulse {observation.pulse}: {causes[-1]}")
        self._round_trips_us.record_value(round_trip_ns // 1000)
        self._late += round_trip_ns > self._lead * self._interval_ns
        paused_ns = perf_counter_ns()
        self._worker.decided()
        self._due_ns += perf_counter_ns() - paused_ns  # time stood still
        return decision, ~self._band_use(decision.matrix)

    def summary(self) -> dict[str, Any]:
        percentile = self._round_trips_us.get_value_at_percentile
        return {
            "rate_hz": self._rate_hz,
            "decisions": self._round_trips_us.get_total_count(),
            "late": self._late,
            "behind_schedule_s": self._delay_ns / 1e9,
            "was_fresh": self._was_fresh,
            "round_trip_us": {"p50": percentile(50), "p99": percentile(99), "max": percentile(100)},
        }
