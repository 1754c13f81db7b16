from pathlib import Path
from typing import Annotated

import typer

from notchcast.cli._options import AltitudeUnit, AsJson, Plot, TimeUnit
from notchcast.cli._outputs import check_outputs, print_notes, print_result, progress_bar
from notchcast.errors import InputError


def forecast(
    track: Annotated[Path, typer.Argument(help="CSV, JSON records, GPX or IGC; gzipped or not.")],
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
    plot: Plot = None,
    save: Annotated[Path | None, typer.Option(help="Write the trained model.")] = None,
    model: Annotated[Path | None, typer.Option(help="Use a saved model; train nothing.")] = None,
    also: Annotated[
        list[Path] | None, typer.Option(help="Another track to learn from. May be repeated.")
    ] = None,
    time_unit: TimeUnit = None,
    altitude_unit: AltitudeUnit = None,
    as_json: AsJson = False,
) -> None:
    """Train on the start of a 3-D track, then forecast from each later sample and score that."""

    from notchcast.trajectory import report
    from notchcast.trajectory.evaluation import Evaluation, parse_horizons, split
    from notchcast.trajectory.files import read_track
    from notchcast.trajectory.model import HORIZONS, TrackModel

    if model and also:
        raise InputError("--also is for training; leave out --model to train")
    check_outputs([predictions, save], [track, model, *(also or ())], plot)
    wanted = None if horizons is None else parse_horizons(horizons)
    whole, *others = (read_track(path, time_unit, altitude_unit) for path in [track, *(also or ())])
    print_notes(whole.notes)

    trained = split(whole, (0.0 if model else 0.75) if train is None else train)
    if model:
        fitted = TrackModel.load(model)
        if wanted not in (None, fitted.horizons):
            known = ",".join(map(str, fitted.horizons))
            raise InputError(f"{model} forecasts horizons {known} only")
        whole.require_step(fitted.step_s)
    else:
        with progress_bar("Training") as progress:
            fitted = TrackModel.train(whole[:trained], wanted or HORIZONS, others, progress)
    evaluation = Evaluation(whole, trained, fitted)
    if save:
        fitted.save(save)
    if predictions:
        report.write_predictions(predictions, evaluation, bounds)
    if plot:
        report.plot(evaluation, track.name).savefig(plot)
    print_result(evaluation.summary(), report.describe, as_json)
