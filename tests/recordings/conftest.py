import json
from types import SimpleNamespace

import numpy as np
import pytest

from notchcast.recordings import Hints, open_recording


@pytest.fixture
def read():
    """Everything that a recording yields, and what it says about itself."""

    def read(path, bearing_log=None, **hints):
        with open_recording(path, Hints(**hints), bearing_log) as recording:
            stretches = list(recording.stretches())
            described = recording.describe()
        observations = [each for stretch in stretches for each in stretch.observations()]
        return SimpleNamespace(
            **described,
            said=" ".join(described["notes"]),
            numbers=[each.pulse for each in observations],
            busy=np.concatenate([stretch.busy for stretch in stretches]),
            levels_db=np.concatenate([stretch.levels_db for stretch in stretches]),
            doa_deg=[None if o.doa_deg is None else o.doa_deg.tolist() for o in observations],
            observations=observations,
        )

    return read


@pytest.fixture
def write_sigmf(write):
    def write_sigmf(samples, datatype="cf32_le", zero=127.5, gz="", captures=None, **fields):
        parts = np.asarray(samples, complex).view(float) if datatype[0] == "c" else samples
        stored = {
            "u8": lambda: np.rint(parts * 127 + zero).astype("u1"),
            "i8": lambda: (parts * 127).astype("i1"),
            "i16_le": lambda: (parts * 32767).astype("<i2"),
            "i16_be": lambda: (parts * 32767).astype(">i2"),
            "f32_le": lambda: parts.astype("<f4"),
        }[datatype[1:]]()
        write(stored.tobytes(), f"iq.sigmf-data{gz}")
        meta = {"datatype": datatype, "sample_rate": 1.024e6, "version": "1.2.0"} | fields
        meta = {
            "global": {f"core:{key}": value for key, value in meta.items()},
            "captures": captures or [{"core:sample_start": 0, "core:frequency": 100e6}],
            "annotations": [],
        }
        return write(json.dumps(meta), f"iq.sigmf-meta{gz}")

    return write_sigmf
