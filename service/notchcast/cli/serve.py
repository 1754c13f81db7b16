from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from notchcast.cli._options import ConfigFile, load_config


def serve(
    config: ConfigFile = None,
    warm_start: Annotated[
        Path | None,
        typer.Option(help="A recording to learn from first, unless a state file is resumed."),
    ] = None,
) -> None:
    """Run the service until SIGINT or SIGTERM."""
    from notchcast.server.start import serve

    teach = None
    if warm_start:
        from notchcast.rig import replay

        teach = partial(replay.warm_start, path=warm_start)
    raise typer.Exit(serve(load_config(config), teach))
