"""What an engine has learned, kept between runs."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from notchcast.config import Config
from notchcast.engine.parcel import Parcel
from notchcast.engine.snapshot import Snapshot, split_records
from notchcast.errors import InputError
from notchcast.store.archive import read_archive, write_archive
from notchcast.store.migrations import FIRST_VERSIONS, VERSIONS, upgrade

if TYPE_CHECKING:
    from notchcast.engine.engine import Engine

VERSION = 2


def learned_part(snapshot: Snapshot) -> Snapshot:
    """Without the transmitter, so that the array and the waveform are free to change."""
    arrays = {n: a for n, a in snapshot.arrays.items() if not n.startswith("transmit.")}
    return Snapshot(arrays, tuple(p for p in snapshot.parcels if p.learned))


def save_checkpoint(path: Path, config: Config, snapshot: Snapshot) -> None:
    arrays, parcels, _ = learned_part(snapshot)
    for parcel in parcels:
        arrays |= {f"{parcel.kind}:{name}": array for name, array in parcel.arrays.items()}
    meta = _learned_under(config) | {"stages": VERSIONS}
    write_archive(path, "checkpoint", VERSION, meta, split_records(arrays))


def load_checkpoint(path: Path, engine: "Engine") -> None:
    settings, arrays = read_archive(path, "checkpoint", VERSION)
    parcels: dict[str, Parcel] = {}
    for key in [key for key in arrays if ":" in key]:
        kind, _, name = key.partition(":")
        parcels.setdefault(kind, Parcel(kind, {})).arrays[name] = arrays.pop(key)
    for key, now in _learned_under(engine.config).items():
        if settings.get(key) != now:
            difference = f"it has {key} = {settings.get(key)!r}, and the config {now!r}"
            raise InputError(f"{path} was learned under another config: {difference}")
    stored, versions = Snapshot(arrays, tuple(parcels.values())), settings.get("stages")
    try:
        engine.restore(upgrade(stored, versions or FIRST_VERSIONS, engine.config))
    except InputError as error:
        raise InputError(f"{path} cannot be resumed: {error}") from None


def _learned_under(config: Config) -> dict[str, Any]:
    """The settings that give the learned arrays their meaning."""
    band, prediction = config.band, config.prediction
    return {
        "band.channels": band.channels,
        "band.bandwidth_hz": band.bandwidth_hz,
        "band.center_hz": band.center_hz,
        "band.tuning_range_hz": band.tuning_range_hz and list(band.tuning_range_hz),
        "prediction.model": prediction.model,
        "bearings.model": config.bearings.model or prediction.model,
        "prediction.lead": prediction.lead,
    }
