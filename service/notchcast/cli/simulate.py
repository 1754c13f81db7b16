import json
from typing import Annotated

import typer

from notchcast.cli._options import (
    AsJson,
    ConfigFile,
    Pulses,
    RateHz,
    ScenarioName,
    ScheduleName,
    Seed,
    load_config,
)


def simulate(
    scenario: ScenarioName = "demo",
    config: ConfigFile = None,
    pulses: Pulses = 2000,
    rate_hz: RateHz = 1000.0,
    schedule: ScheduleName = None,
    seed: Seed = 0,
    wait: Annotated[
        bool, typer.Option("--wait", help="Wait for late decisions, for a repeatable score.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Drive a running service with a simulated radar, and score the matrices that come back."""
    from notchcast.rig.scenarios import find_scenario
    from notchcast.rig.simulation import compare
    from notchcast.rig.simulation.report import print_summary
    from notchcast.tools.launch import connect, sole_controller

    world = find_scenario(scenario, schedule)
    with connect(load_config(config)) as client, sole_controller(client):
        summary = compare(client, world, pulses, rate_hz=rate_hz, seed=seed, patient=wait).summary()
    if as_json:
        print(json.dumps(summary, indent=2))
    else:
        print_summary(summary)
