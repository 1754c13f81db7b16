from pathlib import Path
from typing import Annotated, Any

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

    def learn_from_recording(engine: Any) -> None:
        from notchcast.rig import replay

        replay.warm_start(engine, warm_start)

    raise typer.Exit(serve(load_config(config), learn_from_recording if warm_start else None))
