import json
import os
import subprocess
import sys
import time

import msgpack
import numpy as np
import pytest
import scipy.io
import sigmf
import zmq

from notchcast import Config, Engine, InputError, Observation
from notchcast.rig.capture_replay import CaptureReplay
from notchcast.store.capture import CaptureWriter, read_capture
from notchcast.store.checkpoint import load_checkpoint, save_checkpoint
from notchcast.tools.launch import connect
from notchcast.tools.traffic import traffic
from notchcast_protocol import ServiceError

STATE = {"state_file": "state.npz"}


def knows_the_pattern(bench, service):
    """Sooner than one period, so that it cannot have been learned anew."""
    return bench.teach(bench.client(service), range(3, 8)).notched.tolist() == bench.hop(8)


def test_what_was_learned_survives_a_stop(bench):
    service = bench.start(storage=STATE)
    assert not knows_the_pattern(bench, service)
    bench.teach(bench.client(service), range(200))
    assert service.stop() == 0
    assert knows_the_pattern(bench, bench.start(storage=STATE, array={"elements": 4}))


def test_what_was_learned_survives_being_killed_during_a_checkpoint(bench):
    service, partial = bench.start(storage=STATE), bench.folder / ".state.npz.partial"
    client = bench.client(service)
    bench.teach(client, range(200))
    client.command("checkpoint", 60.0)
    os.mkfifo(partial)  # holds the next write part-way
    asker = bench.socket(zmq.REQ, service.config.sockets.control)
    asker.send(msgpack.packb({"v": 1, "command": "checkpoint"}))
    with partial.open("rb") as pipe:
        beginning = pipe.read(1000)
        service.process.kill()
        service.stop()
    partial.unlink()
    partial.write_bytes(beginning)
    service = bench.start(storage=STATE)
    assert knows_the_pattern(bench, service)
    assert service.stop() == 0


def test_a_reset_is_saved_and_a_latency_test_is_not(bench):
    service = bench.start(storage=STATE | {"checkpoint_interval_s": 0.1})
    bench.teach(bench.client(service), range(200))
    bench.command("latency", "--no-search", "--seconds", "1", "--budget", "1").check_returncode()
    service.stop()
    service = bench.start(storage=STATE | {"checkpoint_interval_s": 0.1})
    bench.command("latency", "--no-search", "--seconds", "1", "--budget", "1").check_returncode()
    assert knows_the_pattern(bench, service)

    def saved_state_is_untrained():
        engine = Engine()
        load_checkpoint(bench.folder / "state.npz", engine)
        return "learning" in engine.step(Observation(0, busy=bench.hop(0))).flags

    time.sleep(0.5)
    assert not saved_state_is_untrained()
    bench.client(service).command("reset")
    assert bench.eventually(saved_state_is_untrained)


def test_checkpoints_are_periodic(bench):
    service = bench.start(storage=STATE | {"checkpoint_interval_s": 0.1})
    bench.teach(bench.client(service), [0])
    assert bench.eventually((bench.folder / "state.npz").exists)


def test_a_state_file_that_cannot_be_used_is_named_and_kept(bench):
    path, small = bench.folder / "state.npz", Config.parse({"band": {"channels": 5}})
    save_checkpoint(path, small, Engine(small).snapshot())
    for content, words in (path.read_bytes(), "band.channels = 5"), (b"junk", "damaged"):
        path.write_bytes(content)
        with pytest.raises(InputError, match=f"{path}.*{words}"):
            bench.start(storage=STATE)
        assert path.read_bytes() == content


def test_any_damage_to_a_checkpoint_is_caught_or_harmless(tmp_path):
    engine, path, random = Engine(), tmp_path / "state.npz", np.random.default_rng(0)
    for pulse, fields in enumerate(traffic(16, pulses=50)):
        engine.step(Observation(pulse, **fields))
    saved = engine.snapshot()
    save_checkpoint(path, engine.config, saved)
    whole = path.read_bytes()
    for at in [*random.integers(len(whole), size=20), *range(0, 300, 7), *range(-300, 0, 7)]:
        for damaged in whole[:at], whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :]:
            path.write_bytes(damaged)
            try:
                load_checkpoint(path, engine)
            except InputError:
                continue
            for name, array in engine.snapshot().arrays.items():
                if not name.startswith("transmit."):
                    np.testing.assert_array_equal(array, saved.arrays[name])


def test_a_full_disk_keeps_the_old_checkpoint_and_stops_no_decision(bench):
    client = bench.client(bench.start(storage=STATE))
    client.command("checkpoint", 60.0)
    before = (bench.folder / "state.npz").read_bytes()
    bench.teach(client, range(10))
    (bench.folder / ".state.npz.partial").symlink_to("/dev/full")
    with pytest.raises(ServiceError, match="No space left"):
        client.command("checkpoint", 60.0)
    assert (bench.folder / "state.npz").read_bytes() == before
    assert bench.teach(client, range(10, 20)).valid


def test_two_services_cannot_share_a_state_file(bench):
    bench.start(storage=STATE)
    with pytest.raises(InputError, match="in use by another service"):
        bench.start(storage=STATE, sockets=bench.tcp_sockets())


def replay(*words):
    command = [sys.executable, "-m", "notchcast", "replay", *words]
    return subprocess.run(command, capture_output=True, text=True)


