"""What `simulate` and `demo` share."""

from typing import Annotated

import typer

ScenarioName = Annotated[
    str, typer.Argument(help="A TOML file, or a name such as sweep, hops, hopper or follower.")
]
Pulses = Annotated[int, typer.Option(min=2, max=1_000_000, help="How many to simulate.")]
RateHz = Annotated[float, typer.Option(min=0.1, max=1e6, help="Pulses a second.")]
Seed = Annotated[int, typer.Option(min=0, help="Of everything that is drawn at random.")]
