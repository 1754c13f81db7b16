"""Whether a service, on this machine, can keep a radar's deadlines."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from rich.table import Table

from notchcast.tools.latency import RoundTrips, highest_rate_hz, measure, supply
from notchcast.tools.traffic import traffic
from notchcast_protocol import Client
from notchcast_protocol.limits import MAX_LEAD, MAX_STANDBY_PULSES

TRANSPORTS = {"zeromq": "ZeroMQ", "shared_memory": "Shared memory"}
_TRIAL_S = 1.0
_OVERLOAD_SHARE = 0.25  # of pulses skipped: stalls alone seldom skip so many, and no lead cures it
_STALL_MARGIN = 2  # a longer run will meet a longer stall than any seen here

Result = dict[str, Any]


@dataclass(frozen=True)
class Demands:
    rate_hz: float
    seconds: float
    deadline_us: float | None  # None for `lead` intervals, less the overhead
    overhead_us: float
    budget: float
    standby_pulses: int | None  # None for as many as the round trips call for
    search: bool


def qualify(client: Client, demands: Demands, progress: Callable[[str], None]) -> Result:
    """For this client's transport."""
    described, rate_hz, budget = client.command("describe"), demands.rate_hz, demands.budget
    lead, fields = described["lead"], traffic(described["channels"])

    def due_us(at_hz: float) -> float:
        return lead * 1e6 / at_hz - demands.overhead_us

    def holds(at_hz: float) -> bool:
        progress(f"trying {at_hz:,.0f} pulses a second")
        # Capped, since a rate that the sender cannot reach would take longer than it should.
        trial = measure(client, fields, at_hz, min(_TRIAL_S, 10_000 / at_hz))
        return trial.late_share(due_us(at_hz)) <= budget

    progress(f"sending {rate_hz:,.0f} pulses a second for {demands.seconds:g} s")
    trips = measure(client, fields, rate_hz, demands.seconds)
    deadline_us = due_us(rate_hz) if demands.deadline_us is None else demands.deadline_us
    result = {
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
        "standby": None,
    } | recommend(trips, demands.overhead_us)
    reach = demands.standby_pulses
    if reach is None:
        reach = _reach(trips, lead, demands.overhead_us)
    if reach:
        progress(f"again, with standby_pulses = {reach}")
        timing = {"lead": lead, "deadline_us": deadline_us, "standby_pulses": reach}
        shares = supply(client, fields, rate_hz, demands.seconds, **timing)
        result["standby"] = {"standby_pulses": reach, "shares": shares}
    return result | ({"highest_rate_hz": highest_rate_hz(holds)} if demands.search else {})


def recommend(trips: RoundTrips, overhead_us: float) -> Result:
    """Only what can be set. A sender that cannot keep up must not be blamed on the service."""
    limits = {
        "sender_is_bottleneck": trips.sender_is_bottleneck,
        "sender_behind_share": trips.sender_behind_share,
        "overloaded": trips.skipped > _OVERLOAD_SHARE * len(trips.answered),
    }
    if limits["overloaded"]:
        return limits | {"recommended_lead": None, "recommended_with_standby": None}
    if trips.sender_is_bottleneck:
        trips = trips.from_real_sends()
    alone, backed = (trips.intervals(percentile, overhead_us) for percentile in ("p99.9", "p90"))
    with_standby = None
    if backed <= MAX_LEAD:
        reach = _reach(trips, int(backed), overhead_us)
        covered = trips.intervals("max", overhead_us) <= backed + reach
        with_standby = {"lead": int(backed), "standby_pulses": reach, "covers_all": covered}
    return limits | {
        "recommended_lead": int(alone) if alone <= MAX_LEAD else None,
        "recommended_with_standby": with_standby,
    }


def _reach(trips: RoundTrips, lead: int, overhead_us: float) -> int:
    wanted = _STALL_MARGIN * trips.intervals("max", overhead_us) - lead
    return int(min(max(wanted, 1), MAX_STANDBY_PULSES))


