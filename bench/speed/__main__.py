"""Every speed figure in the manual. Takes about a quarter of an hour, on a quiet machine.

python -m bench.speed [SECTION ...]     prints each table, and writes it into docs/speed.md
"""

import os
import platform
import sys
from importlib.metadata import version
from pathlib import Path

import zmq

from bench.pages import fill
from bench.speed import calls, commands, round_trips

SECTIONS = {
    "calls": calls.measure,
    "round-trips": round_trips.beside_the_peers,
    "tail": round_trips.tail,
    "rates": round_trips.rates,
    "features": round_trips.features,
    "start": commands.start_and_idle,
    "commands": commands.command_line,
}


def machine():
    names = (
        line for line in Path("/proc/cpuinfo").read_text().splitlines() if "model name" in line
    )
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numba", "numpy", "pyzmq"))
    return (
        f"Measured on {os.cpu_count()} cores of an {next(names).partition(': ')[2]}, with Python "
        f"{platform.python_version()}, {libraries} and libzmq {zmq.zmq_version()}."
    )


fill("speed.md", "machine", machine())
for name in sys.argv[1:] or SECTIONS:
    print(text := SECTIONS[name](), end="\n\n", flush=True)
    fill("speed.md", name, text)
