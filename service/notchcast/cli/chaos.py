"""`notchcast chaos`"""

import json
from pathlib import Path
from typing import Annotated

import typer

from notchcast.cli._options import AsJson
from notchcast.cli._outputs import check_outputs, check_picture


def chaos(
    series: Annotated[Path, typer.Argument(help="An evenly sampled series: CSV or .npy.")],
    column: Annotated[
        str | None, typer.Option(help="Its name or number from 1, if there are several.")
    ] = None,
    plot: Annotated[Path | None, typer.Option(help="Write a figure: .png, .svg or .pdf.")] = None,
    as_json: AsJson = False,
) -> None:
    """Find a series' embedding and Lyapunov exponent, and say whether it is chaotic."""
    from rich.console import Console

    from notchcast.trajectory.chaos import analyse, read_series, report

    check_picture(plot)
    check_outputs([plot], [series])
    values, step, notes = read_series(series, column)
    for note in notes:
        typer.echo(note, err=True)
    analysis = analyse(values)
    if as_json:
        print(json.dumps(analysis.summary() | {"step": step}))
    else:
        Console(highlight=False).print(report.describe(analysis, step))
    if plot:
        report.plot(analysis, series.name).savefig(plot)
