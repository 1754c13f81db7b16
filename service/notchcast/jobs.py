"""The slow work that is done away from the pulse path."""

from notchcast.config import Config
from notchcast.engine import transmit
from notchcast.engine.parcel import Parcel


def prepare(config: Config, parcel: Parcel) -> Parcel:
    """Turn a new waveform, or what `Engine.request` gave, into what `Engine.install` takes."""
    if not parcel.learned:
        return transmit.prepare(config, parcel)
    from notchcast.trajectory import live  # heavy, and only emitter positions need it

    return live.prepare(config, parcel)
