"""A comparison as terminal tables."""

from typing import Any

import numpy as np
from rich.console import Group
from rich.table import Table
from rich.text import Text

from notchcast.trajectory.published.comparison import AXES

_TITLES = {
    "rmse": ("RMSE, m", ",.2f"),
    "mae": ("MAE, m", ",.2f"),
    "mape": ("MAPE, %", ".4g"),
    "correlation": ("correlation", ".6f"),
}


def describe(comparison: dict[str, Any], axis: str | None = None) -> Group:
    """The four scores of one axis, or the 3-D RMSE and the other three's means over the axes."""
    embeddings = ", ".join(
        "{} ({delay}, {dimension})".format(name, **each)
        for name, each in comparison["embeddings"].items()
    )
    parts: list[Table | str] = [
        "Trained on {trained_samples} samples; {origins} origins; a step is {step_s:g} s.".format(
            **comparison
        ),
        f"Delay and dimension of the first five methods: {embeddings}.",
    ]
    for metric in _TITLES:
        parts += ["", _table(comparison, metric, axis)]
    return Group(*parts)


def _table(comparison: dict[str, Any], metric: str, axis: str | None) -> Table:
    (title, form), in_3d = _TITLES[metric], metric == "rmse" and not axis

    def value(scores: dict[str, Any]) -> float:
        found = [scores["rmse_3d"]] if in_3d else [scores[a][metric] for a in axis or AXES]
        defined = [each for each in found if each is not None]
        return float(np.mean(defined)) if defined else np.nan

    table = Table(box=None, pad_edge=False)
    table.add_column(f"{title} ({'3-D' if in_3d else axis or 'mean of axes'})", min_width=26)
    for horizon in comparison["horizons"]:
        table.add_column(f"{horizon} ahead", justify="right", min_width=9, overflow="fold")
    rows = {name: list(map(value, scores)) for name, scores in comparison["methods"].items()}
    winners = (np.fmax if metric == "correlation" else np.fmin).reduce(list(rows.values()))
    for name, row in rows.items():
        cells = (
            Text("–" if np.isnan(each) else format(each, form), "green" if each == winner else "")
            for each, winner in zip(row, winners, strict=True)
        )
        table.add_row(name, *cells)
    return table
