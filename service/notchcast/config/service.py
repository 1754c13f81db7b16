"""The running service: its sockets, its files and its place on the machine."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from notchcast.config.base import LocalPath, Section
from notchcast_protocol.shared_memory import socket_path


def _shaped(pattern: str, expected: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(f"write {expected}")
        return text

    return AfterValidator(check)


def _has_a_real_port(endpoint: str) -> str:
    port = endpoint.rpartition(":")[2]
    if endpoint.startswith("tcp") and port != "*" and int(port) > 65535:  # libzmq would wrap it
        raise ValueError("write a port up to 65535")
    return endpoint


def _names_shared_memory(name: str) -> str:
    socket_path(name)
    return name


ENDPOINTS = "observations", "decisions", "control"
Endpoint = Annotated[
    str,
    _shaped(r"tcp://[^\0\n]+:([0-9]+|\*)|ipc://[^\0\n]+", "tcp://HOST:PORT or ipc://PATH"),
    AfterValidator(_has_a_real_port),
]
CurveKey = Annotated[
    str, _shaped(r"[!-~]{40}", "the 40 characters that `notchcast keygen` printed")
]


class Sockets(Section):
    observations: Endpoint = Field(
        default="tcp://127.0.0.1:5550", description="The service binds PULL: tcp:// or ipc://."
    )
    decisions: Endpoint = Field(
        default="tcp://127.0.0.1:5551", description="The service binds XPUB."
    )
    control: Endpoint = Field(
        default="tcp://127.0.0.1:5552", description="The service binds ROUTER."
    )
    shared_memory: Annotated[str, AfterValidator(_names_shared_memory)] | None = Field(
        default=None, description="A name. Pulses may then also come and go through shared memory."
    )

    @property
    def endpoints(self) -> dict[str, str]:
        """ZeroMQ's."""
        return {name: getattr(self, name) for name in ENDPOINTS}


class Security(Section):
    key_file: LocalPath | None = Field(
        default=None, description="The service's .key_secret. Turns CURVE on for all three sockets."
    )
    client_keys: tuple[CurveKey, ...] = Field(
        default=(), description="The public keys that may connect, besides the service's own."
    )
    isolated_network: bool = Field(
        default=False,
        description="Allow addresses beyond loopback without CURVE. "
        "Anyone who reaches them can then steer the transmitter.",
    )


class Storage(Section):
    state_file: LocalPath | None = Field(
        default=None, description="Where what was learned is kept between runs."
    )
    checkpoint_interval_s: float = Field(
        default=10.0, ge=0.1, le=1e9, description="How often the state file is written."
    )
    capture_folder: LocalPath | None = Field(
        default=None, description="Where `notchcast record` has captures written."
    )


class Metrics(Section):
    port: int | None = Field(
        default=None, ge=1, le=65535, description="Serve Prometheus metrics on this port."
    )
    host: str = Field(
        default="127.0.0.1", description="Beyond loopback, this needs security.isolated_network."
    )
    deadline_us: float = Field(
        default=1000.0,
        gt=0,
        le=1e9,
        description="A pulse that takes longer counts as a missed deadline.",
    )


class Realtime(Section):
    spin_ms: float = Field(
        default=20.0,
        ge=0,
        le=1e9,
        description="How long after a pulse the service polls before it sleeps.",
    )
    cpus: tuple[Annotated[int, Field(ge=0, lt=4096)], ...] = Field(
        default=(), description="The cores of the pulse process. The worker keeps off them."
    )
    fifo_priority: int | None = Field(
        default=None, ge=1, le=99, description="Run the pulse process under SCHED_FIFO."
    )
    idle_worker: bool = Field(
        default=True,
        description="The worker and `monitor` get only time that no other program wants.",
    )
    lock_memory: bool = Field(default=False, description="Keep the pulse process out of swap.")
