"""What commands write: files, which are checked before any work is done, and the terminal."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import typer

from notchcast.errors import InputError


def check_outputs(
    outputs: list[Path | None], inputs: list[Path | None], plot: Path | None = None
) -> None:
    if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"{plot}: a plot's name must end in .png, .svg or .pdf")
    taken = [path for path in inputs if path]
    for path in filter(None, [*outputs, plot]):
        if not path.parent.is_dir():
            raise InputError(f"{path}: there is no folder {path.parent}")
        for other in taken:
            both_exist = path.exists() and other.exists()
            if path.samefile(other) if both_exist else path.resolve() == other.resolve():
                raise InputError(f"writing {path} would overwrite {other}; choose another name")
        taken.append(path)


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        typer.echo(note, err=True)


def print_result(
    result: Any, describe: Callable[[Any], Any], as_json: bool, indent: int | None = None
) -> None:
    from rich.console import Console

    if as_json:
        print(json.dumps(result, indent=indent))
    else:
        Console(highlight=False).print(describe(result))


@contextmanager
def progress_bar(doing: str, first: str = "") -> Iterator[Callable[[float], None]]:
    """Takes the share that is done. Until it is given one, the bar says `first`."""
    from rich.console import Console
    from rich.progress import Progress

    errors = Console(stderr=True)
    with Progress(console=errors, transient=True, disable=not errors.is_terminal) as bar:
        task = bar.add_task(first or doing, total=None)
        yield lambda share: bar.update(task, description=doing, total=1, completed=share)
