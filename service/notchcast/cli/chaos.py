from pathlib import Path
from typing import Annotated

import typer

from notchcast.cli._options import AsJson, Plot, TimeUnit
from notchcast.cli._outputs import check_outputs, print_notes, print_result


def chaos(
    series: Annotated[Path, typer.Argument(help="An evenly sampled series: CSV or .npy.")],
    column: Annotated[
        str | None, typer.Option(help="Its name or number from 1, if there are several.")
    ] = None,
    time_unit: TimeUnit = None,
    plot: Plot = None,
    as_json: AsJson = False,
) -> None:
    """Find a series' embedding and Lyapunov exponent, and say whether it is chaotic."""

    from notchcast.trajectory.chaos import analyse, read_series, report

    check_outputs([], [series], plot)
    values, step, notes, step_s = read_series(series, column, time_unit)
    print_notes(notes)
    analysis = analyse(values)
    summary = analysis.summary() | {"step": step, "step_s": step_s}
    print_result(summary, lambda _: report.describe(analysis, step, step_s), as_json)
    if plot:
        report.plot(analysis, series.name).savefig(plot)
