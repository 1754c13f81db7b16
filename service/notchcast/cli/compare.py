from pathlib import Path
from typing import Annotated, Literal

import typer

from notchcast.cli._options import AltitudeUnit, AsJson, TimeUnit
from notchcast.cli._outputs import print_notes, print_result, progress_bar
from notchcast.errors import InputError


def compare(
    track: Annotated[Path, typer.Argument(help="A track, as for `forecast`.")],
    train: Annotated[float, typer.Option(help="The share of the rows to train on.")] = 0.75,
    horizons: Annotated[str, typer.Option(help="Steps ahead to score.")] = "1,2,4,6",
    axis: Annotated[
        Literal["x", "y", "z"] | None, typer.Option(help="Show this coordinate's scores alone.")
    ] = None,
    delay: Annotated[int | None, typer.Option(min=1, help="In place of C-C's, in steps.")] = None,
    dimension: Annotated[int | None, typer.Option(min=1, max=32, help="In place of C-C's.")] = None,
    seed: Annotated[int, typer.Option(min=0, help="Of the published models' training.")] = 0,
    time_unit: TimeUnit = None,
    altitude_unit: AltitudeUnit = None,
    as_json: AsJson = False,
) -> None:
    """Score the IGA-VNN, its published rivals, tracking filters and the default model."""

    from notchcast.trajectory.chaos import Embedding
    from notchcast.trajectory.evaluation import parse_horizons, split
    from notchcast.trajectory.files import read_track
    from notchcast.trajectory.published import comparison, report

    if (delay is None) != (dimension is None):
        raise InputError("give both --delay and --dimension, or neither")
    embedding = Embedding(delay, dimension) if delay and dimension else None
    steps, whole = parse_horizons(horizons), read_track(track, time_unit, altitude_unit)
    print_notes(whole.notes)

    with progress_bar("Comparing") as progress:
        result = comparison.compare(whole, split(whole, train), steps, embedding, seed, progress)
    print_result(result, lambda scores: report.describe(scores, axis), as_json)
