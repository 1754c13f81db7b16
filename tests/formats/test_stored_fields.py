"""What each stage stores is on record for its version, in stored_fields/."""

from pathlib import Path

import numpy as np
import pytest

from notchcast import Config, Engine, InputError, Observation
from notchcast.engine.occupancy import MODELS
from notchcast.engine.positions import horizons
from notchcast.engine.snapshot import split_records
from notchcast.store import checkpoint
from notchcast.store.migrations import VERSIONS
from notchcast_kernels.positions.forecaster import untrained_model


def engine_in_use(model="ensemble"):
    engine = Engine(Config.parse({"band": {"channels": 5}, "prediction": {"model": model}}))
    engine.step(Observation(0, busy=[0, 1, 0, 0, 0], doa_deg=[30], positions_m=[[1, 9e3, 1]]))
    return engine


@pytest.fixture(scope="module")
def stored():
    snapshots = [engine_in_use(model).snapshot() for model in MODELS]
    return {
        f"{name} {field.dtype} {field.shape}"
        for snapshot in snapshots
        for name, field in split_records(snapshot.arrays).items()
    }


@pytest.mark.parametrize("stage", VERSIONS)
def test_stored_fields_change_only_with_a_new_version(stored, stage):
    record = Path(__file__).with_name("stored_fields") / f"{stage}-{VERSIONS[stage]}.txt"
    fields = sorted(line for line in stored if line.startswith(f"{stage}."))
    if not record.exists():
        record.write_text("\n".join(fields) + "\n")
        pytest.fail(f"a new version: commit {record}")
    assert fields == record.read_text().splitlines(), f"add one to store/migrations/{stage}.py"


def test_the_position_model_changes_only_with_a_new_version():
    """It is stored as a parcel, beside the stage's fields."""
    model = untrained_model(horizons(Config()))._asdict()
    fields = sorted(f"{name} {array.dtype} {array.shape}" for name, array in model.items())
    folder, version = Path(__file__).with_name("stored_fields"), VERSIONS["positions"]
    records = [folder / f"position-model-{n}.txt" for n in range(1, version + 1)]
    on_record = [record.read_text().splitlines() for record in records if record.exists()]
    if [fields] != on_record[-1:] and not records[-1].exists():
        records[-1].write_text("\n".join(fields) + "\n")
        pytest.fail(f"a new version: commit {records[-1]}")
    assert fields == on_record[-1], "migrate the parcel in store/migrations/positions.py"


def test_fields_are_matched_by_name_not_by_place():
    engine, other = engine_in_use(), engine_in_use()
    engine.step(Observation(1, doa_deg=[31]))
    snapshot = engine.snapshot()
    reordered = {}
    for name, array in snapshot.arrays.items():
        names = array.dtype.names
        dtype = [(field, array.dtype[field]) for field in names[::-1]] if names else array.dtype
        reordered[name] = np.empty(array.shape, dtype)
        for field in names or [...]:
            reordered[name][field] = array[field]
    assert any(array.dtype.names for array in reordered.values())
    other.restore(snapshot._replace(arrays=reordered))
    np.testing.assert_equal(split_records(other.snapshot().arrays), split_records(snapshot.arrays))


def test_a_later_version_of_a_stage_is_refused(tmp_path, monkeypatch):
    engine = engine_in_use()
    monkeypatch.setattr(checkpoint, "VERSIONS", VERSIONS | {"bearings": VERSIONS["bearings"] + 1})
    checkpoint.save_checkpoint(tmp_path / "state", engine.config, engine.snapshot())
    with pytest.raises(InputError, match="bearings state is from a later notchcast"):
        checkpoint.load_checkpoint(tmp_path / "state", engine)
