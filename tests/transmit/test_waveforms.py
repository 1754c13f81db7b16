import json
from types import SimpleNamespace

import numpy as np
import pytest

from notchcast.config import Config
from notchcast.engine.geometry import steering
from notchcast.engine.parcel import Parcel
from notchcast.engine.transmit import Transmitter, load_waveform, prepare
from notchcast.errors import InputError
from notchcast_kernels.transmit import pulse, samples, spectrum
from notchcast_protocol.receiver import matched_filter


def write_sigmf(path, data, datatype="cf32_le", **fields):
    data.tofile(path.with_suffix(".sigmf-data"))
    core = {"datatype": datatype, "version": "1.2.0"} | fields
    meta = {"global": {f"core:{k}": v for k, v in core.items()}, "annotations": []}
    path.with_suffix(".sigmf-meta").write_text(
        json.dumps(meta | {"captures": [{"core:sample_start": 0}]})
    )
    return path.with_suffix(".sigmf-meta")


def test_a_config_takes_its_length_from_the_file(tmp_path, code):
    np.save(tmp_path / "pulse.npy", 0.5 * code(700))
    (tmp_path / "radar.toml").write_text('[waveform]\nfile = "pulse.npy"')
    config = Config.load(tmp_path / "radar.toml")
    sent = Transmitter(config).decide(np.zeros(16), np.zeros((0, 4)), None)
    assert config.waveform.samples == 700
    np.testing.assert_allclose(sent.matrix()[0], 0.5 * code(700), atol=1e-6)


@pytest.mark.parametrize(
    "saved",
    [lambda x: x[None], lambda x: x[:, None], lambda x: x.astype(">c16"), lambda x: x[::-1][::-1]],
)
def test_npy_as_people_save_it(tmp_path, code, saved):
    np.save(tmp_path / "a.npy", saved(code(64)))
    np.testing.assert_array_equal(load_waveform(tmp_path / "a.npy"), code(64).astype(np.complex64))


def test_sigmf_floats_integers_and_channels(tmp_path, code):
    matrix = code(4, 64).astype(np.complex64)
    meta = write_sigmf(tmp_path / "mimo", matrix.T.copy(), num_channels=4, sample_rate=1e8)
    for path in meta, meta.with_suffix(".sigmf-data"):
        np.testing.assert_array_equal(load_waveform(path, 1e8), matrix)
    with pytest.raises(InputError, match=r"sampled at 1e\+08 Hz"):
        load_waveform(meta, 2e8)
    counts = (matrix[0].view(np.float32) * 16384).astype("<i2")
    loaded = load_waveform(write_sigmf(tmp_path / "counts", counts, "ci16_le"))
    np.testing.assert_allclose(loaded, matrix[0] / 2, atol=1e-4)
    with pytest.raises(InputError, match="hash"):
        load_waveform(write_sigmf(tmp_path / "damaged", matrix[0], sha512="0" * 128))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (np.zeros(64), "largest sample is 0"),
        (np.array([1, np.nan] * 32), "largest sample is nan"),
        (np.ones((64, 2)), "I and Q"),
        (np.ones((2, 3, 64)), "vector or a Q × N"),
        (np.ones(70_000), "too long"),
        (np.array(["a"] * 64), "must be numbers"),
        (np.array([{}, {}]), "cannot read"),
    ],
)
def test_bad_files_name_their_fault(tmp_path, content, message):
    np.save(tmp_path / "bad.npy", content)
    with pytest.raises(InputError, match=f"bad.npy: .*{message}"):
        load_waveform(tmp_path / "bad.npy")


@pytest.mark.parametrize("name", ["absent.npy", "absent.sigmf-meta", "pulse.csv"])
def test_a_missing_file_is_an_input_error(tmp_path, name):
    with pytest.raises(InputError, match=name):
        Config.parse({"waveform": {"file": name}}, tmp_path)


@pytest.mark.parametrize(
    ("shape", "message"), [((1000,), r"need \(1024,\)"), ((1024, 16), "transpose")]
)
def test_a_waveform_of_the_wrong_shape_is_refused(code, shape, message):
    with pytest.raises(InputError, match=message):
        prepare(Config(), Parcel("waveform", {"samples": code(*shape)}))


