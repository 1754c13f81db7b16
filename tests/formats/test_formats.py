"""Files as version 1 of each stored format wrote them. They must open in every later version."""

import gzip
from pathlib import Path

import numpy as np
import pytest

from notchcast import Config, Engine, Observation
from notchcast.engine.parcel import Parcel
from notchcast.engine.transmit import prepare
from notchcast.rig.capture_replay import CaptureReplay, replay_capture
from notchcast.store.checkpoint import load_checkpoint
from notchcast.store.migrations import transmit
from notchcast.trajectory.model import TrackModel
from notchcast.trajectory.track import Track


@pytest.fixture
def stored(tmp_path):
    def unpack(name):
        packed = Path(__file__).with_name(f"{name}.gz").read_bytes()
        (tmp_path / name).write_bytes(gzip.decompress(packed))
        return tmp_path / name

    return unpack


def test_a_checkpoint_still_knows_its_hops_and_its_bearing(stored):
    engine = Engine(Config.parse({"band": {"channels": 4}}))
    load_checkpoint(stored("checkpoint-1.npz"), engine)
    for pulse, channel in enumerate([0, 3, 2]):
        decision = engine.step(Observation(pulse, busy=np.arange(4) == channel))
    assert decision.p_busy.round().tolist() == [1, 0, 0, 0]
    assert decision.doa_deg == pytest.approx([25])


def test_a_capture_still_replays(stored):
    replay = CaptureReplay(stored("run-1.capture"))
    assert [decision.notched.argmax() for decision in replay] == [2, 0, 3] * 3 + [2]
    assert replay.complete


def test_a_capture_that_differs_says_that_it_is_older(stored, capsys):
    assert replay_capture(stored("run-1.capture"), None, as_json=False) == 1
    assert "An earlier notchcast made this capture" in capsys.readouterr().out


def test_a_track_model_still_follows_its_helix(stored):
    angle = np.arange(200) / 20
    helix_m = 500 * np.column_stack([np.cos(angle), np.sin(angle), angle / 50])
    forecast = TrackModel.load(stored("model-1.npz")).forecast(Track.of(np.arange(200.0), helix_m))
    np.testing.assert_allclose(forecast.position_m[100:-1, 0], helix_m[101:], atol=1.0)


def test_a_waveform_whose_pieces_were_stored_as_floats_is_sent_the_same():
    config, samples = Config(), np.exp(1j * np.linspace(-40, 40, 1024) ** 2)
    today = prepare(config, Parcel("waveform", {"samples": samples}))
    floats = {name: today.arrays[name].view(np.float32) for name in ("pieces", "lap", "whole")}
    migrated = transmit.MIGRATIONS[0].parcel(Parcel("waveform", today.arrays | floats), config)
    sent = []
    for parcel in today, migrated:
        (engine := Engine(config)).install(parcel)
        sent.append(engine.step(Observation(0, busy=np.arange(16) == 3)))
    assert sent[0].notched.any()
    np.testing.assert_array_equal(sent[0].matrix, sent[1].matrix)