def summary(transports: dict[str, Result], in_use: str) -> Result:
    """The verdict is that of the transport in use."""
    advice = list(_advice(transports, in_use))
    return transports[in_use] | {"transport": in_use, "transports": transports, "advice": advice}


def _advice(transports: dict[str, Result], in_use: str) -> Iterator[str]:
    result = transports[in_use]
    alone, backed = result["recommended_lead"], result["recommended_with_standby"]
    if result["sender_is_bottleneck"]:
        yield (
            f"This command's own sender is the bottleneck: it sent "
            f"{result['sender_behind_share']:.0%} of the pulses over an interval late. The leads "
            "are from the real sends, and only a guide. Read less (--topics factors), free a "
            "core, or measure with your own controller."
        )
    if result["overloaded"]:
        yield f"Over {_OVERLOAD_SHARE:.0%} of the pulses were skipped, which no lead can cure."
    elif alone:
        yield f"For 99.9% of decisions to be fresh, set prediction.lead = {alone}."
    else:
        yield f"No lead, up to the limit of {MAX_LEAD}, keeps 99.9% of decisions fresh."
    if backed:
        stalls = "every stall seen" if backed["covers_all"] else "all but the longest stalls"
        yield (
            "With prediction.lead = {lead} and standby_pulses = {standby_pulses}, 90% are fresh, "
            "and standby decisions reach past {stalls}.".format(**backed, stalls=stalls)
        )
    if not (backed and backed["covers_all"]):
        yield "To leave no pulse without a decision, lower the rate or tune the machine."
    if (shared := transports.get("shared_memory")) is None:
        yield "Shared memory was not measured: set sockets.shared_memory, or use --start."
    elif in_use == "zeromq" and _median_us(shared) < _median_us(result):
        yield "Shared memory is faster: for a local controller, set sockets.shared_memory."


def _median_us(result: Result) -> float:
    return result["round_trip_us"]["p50"] or math.inf


def as_table(result: Result) -> Table:
    columns = {TRANSPORTS[name]: dict(_cells(each)) for name, each in result["transports"].items()}
    title = "{pulses:,} pulses at {rate_hz:,.0f} Hz and lead {lead}".format(**result)
    caption = "\n".join(["", *result["advice"]])
    table = Table("", *columns, title=title, box=None, min_width=78, caption=caption)
    table.caption_justify, table.caption_style, table.title_justify = "left", "none", "left"
    for row in next(iter(columns.values())):
        table.add_row(row, *(cells[row] for cells in columns.values()))
    return table


def _cells(result: Result) -> Iterator[tuple[str, str]]:
    for name, time_us in result["round_trip_us"].items():
        yield f"Round trip {name}", "no answer" if time_us is None else f"{time_us:,.0f} µs"
    yield "Skipped", f"{result['skipped']:,}"
    behind = f"{result['sender_behind_share']:.1%}"
    yield "Sent an interval late", behind + ", the bottleneck" * result["sender_is_bottleneck"]
    yield f"Missed {result['deadline_us']:,.0f} µs", f"{result['late_share']:.3%}"
    yield f"Budget of {result['budget']:.3%}", "passed" if result["passed"] else "FAILED"
    if standby := result["standby"]:
        yield "With standby_pulses", str(standby["standby_pulses"])
        for kind, share in standby["shares"].items():
            yield f"  {kind}", f"{share:.3%}"
    yield "Recommended lead", str(result["recommended_lead"] or "none")
    backed = result["recommended_with_standby"]
    yield (
        "  with standby",
        "{lead}, and {standby_pulses} pulses".format(**backed) if backed else "none",
    )
    if "highest_rate_hz" in result:
        held_hz = result["highest_rate_hz"]
        yield "Highest rate held", f"{held_hz:,.0f} Hz" if held_hz else "none"
