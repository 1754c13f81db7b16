"""A comparison's summary, for the terminal."""

from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from notchcast.rig.simulation.comparison import POLICIES

_ROWS = {
    "collisions": ("Pulses that collide", "{:.1%}"),
    "bandwidth_kept": ("Idle bandwidth kept", "{:.1%}"),
    "sir_db": ("Matched-filter SIR", "{:.1f} dB"),
    "sir_median_db": ("  on the median pulse", "{:.1f} dB"),
    "sinr_db": ("  with noise counted", "{:.1f} dB"),
    "null_depth_db": ("Null depth at the true bearing", "{:.1f} dB"),
}


def print_summary(summary: dict[str, Any]) -> None:
    table = Table("", box=box.SIMPLE_HEAD)
    for name, title in POLICIES.items():
        table.add_column(title, justify="right", style="bold" if name == "predict" else None)
    for key, (label, form) in _ROWS.items():
        values = [summary[name][key] for name in POLICIES]
        if any(value is not None for value in values):
            table.add_row(label, *("-" if v is None else form.format(v) for v in values))
    times = [f"{name} {us:.0f} µs" for name, us in summary["round_trip_us"].items() if us]
    console = Console(highlight=False, soft_wrap=True)
    console.print(table)
    console.print(
        "{pulses} pulses at {achieved_rate_hz:.0f} Hz ({rate_hz:g} asked), "
        "scored after the first {learning_pulses}.\n"
        "Round trip: {times}; {late} late (even pulses allow {deadline_us:.0f} µs).".format(
            **summary, times=", ".join(times) or "none"
        )
    )
