"""`notchcast forecast`"""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from notchcast.cli._options import AsJson
from notchcast.cli._outputs import check_outputs, check_picture
from notchcast.errors import InputError

if TYPE_CHECKING:
    from notchcast.trajectory.model import TrackModel
    from notchcast.trajectory.track import Track


def forecast(
    track: Annotated[Path, typer.Argument(help="CSV, JSON records or IGC; gzipped or not.")],
    train: Annotated[
        float | None,
        typer.Option(help="The share of the rows to train on.", show_default="0.75; --model: 0"),
    ] = None,
    horizons: Annotated[
        str | None, typer.Option(help="Time steps ahead to forecast.", show_default="1,2,4,6")
    ] = None,
    predictions: Annotated[
        Path | None, typer.Option(help="Write origin,horizon,x,y,z to this CSV file.")
    ] = None,
    bounds: Annotated[
        bool, typer.Option("--bounds", help="Add each prediction's 90% radius to that file.")
    ] = False,
    plot: Annotated[Path | None, typer.Option(help="Write a figure: .png, .svg or .pdf.")] = None,
    save: Annotated[Path | None, typer.Option(help="Write the trained model.")] = None,
    model: Annotated[Path | None, typer.Option(help="Use a saved model; train nothing.")] = None,
    also: Annotated[
        list[Path] | None, typer.Option(help="Another track to learn from. May be repeated.")
    ] = None,
    time_unit: Annotated[str | None, typer.Option(help="s, ms, us, ns, min, h or d.")] = None,
    altitude_unit: Annotated[str | None, typer.Option(help="m, ft or km.")] = None,
    as_json: AsJson = False,
) -> None:
    """Train on the start of a 3-D track, then forecast from each later sample and score that."""
    from rich.console import Console

    from notchcast.trajectory import report
    from notchcast.trajectory.evaluation import Evaluation, parse_horizons, split
    from notchcast.trajectory.files import read_track
    from notchcast.trajectory.model import HORIZONS

    check_picture(plot)
    if model and also:
        raise InputError("--also is for training; leave out --model to train")
    check_outputs([predictions, plot, save], [track, model, *(also or ())])
    wanted = None if horizons is None else parse_horizons(horizons)
    whole, *others = (read_track(path, time_unit, altitude_unit) for path in [track, *(also or ())])
    for note in whole.notes:
        typer.echo(note, err=True)

    trained = split(whole, (0.0 if model else 0.75) if train is None else train)
    if model:
        fitted = _load(model, whole, wanted)
    else:
        fitted = _train(whole[:trained], wanted or HORIZONS, others)
    evaluation = Evaluation(whole, trained, fitted)
    if save:
        fitted.save(save)
    if predictions:
        report.write_predictions(predictions, evaluation, bounds)
    if plot:
        report.plot(evaluation, track.name).savefig(plot)
    if as_json:
        print(json.dumps(evaluation.summary()))
    else:
        Console(highlight=False).print(report.describe(evaluation.summary()))


def _train(track: "Track", horizons: tuple[int, ...], others: list["Track"]) -> "TrackModel":
    from rich.console import Console
    from rich.progress import Progress

    from notchcast.trajectory.model import TrackModel

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Training", total=1.0)
        return TrackModel.train(track, horizons, others, lambda s: bar.update(task, completed=s))


def _load(path: Path, track: "Track", horizons: tuple[int, ...] | None) -> "TrackModel":
    from notchcast.trajectory.model import TrackModel

    model = TrackModel.load(path)
    if horizons not in (None, model.horizons):
        raise InputError(f"{path} forecasts horizons {','.join(map(str, model.horizons))} only")
    track.require_step(model.step_s)
    return model
