from contextlib import ExitStack
from typing import Annotated

import typer

from notchcast.cli._options import AsJson, ConfigFile, load_config
from notchcast.cli._outputs import print_result
from notchcast.errors import InputError
from notchcast_protocol.decision import DECISION_TOPICS


def latency(
    config: ConfigFile = None,
    rate_hz: Annotated[float, typer.Option(min=10, max=1e5, help="Pulses a second.")] = 1000.0,
    seconds: Annotated[float, typer.Option(min=0.01, max=3600)] = 10.0,
    topics: Annotated[str, typer.Option(help="What the controller reads.")] = "state,matrix",
    overhead_us: Annotated[
        float, typer.Option(min=0, help="The radar's own time for sensing and upload.")
    ] = 0.0,
    deadline_us: Annotated[
        float | None, typer.Option(min=0, help="Default: lead intervals, less the overhead.")
    ] = None,
    budget: Annotated[float, typer.Option(min=0, max=1, help="The share that may be late.")] = 1e-3,
    search: Annotated[bool, typer.Option(help="Also find the highest rate held.")] = True,
    start: Annotated[
        bool, typer.Option("--start", help="Start a private service, not the running one.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Measure round trips to a running service. Exits with 1 if too many miss their deadline."""

    from notchcast.config import Config
    from notchcast.tools.launch import connect, running_service, sole_controller
    from notchcast.tools.qualify import as_table, qualify

    if not set(topics.split(",")) <= set(DECISION_TOPICS):
        raise InputError(f"--topics takes some of {','.join(DECISION_TOPICS)}")
    settings = load_config(config)
    with ExitStack() as stack:
        if start:
            private = Config.parse(settings.signal_path() | {"realtime": settings.realtime})
            settings = stack.enter_context(running_service(private)).config
        client = stack.enter_context(connect(settings, topics.split(",")))
        stack.enter_context(sole_controller(client))
        result = qualify(
            client,
            rate_hz=rate_hz,
            seconds=seconds,
            deadline_us=deadline_us,
            overhead_us=overhead_us,
            budget=budget,
            search=search,
            progress=lambda step: typer.echo(step, err=True),
        )
    print_result(result, as_table, as_json, indent=2)
    raise typer.Exit(0 if result["passed"] else 1)
