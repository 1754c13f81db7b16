from pathlib import Path
from typing import Annotated

import typer

from notchcast.cli._options import (
    ConfigFile,
    Pulses,
    RateHz,
    ScenarioName,
    ScheduleName,
    Seed,
    load_config,
)
from notchcast.cli._outputs import check_outputs


def demo(
    scenario: ScenarioName = "demo",
    config: ConfigFile = None,
    pulses: Pulses = 2000,
    rate_hz: RateHz = 1000.0,
    schedule: ScheduleName = None,
    seed: Seed = 0,
    picture: Annotated[Path, typer.Option(help="A .png, .svg or .pdf.")] = Path(
        "notchcast-demo.png"
    ),
) -> None:
    """Start a private service, and compare no notch, excision, sense-and-react and prediction."""
    from rich.console import Console

    from notchcast.config import Config
    from notchcast.rig.scenarios import SCENARIOS, find_scenario
    from notchcast.rig.simulation import compare
    from notchcast.rig.simulation.picture import save_picture
    from notchcast.rig.simulation.report import print_summary
    from notchcast.tools.launch import running_service

    check_outputs([], [config, Path(scenario)], picture)
    world, given = find_scenario(scenario, schedule), load_config(config)
    # The demo waits for its worker, which at idle priority starves on a busy machine.
    tables = given.signal_path() | {"realtime": {"idle_worker": False}}
    private = Config.parse(
        tables | {t: tables[t] | keys for t, keys in world.settings_for(given).items()}
    )
    if not world.targets:
        world = world.model_copy(
            update={key: getattr(SCENARIOS["demo"], key) for key in ("targets", "clutter")}
        )
    typer.echo("Starting the service. Its first start compiles, for up to a minute.", err=True)
    with (
        Console(stderr=True).status("Starting") as status,
        running_service(private) as service,
        service.client() as client,
    ):
        status.stop()  # its thread would disturb the timing
        typer.echo(f"Simulating {pulses:,} pulses for each radar.", err=True)
        comparison = compare(client, world, pulses, rate_hz=rate_hz, seed=seed, patient=True)
    print_summary(comparison.summary())
    save_picture(comparison, picture)
    typer.echo(
        f"The demo waits for late decisions; `notchcast simulate` does not.\nSaved {picture}"
    )