def test_a_capture_replays_bit_for_bit_and_exports(bench):
    chirp = Engine().step(Observation(0)).waveform
    np.save(bench.folder / "down.npy", np.conj(chirp))
    service = bench.start(storage={"capture_folder": "captures"}, waveform={"file": "down.npy"})
    client, fields, matrices = bench.client(service, ["matrix"]), traffic(16, pulses=200), []
    bench.teach(client, range(100))
    command = [sys.executable, "-m", "notchcast", "record", "--pulses", "62"]
    recorder = subprocess.Popen([*command, "--config", service.config_file], stdout=subprocess.PIPE)
    bench.eventually(lambda: client.command("status")["capture"])
    for pulse in range(100, 160):
        if pulse == 110:
            client.command("waveform", 120.0, samples=chirp.tobytes(), from_pulse=115)
        if pulse == 130:
            client.command("reset")
        if pulse == 140:
            client.send(Observation(139))
            client.send(Observation(140, busy=[1]))
        client.send(Observation(pulse, hold_pulses=4 * (pulse == 150), **fields[pulse]))
        matrices.append(client.decision(pulse + 1, 10.0).matrix)
    path = recorder.communicate(timeout=60)[0].decode().strip()
    (bench.folder / "down.npy").unlink()

    result = json.loads(replay(path, "--json", "--export", bench.folder / "out.mat").stdout)
    assert (result["observations"], result["identical"], result["complete"]) == (62, True, True)
    exported = scipy.io.loadmat(bench.folder / "out.mat")
    np.testing.assert_array_equal(exported["matrix"], np.stack(matrices, axis=-1))
    assert exported["pulse"].ravel().tolist() == list(range(101, 161))
    replay(path, "--export", bench.folder / "out.sigmf-meta").check_returncode()
    recording = sigmf.fromfile(bench.folder / "out.sigmf-meta")
    recording.validate()
    np.testing.assert_array_equal(recording.read_samples(), np.hstack(matrices).T)
    assert "exists" in replay(path, "--export", bench.folder / "out.mat").stderr


def test_a_cut_capture_opens_and_a_changed_one_shows_its_first_difference(bench):
    client = bench.client(bench.start(storage={"capture_folder": "."}))
    path = bench.folder / client.command("record", pulses=20)["name"]
    bench.teach(client, range(20))
    bench.eventually(lambda: client.command("status")["capture"]["finished"])
    records, whole = list(read_capture(path)), path.read_bytes()

    for content in whole[:-40], whole[:-40] + bytes(4096):
        path.write_bytes(content)
        cut = CaptureReplay(path)
        assert (len(list(cut)), cut.complete, cut.differences) == (19, False, 0)

    kind, frame, outcome = records[8]
    records[8] = kind, frame, msgpack.packb(msgpack.unpackb(outcome) | {"scale": 9.0})
    writer = CaptureWriter(bench.folder / "changed.capture")
    writer.write(records)
    writer.close()
    result = replay(writer.path)
    assert result.returncode == 1
    assert "first at pulse 7: 'scale' was 9.0" in result.stdout


def test_a_warm_start_learns_from_a_recording(bench):
    recording = bench.folder / "waterfall.csv"
    np.savetxt(recording, [bench.hop(pulse) for pulse in range(200)], "%d", ",")
    config_file = bench.config_file()
    command = [sys.executable, "-m", "notchcast", "serve", "--warm-start", recording]
    process = bench.enter_context(subprocess.Popen([*command, "--config", config_file]))
    bench.callback(process.terminate)
    client = bench.enter_context(connect(Config.load(config_file), timeout_s=120.0))
    assert bench.teach(client, range(3, 8)).notched.tolist() == bench.hop(8)


def test_a_bank_and_a_moving_carrier_are_served_and_captured(bench):
    lengths, rng = [256, 400, 320], np.random.default_rng(0)
    codes = [np.exp(2j * np.pi * rng.random(length)) for length in [*lengths, 400]]
    for index, code in enumerate(codes):
        np.save(bench.folder / f"{index}.npy", code)
    service = bench.start(
        storage={"capture_folder": "captures"},
        band={"tuning_range_hz": [9.97e9, 10.03e9]},
        waveform={"files": ["0.npy", "1.npy", "2.npy"]},
    )
    client = bench.client(service, ["state", "matrix", "int16"])
    assert client.command("describe")["lengths"] == lengths
    for pulse, hz in enumerate(rng.uniform(9.97e9, 10.03e9, 4).repeat(8)):
        if pulse == 3:  # within a hold
            name = client.command("record", pulses=29)["name"]
        if pulse == 16:
            bench.command(
                "ctl", "waveform", bench.folder / "3.npy", "--index", "1"
            ).check_returncode()
        keys = {"center_hz": hz, "next_center_hz": hz, "hold_pulses": 20 * (pulse == 1)}
        client.send(Observation(pulse, busy=[0] * 16, waveform=pulse % 3, survey=True, **keys))
        decision, index = client.decision(pulse + 1, 10.0), pulse % 3
        assert (decision.waveform_index, decision.center_hz) == (index, hz)
        assert decision.matrix_int16.shape == (16, lengths[index], 2)
        assert len(decision.p_busy_range) == 26
        code = codes[3 if index == 1 and pulse >= 16 else index]
        np.testing.assert_allclose(decision.matrix[0], code, atol=1e-3)
    bench.eventually(lambda: client.command("status")["capture"]["finished"])
    for file in bench.folder.glob("*.npy"):
        file.unlink()
    result = json.loads(replay(bench.folder / "captures" / name, "--json").stdout)
    assert (result["observations"], result["identical"]) == (29, True)
