"""A comparison in one picture: the spectrum three ways, the null, and the round trips."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, NullFormatter

from notchcast.rig.simulation.comparison import POLICIES, Comparison
from notchcast.rig.simulation.matrix_scorer import decibels

_SHOWN_PULSES = 32
_SHOWN_DEG = 3.0  # each side of the emitter
_CELLS = {  # in the order of used + 2·busy
    "Notch on an idle sub-channel": "white",
    "Radar transmits": "#c9dcee",
    "Interferer, inside the notch": "#00795c",
    "Collision": "#f0592b",
}
_LINES = {"no_notch": "#8a8a8a", "react": "#f0592b", "predict": "#00795c"}


def save_picture(comparison: Comparison, path: Path) -> None:
    figure = Figure(figsize=(11, 6.6), layout="constrained")
    figure.suptitle("notchcast notches where the interference will be", size=16, weight="bold")
    rows = figure.add_gridspec(2, height_ratios=[1.4, 1])
    top, bottom = figure.add_subfigure(rows[0]), figure.add_subfigure(rows[1])
    waterfalls = top.subplots(1, len(POLICIES), sharey=True)
    for axes, name in zip(waterfalls, POLICIES, strict=True):
        _draw_waterfall(axes, comparison, name)
    moves = comparison.config.band.tuning_range_hz
    waterfalls[0].set_ylabel("Radio frequency, MHz" if moves else "Sub-channel")
    keys = [Patch(facecolor=colour, edgecolor="0.6", label=key) for key, colour in _CELLS.items()]
    top.legend(handles=keys, loc="outside lower center", ncols=len(keys), frameon=False)
    beam, times = bottom.subplots(1, 2, width_ratios=[1, 1])
    _draw_beam(beam, comparison)
    _draw_round_trips(times, comparison)
    for axes in beam, times:
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


def _draw_waterfall(axes: Axes, comparison: Comparison, name: str) -> None:
    scorer, busy = comparison.scorers[name], comparison.episode.busy
    cells = (scorer.used + 2 * busy)[-_SHOWN_PULSES:]
    band, colours = comparison.config.band, ListedColormap(list(_CELLS.values()))
    for pulse, column in enumerate(cells, len(busy) - len(cells)):
        edges = np.arange(band.channels + 1) - 0.5
        if band.tuning_range_hz:
            center_hz = comparison.episode.tuning.center_hz(band, pulse)
            edges = (center_hz + (edges - edges.mean()) * band.channel_hz) / 1e6
        across = [pulse - 0.5, pulse + 0.5]
        axes.pcolormesh(across, edges, column[:, None], cmap=colours, vmin=0, vmax=3)
    axes.set_facecolor("0.85")  # out of view
    figures = scorer.figures(comparison.scored)
    sir = "" if figures.sir_db is None else f", SIR {figures.sir_db:.0f} dB"
    axes.set(title=f"{POLICIES[name]}\n{figures.collisions:.0%} collide{sir}", xlabel="Pulse")
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_locator(MaxNLocator(4, integer=True, steps=[1, 2, 5, 10]))


def _draw_beam(axes: Axes, comparison: Comparison) -> None:
    episode, array = comparison.episode, comparison.config.array
    there = ~np.isnan(episode.true_deg[-1])
    if (true_deg := episode.true_deg[-1, there]).size:
        up_deg = episode.true_elevation_deg[-1, there][0]
        angles_deg = true_deg[0] + np.linspace(-_SHOWN_DEG, _SHOWN_DEG, 1201)
        axes.axvline(true_deg[0], color="black", ls=":", label="The emitter")
    else:
        angles_deg, up_deg = array.look_deg + np.linspace(-90, 90, 1201), array.look_elevation_deg
    for name, scorer in comparison.scorers.items():
        axes.plot(
            angles_deg,
            decibels(scorer.pattern(angles_deg, up_deg)),
            _LINES[name],
            label=POLICIES[name],
        )
    cut = f", at {up_deg:.1f}° elevation" if up_deg or array.planar else ""
    axes.set(title=f"The last pulse's beam{cut}", xlabel="Bearing, degrees", ylim=(-140, 3))
    axes.set_ylabel("dB from the look direction")
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)


def _draw_round_trips(axes: Axes, comparison: Comparison) -> None:
    times_us = comparison.radar.round_trip_us
    times_us = times_us[np.isfinite(times_us)]
    axes.set(xscale="log", xlabel="µs, over ZeroMQ between two processes", ylabel="Pulses")
    if times_us.size:
        bins = np.geomspace(min(50, times_us.min()), max(1200, times_us.max()), 80)
        axes.hist(times_us, list(bins), color=_LINES["predict"])
        axes.set_title(f"Spectrum in, matrix out: median {np.median(times_us):.0f} µs")
    axes.xaxis.set_major_formatter("{x:.0f}")
    axes.xaxis.set_minor_formatter(NullFormatter())