def test_a_parcel_for_other_settings_is_refused(shared, code):
    parcel = prepare(Config(), Parcel("waveform", {"samples": code(1024)}))
    with pytest.raises(InputError, match="not prepared for these settings"):
        shared("small").transmitter.install(parcel)


def test_a_loud_waveform_is_scaled_to_fit(bench, code):
    sent = bench("small").install(3000 * code(256)).send()
    assert sent.scale == pytest.approx(1 / 3000)
    assert 0.9999 < np.abs(sent.matrix()).max() <= 1


def test_a_mimo_matrix_is_notched_and_nulled(bench, code, size):
    rig = bench(size)
    chirp_id, matrix = rig.transmitter.waveform_id, code(rig.elements, rig.samples)
    np.testing.assert_allclose(rig.install(matrix).send().matrix(), matrix, atol=1e-5)
    assert rig.transmitter.waveform_id != chirp_id
    sent = rig.send([1, 3], [30.0, 32.0, -50.0])
    published = sent.matrix()
    assert (sent.weights, sent.waveform, sent.nulled.tolist()) == (None, None, [1, 1, 1])
    assert 0.9999 < np.abs(published).max() <= 1
    assert min(rig.depth_db(row, sent.notched) for row in published[::5]) >= 60
    assert rig.null_db(sent, [30, 32, -50]) >= 100
    assert sent.energy_kept == pytest.approx(np.mean(np.abs(published / sent.scale) ** 2), rel=1e-3)
    np.testing.assert_allclose(sent.matrix_int16() @ [1, 1j], published * 32767, atol=2)


def test_a_mimo_matrix_has_its_look_direction_guarded(bench, code):
    rig = bench().install(code(16, 1024))
    plain, sent = rig.send(), rig.send([], [1.0, 7.0])
    gain = rig.field(sent.matrix() / sent.scale, 0) / rig.field(plain.matrix(), 0)
    assert sent.nulled.tolist() == [0, 1]
    assert gain[0] >= abs(sent.look_gain) >= 10**-0.15


def test_read_only_parcels_need_no_new_compilation(bench, code):
    rig = bench("small")
    for shape in (256,), (8, 256):
        parcel = prepare(rig.config, Parcel("waveform", {"samples": code(*shape)}))
        for array in parcel.arrays.values():
            array.flags.writeable = False
        rig.transmitter.install(parcel)
        rig.send([1], [30], look=3).matrix_int16()
    kernels = pulse.notch_pulse, spectrum.sum_runs, spectrum.project_runs, samples.fit_full_scale
    assert [len(kernel.signatures) for kernel in kernels] == [1] * 4


def test_the_matched_filter_gives_one_peak_whatever_the_nulls(shared):
    rig, ahead = shared(), np.ones(16)
    for busy, bearings in ([], []), ([2], [9.0]), ([5, 6], [-20.0, 30.0]):
        sent = rig.send(busy, bearings)
        peak = np.convolve(ahead @ sent.matrix(), matched_filter(sent, ahead), "valid")
        assert peak == pytest.approx(1, abs=1e-5)


def test_the_matched_filter_finds_the_echo_and_rejects_the_interferer(shared):
    rig = shared()
    sent = rig.send([11], [30.0])
    a = steering(rig.config.array, 2.0)
    tone = 300 * np.exp(2j * np.pi * (11.37 / 16 - 0.5) * np.arange(4000))
    received = tone + np.pad(0.5j * (a @ sent.matrix()), (1500, 1476))
    for decision in sent, SimpleNamespace(waveform=None, matrix=sent.matrix()):
        profile = np.convolve(received, matched_filter(decision, a), "valid")
        assert np.abs(profile).argmax() == 1500
        assert profile[1500] == pytest.approx(0.5j, abs=1e-3)
    assert matched_filter(decision).shape == (16, 1024)
    assert np.convolve(sent.waveform, matched_filter(sent))[1023] == pytest.approx(1, abs=1e-5)
    assert not matched_filter(shared(notch={"barrage": "mute"}).send(range(16))).any()
