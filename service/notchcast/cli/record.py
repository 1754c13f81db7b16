import time
from contextlib import suppress
from typing import Annotated

import typer

from notchcast.cli._options import ConfigFile, load_config
from notchcast.errors import InputError


def record(
    config: ConfigFile = None,
    pulses: Annotated[
        int | None, typer.Option(min=1, max=10**9, help="Stop after this many. Default: 100,000.")
    ] = None,
    seconds: Annotated[float | None, typer.Option(min=0, help="Or after this long.")] = None,
) -> None:
    """Have the service capture a live run into its capture folder. Ctrl-C ends it early."""
    from notchcast.tools.launch import connect

    settings = load_config(config)
    pulses = pulses or (100_000 if seconds is None else 10**9)
    with connect(settings, topics=()) as client:
        name = client.command("record", pulses=pulses)["name"]
        typer.echo(f"recording {name}", err=True)
        end_s = time.monotonic() + (float("inf") if seconds is None else seconds)

        def wait(until_s: float) -> dict:
            while True:
                capture = client.command("status")["capture"]
                if not capture or capture["name"] != name:
                    raise InputError(f"the service restarted; {name} ends where it stopped")
                if capture["finished"] or time.monotonic() >= until_s:
                    return capture
                time.sleep(0.1)

        with suppress(KeyboardInterrupt):
            wait(end_s)
        client.command("stop_recording")
        capture = wait(float("inf"))
    if capture["error"]:
        raise InputError(f"{name}: {capture['error']}")
    typer.echo(f"{capture['pulses']:,} pulses captured", err=True)
    folder = settings.storage.capture_folder
    print(folder / name if folder else name)
