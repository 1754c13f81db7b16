import secrets
from contextlib import ExitStack
from typing import Annotated

import typer

from notchcast.cli._options import AsJson, ConfigFile, load_config
from notchcast.cli._outputs import print_result
from notchcast.errors import InputError
from notchcast_protocol.decision import DECISION_TOPICS
from notchcast_protocol.limits import MAX_STANDBY_PULSES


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
    standby_pulses: Annotated[
        int | None,
        typer.Option(min=0, max=MAX_STANDBY_PULSES, help="Default: as the stalls call for."),
    ] = None,
    search: Annotated[bool, typer.Option(help="Also find the highest rate held.")] = True,
    start: Annotated[
        bool, typer.Option("--start", help="Start a private service, not the running one.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Measure round trips to a running service. Exits with 1 if too many miss their deadline."""

    from notchcast.config import Config
    from notchcast.tools.launch import connect, running_service, sole_controller
    from notchcast.tools.qualify import TRANSPORTS, Demands, as_table, qualify, summary

    if not set(topics.split(",")) <= set(DECISION_TOPICS):
        raise InputError(f"--topics takes some of {','.join(DECISION_TOPICS)}")
    settings = load_config(config)
    demands = Demands(rate_hz, seconds, deadline_us, overhead_us, budget, standby_pulses, search)
    in_use, measured = "shared_memory" if settings.sockets.shared_memory else "zeromq", {}
    with ExitStack() as stack:
        if start:
            private = settings.signal_path() | {"realtime": settings.realtime}
            sockets = {"sockets": {"shared_memory": f"latency-{secrets.token_hex(8)}"}}
            try:
                service = stack.enter_context(running_service(Config.parse(private | sockets)))
            except InputError as error:
                if in_use != "zeromq" or "shared_memory" not in str(error):
                    raise
                typer.echo(f"measuring ZeroMQ alone: {error}", err=True)
                service = stack.enter_context(running_service(Config.parse(private)))
            settings = service.config
        stack.enter_context(sole_controller(stack.enter_context(connect(settings, ()))))
        for name, title in TRANSPORTS.items():  # in turn, or the service would render for both
            if (shared := name != "zeromq") and not settings.sockets.shared_memory:
                continue
            typer.echo(f"{title}:", err=True)
            with connect(settings, topics.split(","), shared_memory=shared) as client:
                measured[name] = qualify(client, demands, lambda s: typer.echo(f"  {s}", err=True))
    result = summary(measured, in_use)
    print_result(result, as_table, as_json, indent=2)
    raise typer.Exit(0 if result["passed"] else 1)
