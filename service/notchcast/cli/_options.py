"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from notchcast.config import Config

ConfigFile = Annotated[
    Path | None, typer.Option("--config", help="The service's TOML file. Every key is optional.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")]


def load_config(path: Path | None) -> "Config":
    from notchcast.config import Config

    return Config.load(path) if path else Config()
