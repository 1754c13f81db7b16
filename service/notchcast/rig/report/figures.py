"""The report's pictures. No text from a file is drawn in them."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, PercentFormatter

from notchcast.engine.transmit import notch_mask
from notchcast.rig.replay.bearings import BearingScores
from notchcast.rig.replay.spectrum import STRATEGIES, SpectrumScores
from notchcast.rig.report.wording import LABELS, Summary

_COLOURS = {"none": "#8a8a8a", "fixed": "#009e73", "react": "#e69f00", "predict": "#0072b2"}
_CELLS = {  # indexed by 2·busy + notched, and then the unknown
    "idle, used": "#ffffff",
    "idle, notched": "#f6dfa4",
    "collision": "#d11f1f",
    "busy, notched": "#7fb2d9",
    "not sensed": "#d9d9d9",
}
_WIDTH_IN = 11
_LEAST_SPAN_DB = 6.0  # so that noise alone does not fill the colour scale


def waterfall(scores: SpectrumScores, summary: Summary) -> Figure:
    recent, read = scores.recent, summary["recording"]
    figure = Figure((_WIDTH_IN, 5.6), layout="constrained")
    panels = figure.subplots(1, 5, sharex=True, sharey=True)
    pulses, busy = recent["pulses"], recent["busy"]
    band_hz = read["band_hz"] if len(read["ranges_hz"]) == 1 else None
    scale_hz = 1e6 if band_hz else 1
    left, right = np.divide(band_hz or (-0.5, read["channels"] - 0.5), scale_hz)

    def show(axes: Axes, title: str, cells: np.ndarray, **style: Any) -> Any:
        axes.set(title=title, xlabel="MHz" if band_hz else "sub-channel")
        axes.xaxis.set_major_locator(MaxNLocator(3, integer=not band_hz, min_n_ticks=1))
        axes.ticklabel_format(axis="x", useOffset=False)
        extent = (left, right, len(cells) - 0.5, -0.5)
        return axes.imshow(cells, aspect="auto", interpolation="nearest", extent=extent, **style)

    if read["noise_db"] is None or read["noise_db"] < -1000:
        show(panels[0], "recorded", np.where(busy < 0, np.nan, busy), vmin=0, vmax=1)
    else:
        top_db = np.nanmax(recent["levels_db"], initial=read["noise_db"] + _LEAST_SPAN_DB)
        image = show(panels[0], "recorded", recent["levels_db"], vmin=read["noise_db"], vmax=top_db)
        figure.colorbar(image, ax=panels[0], location="bottom", label="dB", pad=0.02)
    image = show(panels[1], "p_busy, predicted", recent["predict"], vmin=0, vmax=1, cmap="Blues")
    figure.colorbar(image, ax=panels[1], location="bottom", label="p_busy", pad=0.02)
    colours = ListedColormap(list(_CELLS.values()))
    for axes, name in zip(panels[2:], ("predict", "react", "fixed"), strict=True):
        cells = np.where(busy < 0, 4, 2 * busy + notch_mask(recent[name], scores.cost))
        show(axes, LABELS[name], cells, vmin=-0.5, vmax=4.5, cmap=colours)
    rows = np.unique(np.linspace(0, len(pulses) - 1, 6).astype(int))
    panels[0].set_yticks(rows, [f"{pulse:,}" for pulse in pulses[rows]])
    panels[0].set_ylabel("pulse")
    keys = [Patch(facecolor=c, edgecolor="#888", label=label) for label, c in _CELLS.items()]
    figure.legend(handles=keys, loc="lower right", ncols=3, frameon=False, borderaxespad=1.2)
    return figure


def comparison(scores: SpectrumScores, summary: Summary) -> Figure:
    figure = Figure((_WIDTH_IN, 3.9), layout="constrained")
    trade, calibration, history = figure.subplots(1, 3)
    calibration.plot([0, 1], [0, 1], color="#ccc", linewidth=1)
    for column, name in enumerate(STRATEGIES, 1):
        score, colour = summary["spectrum"]["strategies"][name], _COLOURS[name]
        curve = [(point["bandwidth_kept"], point["collisions"]) for point in score["by_cost"]]
        trade.plot(*zip(*curve, strict=True), ".-", color=colour)
        trade.plot(score["bandwidth_kept"], score["collisions"], "o", color=colour, markersize=9)
        rows = scores.history.rows
        history.plot(rows[:, 0], rows[:, column], color=colour, label=LABELS[name])
        if name != "none" and score["calibration"]:
            said, seen, counts = np.array([list(b.values()) for b in score["calibration"]]).T
            sizes = 8 + 120 * np.sqrt(counts / counts.sum())
            calibration.scatter(said, seen, sizes, colour, alpha=0.8, linewidths=0, zorder=3)
    trade.set(title="As the cost varies", xlabel="bandwidth kept", ylabel="pulses that collide")
    for axis in (trade.xaxis, trade.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    calibration.set(title="Calibration", xlabel="p_busy", ylabel="share that was busy")
    history.set(title="Loss so far", xlabel="pulse")
    history.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    return _plain(figure)


def bearing_tracks(scores: BearingScores) -> Figure:
    figure = Figure((_WIDTH_IN, 3.9), layout="constrained")
    axes = figure.subplots()
    pulses, (measured, predicted) = (
        scores.history.rows[:, :1],
        np.hsplit(scores.history.rows[:, 1:], 2),
    )
    for degrees, label, size, colour in (
        (measured, "measured", 22, "#c4c4c4"),
        (predicted, "predicted", 4, _COLOURS["predict"]),
    ):
        rows, columns = np.nonzero(np.isfinite(degrees))
        axes.scatter(pulses[rows], degrees[rows, columns], size, colour, linewidths=0, label=label)
    axes.set(xlabel="pulse", ylabel="bearing, degrees")
    figure.legend(loc="outside lower center", ncols=2, frameon=False, markerscale=2)
    return _plain(figure)


def _plain(figure: Figure) -> Figure:
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(color="#eee")
        axes.set_axisbelow(True)
    return figure
