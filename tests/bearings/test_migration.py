"""Version 1 of both trackers' state, after 200 pulses of one weaving bearing and one helix."""

import gzip
from pathlib import Path

import numpy as np
import pytest

from notchcast import Config, Engine, Observation
from notchcast.store.checkpoint import load_checkpoint


@pytest.fixture
def engine(tmp_path):
    packed = Path(__file__).with_name("tracks-1.npz.gz").read_bytes()
    (tmp_path / "tracks.npz").write_bytes(gzip.decompress(packed))
    engine = Engine(Config.parse({"band": {"channels": 1}}))
    load_checkpoint(tmp_path / "tracks.npz", engine)
    return engine


def test_a_bearing_track_coasts_along_the_weave_that_it_had_learned(engine):
    coasted = [engine.step(Observation(pulse)).doa_deg[0] for pulse in range(200, 230)]
    assert coasted == pytest.approx(20 + 5 * np.sin(np.arange(201, 231) / 9), abs=1e-3)


def test_a_located_emitter_keeps_its_fixes_for_training(engine):
    fixes = next(p for p in iter(engine.request, None) if p.stage == "positions").arrays
    angle = np.arange(200) / 20
    helix_m = np.column_stack([500 * np.cos(angle), 3000 + 500 * np.sin(angle), np.arange(200)])
    assert fixes["id"].tolist() == [7]
    np.testing.assert_allclose(fixes["samples"][:, 1:], helix_m)
