from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from notchcast.errors import InputError


def article(
    out: Annotated[Path, typer.Option(help="The folder for the two figures.")] = Path(
        "notchcast-article"
    ),
    seeds: Annotated[int, typer.Option(min=1, max=1000, help="Runs of each model.")] = 20,
    lstm_seeds: Annotated[
        int | None,
        typer.Option(
            min=0,
            max=1000,
            help="Runs of the LSTM, a minute or two each. By default 1 if PyTorch is installed.",
        ),
    ] = None,
) -> None:
    """Repeat the article's experiments, and print its figures in brackets beside ours."""
    from notchcast.article.figures import save_figures
    from notchcast.article.study import run_study, tables

    if not find_spec("torch") and lstm_seeds != 0:
        advice = "the LSTM needs PyTorch: pip install 'notchcast[lstm]'"
        if lstm_seeds:
            raise InputError(advice)
        typer.echo(f"Left out, because {advice}", err=True)
        lstm_seeds = 0
    out.mkdir(parents=True, exist_ok=True)
    study = run_study(
        seeds,
        1 if lstm_seeds is None else lstm_seeds,
        lambda name: typer.echo(f"Running: {name}", err=True),
    )
    typer.echo("\n".join(tables(study)))
    for path in save_figures(study, out):
        typer.echo(f"Saved {path}", err=True)
