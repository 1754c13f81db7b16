"""A comparison in one picture. For each radar: what it does to the other user, and what it sees."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, ListedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from notchcast.rig.simulation.comparison import RADARS, Comparison
from notchcast.rig.simulation.matrix_scorer import decibels

_SHOWN_PULSES = 22
_SHOWN_DEG = 3.0  # each side of the emitter
_DELAYS_A_PIXEL = 48  # which shows their strongest, so that a target is as wide as it is tall
_SHOWN_DB = 6, 18  # over the floor
_GOOD, _BAD, _INK = "#00795c", "#e4502a", "#1c2733"
_CELLS = {  # in the order of used + 2·busy
    "Unused": "white",
    "Radar alone": "#c9dcee",
    "Other user alone": _GOOD,
    "Radar on top of the other user": _BAD,
}
_MARKS: dict[str, dict[str, Any]] = {
    "Target found": {"marker": "o", "mec": "#3ee6a8", "ms": 12},
    "Target missed": {"marker": "s", "mec": "#ff7a55", "ms": 10},
    "Ghost": {"marker": "x", "mec": "#ffb400", "ms": 7},
}
_BOLD: dict[str, Any] = {"size": 15, "weight": "bold", "color": _INK}
_HOLLOW: dict[str, Any] = {"ls": "", "mfc": "none", "mew": 1.5}
_NIGHT = LinearSegmentedColormap.from_list("night", ["#0d1624", "#1d3352", "#9cc4ee", "white"])
_LINES = {"no_notch": "#8a8a8a", "react": _BAD, "predict": _GOOD}


def save_picture(comparison: Comparison, path: Path) -> None:
    """Its scenario must have targets."""
    has_beam = bool(comparison.episode.scenario.bearings)
    heights = [2.2, 0.25, 2.7, 0.25] + [1.8] * has_beam
    figure = Figure(figsize=(12, 1.4 * sum(heights)), layout="constrained")
    figure.get_layout_engine().set(w_pad=0.08, h_pad=0.06)  # type: ignore[union-attr, call-arg]
    grid = figure.add_gridspec(len(heights), len(RADARS), height_ratios=heights)
    spectra, maps = (
        {name: figure.add_subplot(grid[row, column]) for column, name in enumerate(RADARS)}
        for row in (0, 2)
    )
    _draw_spectra(spectra, comparison)
    _draw_maps(maps, comparison)
    moves = comparison.config.band.tuning_range_hz
    _label(spectra, "What it sends", "Radio frequency, MHz" if moves else "Sub-channel")
    _label(maps, "What it sees", "Doppler, over the pulse rate")
    cells = [Patch(facecolor=colour, edgecolor="0.6", label=key) for key, colour in _CELLS.items()]
    marks = [Line2D([], [], label=key, **_HOLLOW | style) for key, style in _MARKS.items()]
    _draw_keys(figure.add_subplot(grid[1, :]), cells[::-1])
    _draw_keys(figure.add_subplot(grid[3, :]), marks)
    if has_beam:
        _draw_beam(figure.add_subplot(grid[4, :]), comparison)
    figure.savefig(path, dpi=110)


def _label(row: dict[str, Axes], heading: str, label: str) -> None:
    first, *others = row.values()
    first.set_ylabel(label)
    first.text(-0.38, 0.5, heading, transform=first.transAxes, rotation=90, va="center", **_BOLD)
    for axes in others:
        axes.tick_params(labelleft=False)


def _draw_keys(axes: Axes, keys: Sequence[Artist]) -> None:
    axes.legend(handles=keys, loc="center", ncols=len(keys), frameon=False, fontsize=11)
    axes.set_axis_off()


def _draw_spectra(row: dict[str, Axes], comparison: Comparison) -> None:
    busy, band = comparison.episode.busy, comparison.config.band
    colours, has_bank = ListedColormap([*_CELLS.values()]), len(comparison.config.matrix_shapes) > 1
    for name, axes in row.items():
        scorer = comparison.scorers["no_notch" if name == "excise" else name]
        cells = (scorer.used + 2 * busy)[-_SHOWN_PULSES:]
        for pulse, column in enumerate(cells, len(busy) - len(cells)):
            edges = np.arange(band.channels + 1) - 0.5
            if band.tuning_range_hz:
                center_hz = comparison.episode.tuning.center_hz(band, pulse)
                edges = (center_hz + (edges - edges.mean()) * band.channel_hz) / 1e6
            across = [pulse - 0.5, pulse + 0.5]
            axes.pcolormesh(across, edges, column[:, None], cmap=colours, vmin=0, vmax=3)
        axes.set_facecolor("0.85")  # out of view
        spill_db = scorer.figures(comparison.scored).spill_db
        spill = "none" if spill_db is None else f"{round(spill_db)} dB".replace("-", "−")
        axes.set_title(f"On the other user: {spill}", color=_INK)
        axes.text(0.5, 1.17, RADARS[name], transform=axes.transAxes, ha="center", **_BOLD)
        axes.set_xlabel(f"Pulse, of {_lengths(comparison)} samples" if has_bank else "Pulse")
        for axis in axes.xaxis, axes.yaxis:
            axis.set_major_locator(MaxNLocator(4, integer=True, steps=[1, 2, 5, 10]))


def _lengths(comparison: Comparison) -> str:
    lengths = [length for _, length in comparison.config.matrix_shapes]
    return f"{min(lengths)} to {max(lengths)}"


def _draw_maps(row: dict[str, Axes], comparison: Comparison) -> None:
    targets = np.array([(each.delay, each.doppler) for each in comparison.episode.scenario.targets])
    for name, axes in row.items():
        powers, found, ghosts, sinr_db = comparison.sightings[name]
        pulses, delays = powers.shape
        pixels = np.maximum.reduceat(powers, np.arange(0, delays, _DELAYS_A_PIXEL), axis=1)
        lowest = -(pulses // 2 + 0.5) / pulses
        axes.imshow(
            decibels(np.fft.fftshift(pixels, axes=0)), _NIGHT, clim=_SHOWN_DB, origin="lower",
            extent=(0, pixels.shape[1] * _DELAYS_A_PIXEL, lowest, lowest + 1), aspect="auto",
            interpolation="nearest",
        )  # fmt: skip
        false = np.reshape([(each.delay, each.doppler) for each in ghosts], (-1, 2))
        marked = targets[found], targets[~found], false
        for places, style in zip(marked, _MARKS.values(), strict=True):
            axes.plot(*places.T, **_HOLLOW | style)
        also = f", {len(ghosts)} false" if ghosts else ""
        sinr = "" if sinr_db is None else f"; SINR {sinr_db:.1f} dB"
        title = f"{found.sum()} of {len(found)} found{also}{sinr}"
        axes.set_title(title.replace("-", "−"), color=_INK, size=10 if ghosts else 12)
        axes.set(xlabel="Delay, samples", xlim=(0, delays))


def _draw_beam(axes: Axes, comparison: Comparison) -> None:
    axes.spines[["top", "right"]].set_visible(False)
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
            label=RADARS[name],
        )
    cut = f", at {up_deg:.1f}° elevation" if up_deg or array.planar else ""
    axes.set(title=f"The last pulse's beam{cut}", xlabel="Bearing, degrees", ylim=(-140, 3))
    axes.set_ylabel("dB from the look direction")
    axes.legend(loc="lower right", frameon=False)
