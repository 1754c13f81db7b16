"""Every speed figure in the manual. Takes about a quarter of an hour, on a quiet machine."""

import platform
from importlib.metadata import version

import zmq

from bench.pages import main
from bench.speed.calls import calls
from bench.speed.commands import commands, start
from bench.speed.round_trips import features, rates, round_trips, tail
from bench.speed.shared_memory import shared_memory_c, shared_memory_python, shared_memory_rate


def versions():
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numba", "numpy", "pyzmq"))
    return f"Python {platform.python_version()}, {libraries} and libzmq {zmq.zmq_version()}."


main(
    "speed",
    versions,
    calls,
    round_trips,
    tail,
    rates,
    features,
    shared_memory_c,
    shared_memory_python,
    shared_memory_rate,
    start,
    commands,
)
