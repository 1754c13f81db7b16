"""CURVE keys on disk."""

import os
from pathlib import Path

import zmq.auth

from notchcast.errors import InputError


def make_keys(folder: Path, name: str) -> tuple[Path, Path]:
    """Write NAME.key and NAME.key_secret, which only their owner can read."""
    public, secret = folder / f"{name}.key", folder / f"{name}.key_secret"
    for path in public, secret:
        if os.path.lexists(path):
            raise InputError(f"{path} exists; choose another name, or remove it first")
    umask = os.umask(0o177)
    try:
        zmq.auth.create_certificates(folder, name)
    finally:
        os.umask(umask)
    return public, secret


def load_keys(path: Path) -> tuple[bytes, bytes]:
    """The public and the secret key in a .key_secret file."""
    try:
        public, secret = zmq.auth.load_certificate(path)
    except ValueError:
        raise InputError(f"{path} holds no key; `notchcast keygen` makes one") from None
    if secret is None or len(secret) != 40 or len(public) != 40:
        raise InputError(f"{path} holds no whole secret key; name the .key_secret file")
    return public, secret
