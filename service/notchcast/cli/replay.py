import math
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from notchcast.cli._options import AsJson, ConfigFile, load_config
from notchcast.cli._outputs import check_outputs, progress_bar
from notchcast.errors import InputError


def _about_the_file(text: str, **limits: Any) -> Any:
    return typer.Option(help=text, rich_help_panel="What the file does not say", **limits)


def replay(
    file: Annotated[
        Path | None,
        typer.Argument(
            help="rtl_power, hackrf_sweep or soapy_power CSV; a waterfall as CSV or .npy; SigMF; "
            "raw samples; a bearing or KrakenSDR log; or a .capture. It may be gzipped."
        ),
    ] = None,
    bearings: Annotated[
        Path | None, typer.Option(help="A bearing log, alone or beside FILE's spectrum.")
    ] = None,
    config: ConfigFile = None,
    html: Annotated[Path | None, typer.Option(help="Also write the report as a page.")] = None,
    as_json: AsJson = False,
    service: Annotated[
        bool, typer.Option("--service", help="Pace it into the running service.")
    ] = False,
    rate: Annotated[
        float | None, typer.Option(min=0.001, help="Pulses a second. Implies --service.")
    ] = None,
    send_spectra: Annotated[
        bool,
        typer.Option("--send-spectra", help="Start the detector cold, as a radar would."),
    ] = False,
    export: Annotated[
        Path | None, typer.Option(help="For a capture: save its matrices as SigMF or .mat.")
    ] = None,
    channels: Annotated[int | None, _about_the_file("Sub-channels.", min=1, max=256)] = None,
    units: Annotated[
        Literal["db", "linear", "bits"] | None, _about_the_file("Of a waterfall's readings.")
    ] = None,
    threshold_db: Annotated[
        float | None, _about_the_file("Busy above this mean power per bin.")
    ] = None,
    skip_columns: Annotated[
        int | None, _about_the_file("Columns before a waterfall's first bin.", min=0)
    ] = None,
    slots_per_row: Annotated[
        float | None,
        _about_the_file(
            "The columns are time slots of one channel, and a row lasts this many.", min=1, max=1e6
        ),
    ] = None,
    pulse_samples: Annotated[
        int | None,
        _about_the_file("IQ samples in a pulse. By default it is chosen.", min=16, max=2**20),
    ] = None,
    datatype: Annotated[
        str | None, _about_the_file("Of raw samples: cu8, ci8, ci16_le, cf32_le and so on.")
    ] = None,
    sample_rate: Annotated[
        float | None, _about_the_file("Of raw samples, in Hz.", min=1e-3, max=1e15)
    ] = None,
    center_hz: Annotated[
        float | None,
        _about_the_file("The frequency that raw samples were tuned to.", min=0, max=1e15),
    ] = None,
    recording: Annotated[str | None, _about_the_file("Which recording of a SigMF archive.")] = None,
) -> None:
    """Find out whether prediction helps against the interference in a recording."""
    if file and file.suffix == ".capture":
        from notchcast.rig.capture_replay import replay_capture

        if bearings or html or service or rate:
            raise InputError("a capture is checked in process; it takes --json and --export only")
        raise typer.Exit(replay_capture(file, export, as_json))
    if not file and not bearings:
        raise InputError("name a recording: notchcast replay FILE")
    if export:
        raise InputError("--export saves the matrices of a capture; `notchcast record` makes one")
    for value in rate, threshold_db, slots_per_row, sample_rate, center_hz:
        if not math.isfinite(value or 0):
            raise InputError(f"an option is {value}; give a finite number")
    if html and html.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--html {html}: give a name that ends in .html")
    check_outputs([html], [file, bearings, config])

    with progress_bar("Replaying", first="Loading (the first run compiles)") as progress:
        from notchcast.recordings import Hints
        from notchcast.rig import replay as rig

        hints = Hints(
            channels=channels,
            units=units,
            threshold_db=threshold_db,
            skip_columns=skip_columns,
            slots_per_row=slots_per_row,
            pulse_samples=pulse_samples,
            datatype=datatype,
            sample_rate_hz=sample_rate,
            center_hz=center_hz,
            recording=recording,
        )
        job = rig.Job(file, bearings, hints, service or bool(rate), rate, send_spectra)
        result = rig.replay(job, load_config(config), progress)

    from notchcast.rig.report import terminal, wording

    if as_json:
        print(wording.as_json(result.summary))
    else:
        terminal.print_report(result.summary)
    if html:
        from notchcast.rig.report import page

        html.write_text(page.render(result), encoding="utf-8")
