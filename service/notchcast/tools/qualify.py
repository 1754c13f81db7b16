"""Whether a service, on this machine, can keep a radar's deadlines."""

import math
from collections.abc import Callable
from typing import Any

from rich.table import Table

from notchcast.tools.latency import highest_rate_hz, measure
from notchcast.tools.traffic import traffic
from notchcast_protocol import Client

_TRIAL_S = 1.0


def qualify(
    client: Client,
    *,
    rate_hz: float,
    seconds: float,
    deadline_us: float | None,
    overhead_us: float,
    budget: float,
    search: bool,
    progress: Callable[[str], None],
) -> dict[str, Any]:
    """Without `deadline_us`, a decision is due `lead` intervals on, less the overhead."""
    described = client.command("describe")
    lead, fields = described["lead"], traffic(described["channels"])

    def due_us(at_hz: float) -> float:
        return lead * 1e6 / at_hz - overhead_us

    def holds(at_hz: float) -> bool:
        progress(f"trying {at_hz:,.0f} pulses a second")
        # Capped, since a rate that the sender cannot reach would take longer than it should.
        trial = measure(client, fields, at_hz, min(_TRIAL_S, 10_000 / at_hz))
        return trial.late_share(due_us(at_hz)) <= budget

    progress(f"sending {rate_hz:,.0f} pulses a second for {seconds:g} s")
    trips = measure(client, fields, rate_hz, seconds)
    deadline_us = due_us(rate_hz) if deadline_us is None else deadline_us
    lead_needed = trips.intervals("p99.9", overhead_us)
    return {
        "rate_hz": rate_hz,
        "pulses": len(trips.times_us),
        "skipped": trips.skipped,
        "round_trip_us": {
            name: time_us if math.isfinite(time_us) else None
            for name, time_us in trips.percentiles_us().items()
        },
        "deadline_us": deadline_us,
        "late_share": trips.late_share(deadline_us),
        "budget": budget,
        "passed": trips.late_share(deadline_us) <= budget,
        "lead": lead,
        "recommended_lead": int(lead_needed) if math.isfinite(lead_needed) else None,
    } | ({"highest_rate_hz": highest_rate_hz(holds)} if search else {})


def as_table(result: dict[str, Any]) -> Table:
    table = Table(show_header=False, box=None)
    table.add_row("Pulses", "{pulses:,} at {rate_hz:,.0f} Hz, {skipped:,} skipped".format(**result))
    for name, time_us in result["round_trip_us"].items():
        table.add_row(
            f"Round trip {name}", "no answer" if time_us is None else f"{time_us:,.0f} µs"
        )
    late = "{late_share:.3%} missed {deadline_us:,.0f} µs; the budget is {budget:.3%}"
    table.add_row("Passed" if result["passed"] else "FAILED", late.format(**result))
    table.add_row(
        "Recommended lead", f"{result['recommended_lead'] or 'none'} (now {result['lead']})"
    )
    if "highest_rate_hz" in result:
        held = f"{result['highest_rate_hz']:,.0f} Hz" if result["highest_rate_hz"] else "none"
        table.add_row("Highest rate held", f"{held} at lead {result['lead']}, within the budget")
    return table
