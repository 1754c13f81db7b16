"""A comparison's summary, for the terminal."""

from typing import Any

from rich import box
from rich.console import Console
from rich.table import Column, Table

from notchcast.rig.simulation.comparison import POLICIES, RADARS

_ROWS = {
    "spill_db": ("Energy on the other user", "{:.1f} dB"),
    "found": ("Targets found, of {targets}", "{}"),
    "ghosts": ("Ghosts", "{}"),
    "target_sinr_db": ("Targets' SINR", "{:.1f} dB"),
    "collisions": ("Pulses that collide", "{:.1%}"),
    "bandwidth_kept": ("Idle bandwidth kept", "{:.1%}"),
    "notch_depth_db": ("Notch depth as radiated", "{:.1f} dB"),
    "sir_db": ("Matched-filter SIR", "{:.1f} dB"),
    "sir_median_db": ("  on the median pulse", "{:.1f} dB"),
    "sinr_db": ("  with noise counted", "{:.1f} dB"),
    "null_depth_db": ("Null depth on the emitter", "{:.1f} dB"),
}
_SHARED = "spill_db", "collisions", "bandwidth_kept", "null_depth_db"  # by radars that send alike


def print_summary(summary: dict[str, Any]) -> None:
    table = Table(Column("", no_wrap=True), box=box.SIMPLE_HEAD)
    figures = {name: summary[name] | summary["detection"].get(name, {}) for name in POLICIES}
    if excise := summary["detection"].get("excise"):
        figures["excise"] = {key: summary["no_notch"][key] for key in _SHARED} | excise
    radars = {name: title for name, title in RADARS.items() if name in figures}
    for name, title in radars.items():
        style = "bold" if name == "predict" else None
        table.add_column(title.replace(" ", "\n", 1), no_wrap=True, justify="right", style=style)
    for key, (label, form) in _ROWS.items():
        values = [figures[name].get(key) for name in radars]
        if any(value is not None for value in values):
            cells = ("-" if value is None else form.format(value) for value in values)
            table.add_row(label.format(**summary), *cells)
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
