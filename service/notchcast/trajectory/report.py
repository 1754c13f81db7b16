"""An evaluation for people and programs: a terminal table, a CSV file and a figure."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pymap3d
from rich.console import Group
from rich.table import Table
from rich.text import Text

from notchcast.trajectory.evaluation import Evaluation

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def describe(summary: dict[str, Any]) -> Group:
    table = Table(box=None, pad_edge=False)
    for title in ("horizon", "ahead", "scored", "RMSE", "constant velocity", "90% bound", "covers"):
        table.add_column(title, justify="right")
    for row in summary["horizons"]:
        lengths = (row[key] for key in ("rmse_m", "constant_velocity_rmse_m", "median_radius_m"))
        scores = [*map(_metres, lengths), f"{row['coverage']:.0%}"] if row["scored"] else ["–"] * 4
        table.add_row(str(row["horizon"]), f"{row['ahead_s']:.6g} s", str(row["scored"]), *scores)
    last = summary["horizons"][-1]
    opening = (
        "{samples} samples, {step_s:.6g} s apart; forecasts from the last {origins}.\n"
        "Among those: {repeats} stale repeats and {glitches} glitches passed over, "
        "{restarts} fresh starts."
    ).format(**summary)
    if not summary["even"]:
        opening += (
            f"\nThe rows are uneven in time. Horizon h is h × {summary['step_s']:.6g} s after its "
            "origin, which is not always row origin + h."
        )
    position = ", ".join(f"{value:.1f}" for value in last["last_position_m"])
    closing = f"{last['ahead_s']:.6g} s after the last sample: x, y, z = {position} m"
    return Group(
        Text(opening), "", table, "", Text(f"{closing} ± {_metres(last['last_radius_m'])}")
    )


def write_predictions(path: Path, evaluation: Evaluation, bounds: bool) -> None:
    forecast, anchor = evaluation.forecast, evaluation.track.anchor
    origins, horizons = np.meshgrid(
        evaluation.origins.rows, evaluation.model.horizons, indexing="ij"
    )
    x, y, z = forecast.position_m.reshape(-1, 3).T
    columns = {"origin": origins.ravel(), "horizon": horizons.ravel(), "x": x, "y": y, "z": z}
    if anchor:
        geodetic = pymap3d.enu2geodetic(x, y, z, *anchor, 0.0)
        columns |= zip(("latitude", "longitude", "altitude_m"), geodetic, strict=True)
    if bounds:
        columns["radius_m"] = forecast.radius_m.ravel()
    table = np.column_stack(list(columns.values()))
    with path.open("w", encoding="utf-8", newline="") as file:
        np.savetxt(file, table, fmt="%.12g", delimiter=",", header=",".join(columns), comments="")


def plot(evaluation: Evaluation, name: str) -> "Figure":
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 7), layout="constrained")
    figure.suptitle(name, parse_math=False)
    panels = (_ground_track, _close_up, _errors, _by_horizon)
    for axes, draw in zip(figure.subplots(2, 2).flat, panels, strict=True):
        draw(axes, evaluation)
        axes.legend(fontsize="small")
    return figure


def _metres(value: float | None) -> str:
    if value is None:
        return "unknown"
    return f"{value:.0f} m" if value >= 100 else f"{value:.3g} m"


def _ground_track(axes: "Axes", evaluation: Evaluation) -> None:
    earlier, later = evaluation.track[: evaluation.trained], evaluation.origins[evaluation.usable]
    axes.plot(*earlier.position_m[:, :2].T / 1e3, color="0.65", linewidth=0.8, label="training")
    axes.plot(*later.position_m[:, :2].T / 1e3, linewidth=0.8, label="forecast from")
    axes.set(title="Ground track", xlabel="x (km)", ylabel="y (km)")
    axes.set_aspect("equal", adjustable="datalim")


def _close_up(axes: "Axes", evaluation: Evaluation) -> None:
    """Around the worst forecast: the hardest manoeuvre, not the most flattering."""
    from matplotlib.patches import Circle

    forecast, positions = evaluation.forecast, evaluation.origins.position_m
    longest = evaluation.model.horizons[-1]
    worst = int(np.nan_to_num(evaluation.errors_m[:, -1]).argmax())
    shown = range(max(worst - 4 * longest, 0), min(worst + 3 * longest, len(positions)))
    axes.plot(*positions[shown, :2].T, ".-", linewidth=0.6, markersize=3, label="samples")
    for count, n in enumerate(shown[(worst - shown.start) % longest :: longest]):
        path = np.vstack([positions[n], forecast.position_m[n]])[:, :2]
        axes.plot(*path.T, color="C1", linewidth=1.2, label=None if count else "forecasts, bounds")
        if np.isfinite(radius_m := forecast.radius_m[n, -1]):
            axes.add_patch(Circle(path[-1], radius_m, color="C1", fill=False, lw=0.4))
    axes.set(title="Around the worst forecast", xlabel="x (m)", ylabel="y (m)")
    axes.set_aspect("equal", adjustable="datalim")
    axes.locator_params(nbins=5)


def _errors(axes: "Axes", evaluation: Evaluation) -> None:
    time_s = evaluation.origins.time_s - evaluation.track.time_s[0]
    axes.plot(time_s, evaluation.errors_m[:, -1], ".", markersize=2, label="error")
    axes.plot(time_s, evaluation.forecast.radius_m[:, -1], linewidth=0.6, label="90% bound")
    title = f"{evaluation.model.horizons[-1]} steps ahead"
    axes.set(title=title, xlabel="time of the origin (s)", ylabel="m", yscale="log")


def _by_horizon(axes: "Axes", evaluation: Evaluation) -> None:
    rows = evaluation.summary()["horizons"]
    for key, label in (("rmse_m", "this model"), ("constant_velocity_rmse_m", "constant velocity")):
        values = np.array([row[key] for row in rows], float)
        axes.plot([row["ahead_s"] for row in rows], values, "o-", label=label)
    axes.set(title="3-D RMSE", xlabel="ahead (s)", ylabel="m", ylim=0)
