import json
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from notchcast.cli._options import ConfigFile, load_config
from notchcast.errors import InputError


def ctl(
    command: Annotated[
        Literal["status", "describe", "reset", "checkpoint", "waveform"], typer.Argument()
    ],
    file: Annotated[Path | None, typer.Argument(help="For waveform: a .npy or SigMF file.")] = None,
    from_pulse: Annotated[
        int | None, typer.Option(min=0, max=2**64 - 1, help="The new waveform's first pulse.")
    ] = None,
    index: Annotated[int, typer.Option(min=0, help="Which of the bank's it replaces.")] = 0,
    config: ConfigFile = None,
) -> None:
    """Send a command to a running service, and print its answer as JSON."""
    from notchcast.tools.launch import connect

    if (command == "waveform") != (file is not None):
        raise InputError("waveform takes a file, and no other command does")
    with connect(load_config(config), topics=()) as client:
        arguments: dict[str, Any] = {}
        if file:
            arguments = {
                "samples": _read(file, client.command("describe"), index),
                "index": index,
                "from_pulse": from_pulse,
            }
        print(json.dumps(client.command(command, timeout_s=120.0, **arguments), indent=2))


def _read(file: Path, service: dict[str, Any], index: int) -> bytes:
    from notchcast.config.waveform_file import load_waveform

    if index >= (count := len(service["lengths"])):
        raise InputError(f"--index is {index}, but the service has {count}, counted from 0")
    samples = load_waveform(file, service["sample_rate_hz"])
    shape = service["elements"], service["lengths"][index]
    if samples.shape not in (shape, shape[1:]):
        raise InputError(f"{file} is {samples.shape}; the service takes {shape[1:]} or {shape}")
    return samples.astype("<c8").tobytes()
