"""The study in two pictures."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from notchcast.article import notching
from notchcast.article.forecasters import CHANNELS, MODELS
from notchcast.article.prediction import COASTED, IN_ANGLE, IN_FREQUENCY, SCORED, SENSED
from notchcast.article.study import NOTCHERS, Study

_CELLS = {"Idle": "white", "Wasted": "#9cc0e0", "Missed": "#f0592b", "Predicted": "#00795c"}
_COLOURS = dict(zip(MODELS, ("C0", "C9", "#f0592b", "#00795c", "C4", "C5"), strict=True))
_FIRST, _LAST = SENSED - SCORED, SENSED + COASTED


def save_figures(study: Study, folder: Path) -> list[Path]:
    paths = [folder / "article-frequency.png", folder / "article-angle.png"]
    for figure, path in zip((_frequency(study), _angle(study)), paths, strict=True):
        figure.savefig(path, dpi=100)
    return paths


def _frequency(study: Study) -> Figure:
    figure = Figure(figsize=(11, 1.3 + 0.75 * len(study.runs)), layout="constrained")
    figure.suptitle(f"Five sub-channels, first seed. Sensing stops at pulse {SENSED}.")
    grid = figure.subplots(len(study.runs), len(IN_FREQUENCY), sharex=True, sharey=True)
    colours, extent = ListedColormap(list(_CELLS.values())), (_FIRST, _LAST, 0, CHANNELS)
    for row, (model, runs) in zip(grid, study.runs.items(), strict=True):
        row[0].set_ylabel(model.replace(", ", ",\n"), rotation=0, ha="right", va="center")
        for axes, scenario in zip(row, IN_FREQUENCY, strict=True):
            cells = (runs[scenario].predicted[0] > 0.5) + 2 * runs[scenario].true[0]
            style = {"aspect": "auto", "origin": "lower", "interpolation": "nearest"}
            axes.imshow(cells.T, colours, vmin=0, vmax=3, extent=extent, **style)
            axes.axvline(SENSED, color="black")
            axes.set_yticks([])
    for top, bottom, scenario in zip(grid[0], grid[-1], IN_FREQUENCY, strict=True):
        top.set_title(scenario)
        bottom.set_xlabel("Pulse")
    keys = [Patch(facecolor=colour, edgecolor="0.6", label=key) for key, colour in _CELLS.items()]
    figure.legend(handles=keys, loc="outside lower center", ncols=len(keys), frameon=False)
    return figure


def _angle(study: Study) -> Figure:
    figure = Figure(figsize=(11, 7), layout="constrained")
    errors, (beam, sweep) = figure.subplots(2, 2)
    for axes, (scenario, noise_deg) in zip(errors, IN_ANGLE.items(), strict=True):
        for model, runs in study.runs.items():
            median_deg = np.median(runs[scenario].error_deg, axis=0)
            axes.semilogy(range(_FIRST, _LAST), median_deg, _COLOURS[model], label=model)
        axes.axvline(SENSED, color="black", ls=":")
        axes.set(title=f"Bearing error with {noise_deg:g}° of noise", ylabel="Degrees, median")
        axes.set_xlabel(f"Pulse; sensing stops at {SENSED}")
    handles = errors[0].get_legend_handles_labels()
    figure.legend(*handles, loc="outside upper center", ncols=len(MODELS), frameon=False)
    _draw_nulls(beam, study)
    _draw_sweeps(sweep, study)
    return figure


def _draw_nulls(axes: Axes, study: Study) -> None:
    for (model, nulls_deg), style in zip(study.nulls_deg.items(), ("-", "-", "--"), strict=True):
        null_deg = float(np.median(nulls_deg))
        angles_deg = np.union1d(notching.TRUE_DEG + np.linspace(-0.3, 0.3, 601), null_deg)
        beam_db = notching.beam_db(null_deg, angles_deg)
        axes.plot(angles_deg, beam_db, _COLOURS[model], ls=style)
    axes.set(title=f"The article's null; the emitter is at {notching.TRUE_DEG}°")
    axes.set(xlabel="Bearing, degrees", ylabel="dB from the unnotched peak")


def _draw_sweeps(axes: Axes, study: Study) -> None:
    places = np.arange(len(study.sweeps))
    for index, colour in enumerate(["0.6", *(_COLOURS[model] for model in NOTCHERS)]):
        heights = [figures[index].sinr_db or 0.0 for figures in study.sweeps.values()]
        label = "" if index else "No notch"
        bars = axes.bar(places + 0.2 * index - 0.3, heights, 0.2, color=colour, label=label)
        axes.bar_label(bars, fmt="%.0f")
    axes.set_xticks(places, [label.replace(", ", ",\n") for label in study.sweeps])
    axes.set(title="Matched-filter SIR on the sweep, noise counted", ylabel="dB", ymargin=0.12)
    axes.legend(frameon=False, loc="upper center")
