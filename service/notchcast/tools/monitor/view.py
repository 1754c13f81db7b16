"""Draws a frame. Every cell has a shape as well as a colour."""

import numpy as np
from rich.console import Group, RenderableType
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from notchcast.tools.monitor.sampler import Fields, Frame

_SIDE_WIDTH = 34
_LABEL_WIDTH = 9
_BARS = " ▁▂▃▄▅▆▇█"
# In rising order of importance: where sub-channels share a column, the highest shows.
_CELLS = (
    ("clear", " ", ""),
    ("unsensed", "?", "dim"),
    ("notched", "░", "blue"),
    ("busy", "▒", "yellow"),  # on a pulse whose decision was not seen
    ("avoided", "▓", "green"),
    ("hit", "█", "red"),
)
_CLEAR, _UNSENSED, _NOTCHED, _BUSY, _AVOIDED, _HIT = range(len(_CELLS))


def waterfall_rows(height: int) -> int:
    return int(np.clip(height - 6, 1, 128))


def render(frame: Frame, width: int, height: int) -> RenderableType:
    rows, latest = waterfall_rows(height), frame.states[-1] if frame.states else None
    spectrum = Panel(
        _spectrum(frame.states, max(width - _SIDE_WIDTH - _LABEL_WIDTH - 4, 8), rows),
        title="sub-channels, low to high",
        subtitle=Text(" ").join(Text(f"{mark} {name}", style) for name, mark, style in _CELLS[2:]),
        height=rows + 5,
    )
    side = Group(
        Panel(_service(frame.status), title="service"),
        Panel(_bearings(latest), title="predicted bearings"),
    )
    columns = Table.grid(expand=True)
    columns.add_column(ratio=1)
    columns.add_column(width=_SIDE_WIDTH)
    columns.add_row(spectrum, side)
    return Group(_headline(frame, latest), columns)


def _headline(frame: Frame, latest: Fields | None) -> Text:
    if frame.status is None:
        return Text("The service is silent. Waiting for it to return.", "bold red")
    if latest is None:
        return Text("The service is ready. Waiting for observations.", "bold")
    line = Text(f"pulse {latest['pulse']}", "bold", no_wrap=True, overflow="ellipsis")
    if frame.pulses_per_s is not None:
        line.append(f"  {frame.pulses_per_s:,.0f} pulses/s")
    line.append(f"  {latest['center_hz'] / 1e6:,.3f} MHz  {latest['shape'][1]} samples")
    if not latest["valid"]:
        line.append("  NOT VALID", "red")
    return line.append("  " + " ".join(latest["flags"]), "yellow")


def _spectrum(states: list[Fields], width: int, rows: int) -> Text:
    if not states:
        return Text()
    latest, notches = states[-1], {state["pulse"]: state["notched"] for state in states}
    heights = np.rint(np.array(latest["p_busy"]) * (len(_BARS) - 1)).astype(int)
    lines = [
        _label("p_busy").append("".join(_BARS[each] for each in _fit(heights, width)), "cyan"),
        _label("notch") + _strip(_NOTCHED * np.array(latest["notched"]), width),
        Text(),
    ]
    for state in states[: -rows - 1 : -1]:
        pulse = state["observed_pulse"]
        lines.append(_label(str(pulse)) + _strip(_cells(state["busy"], notches.get(pulse)), width))
    return Text("\n", no_wrap=True, overflow="crop").join(lines)


def _cells(sensed: list[int | None], notch: list[int] | None) -> np.ndarray:
    readings = np.array(sensed, float)
    busy, notched = readings == 1, np.array(notch or [0], bool)
    return np.select(
        [busy & notched, busy, notched, np.isnan(readings)],
        [_AVOIDED, _BUSY if notch is None else _HIT, _NOTCHED, _UNSENSED],
        _CLEAR,
    )


def _fit(values: np.ndarray, width: int) -> np.ndarray:
    """Widen each value to whole columns, or keep the highest of those that share one."""
    if values.size <= width:
        return np.repeat(values, width // values.size)
    return np.maximum.reduceat(values, np.arange(width) * values.size // width)


def _strip(cells: np.ndarray, width: int) -> Text:
    return Text.assemble(*(_CELLS[cell][1:] for cell in _fit(cells, width)))


def _label(name: str) -> Text:
    return Text.assemble((f"{name[1 - _LABEL_WIDTH :]:>{_LABEL_WIDTH - 1}} ", "dim"))


def _service(status: Fields | None) -> RenderableType:
    if status is None:
        return Text("no heartbeat")
    table = Table.grid(expand=True)
    table.add_column()
    table.add_column(justify="right")
    for name, latency_us in status["latency_us"].items():
        table.add_row(Text(f"latency {name}"), f"{latency_us:,.0f} µs")
    for name, count in (status["pulses"] | {"past deadline": status["missed_deadlines"]}).items():
        table.add_row(Text(name), Text(f"{count:,}", "red" if count and name != "decided" else ""))
    for label, method in (("collisions", "predict"), ("  if only reacting", "react")):
        table.add_row(label, f"{status['quality'][method]['collisions']:,.0f}")
    return table


def _bearings(state: Fields | None) -> Text:
    if not state or not state["doa_deg"]:
        return Text("none", "dim")
    keys = "track_ids", "doa_deg", "doa_elevation_deg", "doa_sigma_deg", "nulled"
    raised, lines = any(state["doa_elevation_deg"]), []
    for number, bearing, up, sigma, nulled in zip(*(state[key] for key in keys), strict=True):
        where = (
            f"{bearing:+6.1f}°{up:+5.1f}° ±{sigma:<4.2f}"
            if raised
            else f"{bearing:+7.1f}° ± {sigma:<5.2f}"
        )
        lines.append(Text(f"{number:>3} {where} {'nulled' if nulled else 'open'}"))
    return Text("\n", no_wrap=True).join(lines)
