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
Plot = Annotated[Path | None, typer.Option(help="Write a figure: .png, .svg or .pdf.")]
TimeUnit = Annotated[str | None, typer.Option(help="s, ms, us, ns, min, h or d.")]
AltitudeUnit = Annotated[str | None, typer.Option(help="m, ft or km.")]
ScenarioName = Annotated[
    str, typer.Argument(help="A TOML file, or a name such as sweep, hops, hopper or follower.")
]
Pulses = Annotated[int, typer.Option(min=2, max=1_000_000, help="How many to simulate.")]
RateHz = Annotated[float, typer.Option(min=0.1, max=1e6, help="Pulses a second.")]
ScheduleName = Annotated[
    str | None,
    typer.Option(help="even, stagger, jitter or dwells, in place of the scenario's own."),
]
Seed = Annotated[int, typer.Option(min=0, help="Of everything that is drawn at random.")]


def load_config(path: Path | None) -> "Config":
    from notchcast.config import Config

    return Config.load(path) if path else Config()
