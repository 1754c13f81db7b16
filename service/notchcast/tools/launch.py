"""Reaching a service that is running, or starting one as a second process."""

import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tomli_w

from notchcast.config import Config
from notchcast.config.service import ENDPOINTS
from notchcast.errors import InputError
from notchcast.server.keys import load_keys
from notchcast.server.machine import socket_folder
from notchcast_protocol import Client, Keys, ServiceError

_WATCH_S = 0.2  # enough to see another command's test traffic


def connect(
    config: Config,
    topics: Iterable[str] = ("state", "matrix"),
    timeout_s: float = 5.0,
    shared_memory: bool = False,
) -> Client:
    """A ready client of the service that `config` names, with that service's own key if any.

    It leaves the config's shared memory to the radar's controller, unless asked to use it.
    """
    keys = None
    if config.security.key_file:
        public, secret = load_keys(config.security.key_file)
        keys = Keys(public, public, secret)
    endpoints = {name: _reachable(at) for name, at in config.sockets.endpoints.items()}
    name = config.sockets.shared_memory if shared_memory else None
    client = Client(**endpoints, topics=topics, keys=keys, shared_memory=name)
    try:
        ready = client.wait_ready(timeout_s)
    except ServiceError as error:
        client.close()
        raise InputError(str(error)) from None
    if not ready:
        client.close()
        raise InputError(
            f"no service answers at {config.sockets.decisions}; "
            "start `notchcast serve`, and give both commands the same --config"
        )
    return client


@contextmanager
def sole_controller(client: Client) -> Iterator[None]:
    """Test traffic must not displace a live radar, nor be scored once one has displaced it."""
    before = client.command("status")
    until_s = time.monotonic() + before["busy_for_s"]  # the last one may only be between dwells
    while True:
        time.sleep(_WATCH_S)
        if client.command("status")["pulses"] != before["pulses"]:
            raise InputError("another controller is driving this service; stop it first")
        if time.monotonic() >= until_s:
            break
    yield
    if client.command("status")["refused"].get("controller") != before["refused"].get("controller"):
        raise InputError("another controller began to drive this service; stop it first")


def _reachable(endpoint: str) -> str:
    for every_interface in "tcp://*:", "tcp://0.0.0.0:":
        endpoint = endpoint.replace(every_interface, "tcp://127.0.0.1:")
    return endpoint


class Service:
    """`notchcast serve` as a child process. Making one waits until it is ready."""

    def __init__(
        self, config_file: Path, on_log: Callable[[str], None] = lambda line: None, **popen: Any
    ) -> None:
        self.config_file, self.config = config_file, Config.load(config_file)
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "notchcast", "serve", "--config", config_file],
            stderr=subprocess.PIPE,
            text=True,
            **popen,
        )
        assert self.process.stderr is not None
        self.log: list[str] = []
        try:
            for line in self.process.stderr:
                self.log.append(line)
                on_log(line)
                if '"event": "ready"' in line:
                    break
            else:
                raise InputError("".join(self.log[-1:]).strip().removeprefix("notchcast: "))
        except BaseException:  # a signal too, since a first start is long
            self.process.terminate()
            self.process.communicate()
            raise
        self._reader = threading.Thread(
            target=self.log.extend, args=[self.process.stderr], daemon=True
        )
        self._reader.start()

    def client(
        self, topics: Iterable[str] = ("state", "matrix"), shared_memory: bool = False
    ) -> Client:
        return connect(self.config, topics, shared_memory=shared_memory)

    def stop(self) -> int:
        self.process.terminate()
        exit_code = self.process.wait()
        self._reader.join()
        assert self.process.stderr is not None
        self.process.stderr.close()
        return exit_code


def write_config(config: Config, folder: Path) -> Path:
    """Save `config`, with ipc sockets in `folder` unless it names sockets of its own."""
    table = config.model_dump(mode="json", exclude_none=True)
    if config.sockets.model_fields_set.isdisjoint(ENDPOINTS):
        table["sockets"] |= {name: f"ipc://{folder}/{name}" for name in ENDPOINTS}
    path = folder / "notchcast.toml"
    path.write_text(tomli_w.dumps(table), encoding="utf-8")
    return path


@contextmanager
def running_service(
    config: Config, on_log: Callable[[str], None] = lambda line: None
) -> Iterator[Service]:
    with socket_folder() as folder:
        service = Service(write_config(config, Path(folder)), on_log)
        try:
            yield service
        finally:
            service.stop()
