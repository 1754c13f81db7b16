"""The command line. Each public module here holds the command of its own name.

A command imports its machinery when it runs, so that `--help` and `serve` start quickly.
"""

import atexit
import gc
import pkgutil
import signal
import sys
from importlib import import_module

import typer

from notchcast.cli._streams import guard_streams
from notchcast.errors import InputError
from notchcast_protocol import ServiceError


def build_app() -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback(help="Predict radar interference and notch the next pulse.")(lambda: None)
    for module in pkgutil.iter_modules(__path__):
        if not module.name.startswith("_"):
            app.command()(getattr(import_module(f"{__name__}.{module.name}"), module.name))
    return app


def main() -> None:
    guard_streams()
    atexit.register(gc.freeze)  # collecting Numba's objects on the way out takes 0.2 s
    # Unwind, so that child processes and temporary files go too.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        build_app()(prog_name="notchcast")
    except (InputError, OSError, ServiceError) as error:
        print(f"notchcast: {_cause(error)}", file=sys.stderr)
        sys.exit(2)


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename and not error.filename2:
        return f"{error.filename}: {error.strerror}"
    return str(error)
