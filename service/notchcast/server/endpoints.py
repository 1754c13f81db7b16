"""Binding sockets so that only the right peers reach them, and no user's file is replaced."""

import errno
import ipaddress
import os
import socket
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from socket import socket as PlainSocket
from typing import Any

import zmq
from zmq.utils import z85

from notchcast.config import Config
from notchcast.errors import InputError
from notchcast.server.keys import load_keys
from notchcast_protocol.sockets import discard_rest

_ENVELOPE_FRAMES = 16  # one for each proxy on a request's way
_ADDRESS_BYTES = 255  # ZeroMQ's limit for each


class BindError(InputError):
    """An address that cannot be had now, but may be later."""


def check_exposure(config: Config) -> None:
    """Refuse a config that would let strangers in."""
    security = config.security
    if security.client_keys and not security.key_file:
        raise InputError("security.client_keys needs security.key_file; see `notchcast keygen`")
    if security.isolated_network:
        return
    if config.metrics.port and not _is_loopback(config.metrics.host):
        raise InputError("metrics.host is beyond loopback: that needs security.isolated_network")
    for name, endpoint in config.sockets.endpoints.items():
        if not _is_private(endpoint) and not (security.key_file and security.client_keys):
            raise InputError(
                f"sockets.{name} = {endpoint!r} is open to others: set security.key_file and "
                "security.client_keys (see `notchcast keygen`), or security.isolated_network"
            )


def _is_private(endpoint: str) -> bool:
    scheme, _, address = endpoint.partition("://")
    if scheme == "ipc":
        return not address.startswith("@")  # an abstract socket has no owner
    return _is_loopback(address.rpartition(":")[0].strip("[]"))


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host in ("localhost", "lo")


def batch_context() -> zmq.Context:
    """A context whose thread waits for this one to yield, instead of interrupting each send.

    A thread inherits its maker's policy. libzmq's own option for this aborts where it is refused.
    """
    context = zmq.Context()
    with suppress(OSError, AttributeError):
        if os.sched_getscheduler(0) == os.SCHED_OTHER:
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
            context.socket(zmq.PAIR).close()  # the first socket starts the thread
            os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))
    return context


class Endpoints(ExitStack):
    """Makes the service's sockets, and closes them when it exits."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.context = batch_context()
        self.callback(self.context.destroy, linger=0)
        key_file = config.security.key_file
        self._keys = load_keys(key_file) if key_file else None
        self._allowed = {key.encode() for key in config.security.client_keys}
        # libzmq asks this socket about each peer. Unanswered, a peer is never let in.
        self.gate = self.context.socket(zmq.REP)
        self.gate.bind("inproc://zeromq.zap.01")

    def socket(self, kind: int, **options: int) -> zmq.Socket:
        made = self.context.socket(kind)
        for option, value in options.items():
            setattr(made, option, value)
        if self._keys:
            made.curve_publickey, made.curve_secretkey = self._keys
            made.curve_server, made.zap_domain = True, b"notchcast"
        return made

    def bind(self, made: zmq.Socket, endpoint: str) -> str:
        """Returns the endpoint with any wildcard port filled in."""
        path = endpoint.removeprefix("ipc://")
        with _binding(endpoint):
            if path != endpoint and not path.startswith("@"):
                made.use_fd = self._listen(Path(path))
            made.ipv6 = endpoint.startswith("tcp://[")
            made.bind(endpoint.replace("tcp://localhost:", "tcp://127.0.0.1:"))
        return made.get_string(zmq.LAST_ENDPOINT)

    def listen(self, path: str, purpose: str) -> PlainSocket:
        """A plain socket that only this user can reach."""
        with _binding(f"{purpose} at {path}"):
            return self.enter_context(socket.socket(fileno=self._listen(Path(path))))

    def sleep(self, sockets: list[Any], timeout_ms: int) -> None:
        """Until any of these sockets or descriptors, or the gate, has a message."""
        zmq.zmq_poll([(each, zmq.POLLIN) for each in (*sockets, self.gate)], timeout_ms)

    def admit(self) -> bool:
        """Answer one question at the gate (ZAP, RFC 27)."""
        version, request_id, *_, key = self.gate.recv_multipart()
        key = z85.encode(key)
        allowed = key in self._allowed or (self._keys is not None and key == self._keys[0])
        self.gate.send_multipart(
            [version, request_id, b"200" if allowed else b"400", b"", b"", b""]
        )
        return allowed

    def _listen(self, path: Path) -> int:
        """libzmq would replace whatever is at an ipc path, and leave it open to other users."""
        if path.is_socket() and _is_abandoned(path):
            path.unlink()
        elif not path.is_socket() and (path.exists() or path.is_symlink()):
            raise OSError("that path holds a file that is not a socket")
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(str(path))
            self.callback(path.unlink, missing_ok=True)
            path.chmod(0o600)
            listener.listen()
            listener.setblocking(False)
            return listener.detach()


class ControlSocket:
    def __init__(self, endpoints: Endpoints, config: Config) -> None:
        # Room for a waveform of twice the right size, so that it is refused with a reason.
        self.socket = endpoints.socket(
            zmq.ROUTER, hwm=16, maxmsgsize=2**24 + 2 * config.matrix_bytes
        )

    def receive(self) -> tuple[list[bytes], Callable[[bytes], object]]:
        """A request's frames, and the way to answer it, now or later."""
        frames = [self.socket.recv()]
        while self.socket.rcvmore and len(frames) < _ENVELOPE_FRAMES:
            frames.append(self.socket.recv())
            if len(frames[-1]) > _ADDRESS_BYTES:  # so this is the body, and should be the last
                break
        if discard_rest(self.socket):
            frames.append(b"more")
        body = frames.index(b"") + 1 if b"" in frames[:-1] else 1
        envelope = frames[:body]
        return frames[body:], lambda answer: self.socket.send_multipart([*envelope, answer])


@contextmanager
def _binding(address: str) -> Iterator[None]:
    try:
        yield
    except (OSError, zmq.ZMQError) as error:
        in_use = error.errno == errno.EADDRINUSE
        cause = "the address is in use; is another service running?" if in_use else error
        raise BindError(f"cannot bind {address}: {cause}") from None


def _is_abandoned(path: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        return probe.connect_ex(str(path)) == errno.ECONNREFUSED
