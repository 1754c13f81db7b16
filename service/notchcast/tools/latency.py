"""Round trips on a fixed schedule.

Each is measured from the time its pulse was due to be sent. Measuring from the real send would hide
every stall that also held up the sender.
"""

import math
import secrets
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from time import perf_counter_ns
from typing import Any

import numpy as np

from notchcast.tools.pacing import wait_until
from notchcast_kernels.arrays import F64
from notchcast_protocol import Client, Observation
from notchcast_protocol.standby import STANDBY

PERCENTILES = {"p50": 50, "p90": 90, "p99": 99, "p99.9": 99.9, "p99.99": 99.99, "max": 100}

_SETTLING_PULSES = 100
_PATIENCE_S = 0.5
_BEHIND_SHARE = 0.05  # of pulses sent an interval late: a host's stalls alone seldom make so many

Send = Callable[[int], object]
Receive = Callable[[float], int | None]  # seconds to wait -> the observed pulse that was answered


@dataclass(frozen=True)
class RoundTrips:
    rate_hz: float
    times_us: F64  # for a skipped pulse, until a later one was answered; inf if none was
    answered: np.ndarray
    sent_late_us: F64 | float = 0.0  # the sender's own part of each time

    @property
    def skipped(self) -> int:
        return int(np.count_nonzero(~self.answered))

    def percentiles_us(self) -> dict[str, float]:
        values = np.percentile(self.times_us, list(PERCENTILES.values()), method="higher")
        return dict(zip(PERCENTILES, values.tolist(), strict=True))

    def late_share(self, deadline_us: float) -> float:
        return float(np.mean((self.times_us > deadline_us) | ~self.answered))

    @property
    def sender_behind_share(self) -> float:
        """Of pulses that were sent only when the next was already due."""
        return float(np.mean(np.greater(self.sent_late_us, 1e6 / self.rate_hz)))

    @property
    def sender_is_bottleneck(self) -> bool:
        """It was mostly behind; or often, and that is most of the slow round trips."""
        own_us = np.percentile(self.sent_late_us, 99, method="higher")
        mostly_own = own_us > self.percentiles_us()["p99"] / 2
        return self.sender_behind_share > (_BEHIND_SHARE if mostly_own else 0.5)

    def from_real_sends(self) -> "RoundTrips":
        return RoundTrips(self.rate_hz, self.times_us - self.sent_late_us, self.answered)

    def intervals(self, percentile: str, overhead_us: float) -> float:
        """Whole pulse intervals that cover this round trip and the radar's own overhead."""
        time_us = self.percentiles_us()[percentile] + overhead_us
        return max(1.0, float(np.ceil(time_us * self.rate_hz / 1e6)))


def drive(send: Send, receive: Receive, rate_hz: float, pulses: int) -> RoundTrips:
    """Send pulses 0, 1, ... on schedule, waiting for no answer. The first few are not kept."""
    total = _SETTLING_PULSES + pulses
    arrived_ns, sent_ns = np.full(total, np.inf), np.empty(total)
    interval_ns, start_ns = 1e9 / rate_hz, perf_counter_ns()
    for pulse in range(total):
        sent_ns[pulse] = perf_counter_ns() - start_ns
        send(pulse)
        wait_ns = (pulse + 1) * interval_ns + (_PATIENCE_S * 1e9 if pulse == total - 1 else 0)
        while (answered := receive((start_ns + wait_ns - perf_counter_ns()) / 1e9)) is not None:
            arrived_ns[answered] = perf_counter_ns() - start_ns
            if answered == total - 1:
                break
    superseded_ns = np.minimum.accumulate(arrived_ns[::-1])[::-1]
    times_us, late_us = ([superseded_ns, sent_ns] - np.arange(total) * interval_ns)[
        :, -pulses:
    ] / 1e3
    return RoundTrips(rate_hz, times_us, np.isfinite(arrived_ns)[-pulses:], late_us)


def measure(
    client: Client, fields: list[dict[str, Any]], rate_hz: float, seconds: float
) -> RoundTrips:
    """Through the Python client, building each observation as a controller would."""
    run = _begin_trial(client)

    def receive(timeout_s: float) -> int | None:
        decision = client.next_decision(timeout_s)
        return None if decision is None else decision.observed_pulse

    return drive(
        lambda pulse: client.send(Observation(pulse, run, **fields[pulse % len(fields)])),
        receive,
        rate_hz,
        math.ceil(rate_hz * seconds),
    )


def supply(
    client: Client,
    fields: list[dict[str, Any]],
    rate_hz: float,
    seconds: float,
    *,
    lead: int,
    deadline_us: float,
    standby_pulses: int,
) -> dict[str, float]:
    """The shares of pulses with a `fresh` decision at the deadline, a `standby` one or `none`."""
    run, pulses, had = _begin_trial(client), math.ceil(rate_hz * seconds), Counter[str]()
    interval_ns, start_ns = 1e9 / rate_hz, perf_counter_ns()
    behind = max(1, math.ceil(1e3 * deadline_us / interval_ns))  # the observation that falls due
    for pulse in range(_SETTLING_PULSES + pulses + behind):
        due_ns = start_ns + (pulse - behind) * interval_ns + 1e3 * deadline_us
        decision = client.decision(pulse - behind + lead, (due_ns - perf_counter_ns()) / 1e9)
        if pulse - behind >= _SETTLING_PULSES:
            had["none" if not decision else STANDBY if STANDBY in decision.flags else "fresh"] += 1
        wait_until(int(start_ns + pulse * interval_ns))
        seen = fields[pulse % len(fields)]
        client.send(Observation(pulse, run, standby_pulses=standby_pulses, **seen))
    return {kind: had[kind] / pulses for kind in ("fresh", STANDBY, "none")}


def _begin_trial(client: Client) -> int:
    run = secrets.randbits(52)
    client.command("trial", run=run)  # so that the service keeps what it had learned
    return run


def highest_rate_hz(holds: Callable[[float], bool]) -> float | None:
    """Come down by halves to a rate that holds, then close in on the limit from below."""
    ceiling_hz = 64_000.0
    while not holds(ceiling_hz / 2):
        ceiling_hz /= 2
        if ceiling_hz < 500:
            return None
    held_hz = ceiling_hz / 2
    for _ in range(3):
        middle_hz = (held_hz + ceiling_hz) / 2
        held_hz, ceiling_hz = (middle_hz, ceiling_hz) if holds(middle_hz) else (held_hz, middle_hz)
    return held_hz
