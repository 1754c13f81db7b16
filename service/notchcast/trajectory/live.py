"""The worker's half of the live stage: trains a model on one emitter's recent positions."""

from notchcast.config import Config
from notchcast.engine.parcel import Parcel
from notchcast.engine.positions import horizons
from notchcast.trajectory.track import Track
from notchcast.trajectory.training import fit


def prepare(config: Config, parcel: Parcel) -> Parcel:
    samples = parcel.arrays["samples"]
    track = Track.of(samples[:, 0], samples[:, 1:])
    model = fit(track, track.step_s, horizons(config), lambda share: None)
    return Parcel(parcel.kind, model._asdict() | {"id": parcel.arrays["id"]})
