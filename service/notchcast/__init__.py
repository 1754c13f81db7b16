"""Predicts radar interference pulse by pulse and notches the transmit matrix where it will be."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from notchcast.config import Config as Config
    from notchcast.engine.decision import Decision as Decision
    from notchcast.engine.engine import Engine as Engine
    from notchcast.engine.parcel import Parcel as Parcel
    from notchcast.errors import InputError as InputError
    from notchcast.jobs import prepare as prepare
    from notchcast_protocol import Observation as Observation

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
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'notchcast' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
