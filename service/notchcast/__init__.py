"""Predicts radar interference pulse by pulse and notches the transmit matrix where it will be."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from notchcast.config import Config
    from notchcast.engine.decision import Decision
    from notchcast.engine.engine import Engine
    from notchcast.engine.parcel import Parcel
    from notchcast.errors import InputError
    from notchcast.jobs import prepare
    from notchcast_protocol import Observation

__all__ = ["Config", "Decision", "Engine", "InputError", "Observation", "Parcel", "prepare"]

# Imported on first use, so that a command which needs no Numba does not wait for it.
_HOMES = {
    "Config": "notchcast.config",
    "Decision": "notchcast.engine.decision",
    "Engine": "notchcast.engine.engine",
    "InputError": "notchcast.errors",
    "Observation": "notchcast_protocol",
    "Parcel": "notchcast.engine.parcel",
    "prepare": "notchcast.jobs",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'notchcast' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
