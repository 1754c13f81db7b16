"""Bringing stored state up to date. A stage's version is one more than its number of migrations."""

from collections.abc import Mapping

from notchcast.config import Config
from notchcast.engine.parcel import Parcel
from notchcast.engine.snapshot import Snapshot
from notchcast.errors import InputError
from notchcast.store.migrations import bearings, occupancy, positions, sensing, transmit
from notchcast.store.migrations.migration import Fields, Migration

_MIGRATIONS = {
    "sensing": sensing.MIGRATIONS,
    "occupancy": occupancy.MIGRATIONS,
    "bearings": bearings.MIGRATIONS,
    "positions": positions.MIGRATIONS,
    "transmit": transmit.MIGRATIONS,
}
VERSIONS = {stage: 1 + len(migrations) for stage, migrations in _MIGRATIONS.items()}

# Version 1 of the checkpoint and the capture gave no versions, and had other names for the stages.
FIRST_VERSIONS = dict.fromkeys(VERSIONS, 1)
_FIRST_NAMES = {
    "sensor": "sensing",
    "predictor": "occupancy",
    "tracker": "bearings",
    "transmitter": "transmit",
}


def upgrade(snapshot: Snapshot, versions: Mapping[str, int], config: Config) -> Snapshot:
    """`versions` and `config` are those that it was stored under."""
    stages: dict[str, Fields] = {}
    for key, array in snapshot.arrays.items():
        stage, _, name = key.partition(".")
        stages.setdefault(_FIRST_NAMES.get(stage, stage), {})[name] = array
    arrays: Fields = {}
    for stage, fields in stages.items():
        for migration in _pending(stage, versions):
            fields = migration.fields(fields, config)
        arrays |= {f"{stage}.{name}": array for name, array in fields.items()}
    parcels = tuple(upgrade_parcel(parcel, versions, config) for parcel in snapshot.parcels)
    return Snapshot(arrays, parcels, snapshot.timeline)


def upgrade_parcel(parcel: Parcel, versions: Mapping[str, int], config: Config) -> Parcel:
    for migration in _pending(parcel.stage, versions):
        parcel = migration.parcel(parcel, config)
    return parcel


def _pending(stage: str, versions: Mapping[str, int]) -> list[Migration]:
    if versions[stage] > VERSIONS.get(stage, 0):
        raise InputError(f"its {stage} state is from a later notchcast")
    return _MIGRATIONS[stage][versions[stage] - 1 :]
