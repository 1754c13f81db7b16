import json
import tarfile
import zipfile

import numpy as np
import pytest
from scipy.io import wavfile

from notchcast import InputError


def tone(cycles_per_sample, pulses=8, noise=0.0):
    n = np.arange(1024 * pulses)
    hiss = np.random.default_rng(0).normal(0, noise, (len(n), 2)) @ [1, 1j]
    return 0.5 * np.exp(2j * np.pi * cycles_per_sample * n) + hiss


def busy_channels(got):
    return [np.flatnonzero(row).tolist() for row in got.busy]


@pytest.mark.parametrize("datatype", ["cu8", "ci8", "ci16_le", "ci16_be", "cf32_le"])
@pytest.mark.parametrize("noise", [0.0, 0.002, 0.05])
@pytest.mark.parametrize(("frequency", "channel"), [(0.2, 11), (-0.3337, 2), (5 / 32, 10)])
def test_one_tone_in_any_type_is_one_sub_channel(
    read, write_sigmf, datatype, noise, frequency, channel
):
    got = read(write_sigmf(tone(frequency, noise=noise), datatype))
    assert busy_channels(got) == [[channel]] * 8
    assert (got.band_hz, got.rate_hz) == ((99.488e6, 100.512e6), 1000)


@pytest.mark.parametrize("zero", [127, 127.5, 128])
def test_an_integers_zero_is_no_signal(read, write_sigmf, zero):
    got = read(write_sigmf(tone(0.21), "cu8", zero=zero), channels=5)
    assert busy_channels(got) == [[3]] * 8


@pytest.mark.parametrize("noise", [0.0, 0.01])
def test_a_strong_carrier_at_the_centre_is_a_signal(read, write_sigmf, noise):
    got = read(write_sigmf(tone(0.0, noise=noise), "cu8"), channels=5)
    assert busy_channels(got) == [[2]] * 8


def test_real_samples_cover_half_the_rate(read, write_sigmf):
    got = read(write_sigmf(tone(0.2).real, "rf32_le"))
    assert (got.band_hz, busy_channels(got)) == ((100e6, 100.512e6), [[6]] * 8)


def test_antennas_are_averaged(read, write_sigmf):
    got = read(write_sigmf(np.column_stack([tone(0.2), tone(-0.2)]).ravel(), num_channels=2))
    assert busy_channels(got) == [[4, 11]] * 8


def test_any_name_of_the_set_opens_it(read, write_sigmf, tmp_path):
    meta = write_sigmf(tone(0.2))
    data = meta.with_suffix(".sigmf-data")
    paths = [meta, data, meta.with_suffix("")]
    for name, mode in ("a.sigmf", "w"), ("a.sigmf.gz", "w:gz"), ("a.sigmf.xz", "w:xz"):
        with tarfile.open(tmp_path / name, mode) as archive:
            for member in meta, data:
                archive.add(member, f"a/a{member.suffix}")
        paths.append(tmp_path / name)
    with zipfile.ZipFile(tmp_path / "a.sigmf.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for member in meta, data:
            archive.write(member, f"a/a{member.suffix}")
        archive.writestr("__MACOSX/a/._a.sigmf-meta", b"\0\5")
    for path in *paths, tmp_path / "a.sigmf.zip":
        assert busy_channels(read(path)) == [[11]] * 8


def test_gzipped_parts(read, write_sigmf):
    assert busy_channels(read(write_sigmf(tone(0.2), gz=".gz"))) == [[11]] * 8


@pytest.mark.parametrize("datatype", ["cu8", "ci16_le", "cf32_le"])
def test_samples_cut_short_are_read_to_the_last_whole_pulse(read, write_sigmf, datatype):
    data = write_sigmf(tone(0.2), datatype).with_suffix(".sigmf-data")
    data.write_bytes(data.read_bytes()[:-3])
    assert busy_channels(read(data)) == [[11]] * 7


@pytest.mark.parametrize(("header", "trailer"), [(4098, 0), (0, 5000), (44, 6), (44, 5001)])
def test_bytes_around_the_samples_are_skipped(read, write, write_sigmf, header, trailer):
    samples = tone(0.2, noise=0.05)
    clean = write_sigmf(samples, "ci16_le")
    expected_db = read(clean).levels_db
    write(b"h" * header + clean.with_suffix(".sigmf-data").read_bytes() + b"t" * trailer, "iq.bin")
    captures = [{"core:sample_start": 0, "core:header_bytes": header}]
    meta = write_sigmf(
        samples, "ci16_le", captures=captures, dataset="iq.bin", trailing_bytes=trailer
    )
    assert np.array_equal(read(meta).levels_db, expected_db)


def test_a_pulse_with_a_nan_has_no_reading(read, write_sigmf):
    samples = tone(0.2)
    samples[1500] = np.nan
    assert read(write_sigmf(samples)).busy[:3, 11].tolist() == [1, -1, 1]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("cf32_le", "cq32", "not valid SigMF"),
        ('"core:datatype"', '"type"', "not valid SigMF"),
        ('"global"', '"Global"', "has no 'global'"),
        ("}]", "]", "line 1 column"),
        ("1024000.0", '"fast"', "core:sample_rate is 'fast'"),
        ("}]", '}, {"core:sample_start": 9, "core:frequency": 1}]', "retuned"),
    ],
)
def test_bad_metadata_is_explained(read, write_sigmf, old, new, message):
    meta = write_sigmf(tone(0.2))
    meta.write_text(meta.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        read(meta)


def test_missing_samples_are_explained(read, write_sigmf):
    meta = write_sigmf(tone(0.2))
    meta.with_suffix(".sigmf-data").unlink()
    with pytest.raises(InputError, match="sigmf-data is missing"):
        read(meta)


def archive_of_two(write_sigmf, path, mode="w"):
    with tarfile.open(path, mode) as archive:
        for name, frequency, datatype in ("up", 0.2, "ci16_le"), ("down", -0.2, "cf32_le"):
            meta = write_sigmf(tone(frequency, noise=0.01), datatype)
            for member in meta, meta.with_suffix(".sigmf-data"):
                archive.add(member, f"{name}/{name}{member.suffix}")
    return path


def test_each_recording_of_an_archive_keeps_its_own_header(read, write_sigmf, tmp_path):
    path = archive_of_two(write_sigmf, tmp_path / "two.sigmf")
    assert busy_channels(read(path, recording="up")) == [[11]] * 8
    assert busy_channels(read(path, recording="down/down")) == [[4]] * 8
    for wanted in None, "sideways":
        with pytest.raises(InputError, match="--recording: 'up/up', 'down/down'"):
            read(path, recording=wanted)


@pytest.mark.parametrize("packing", ["", "gz", "xz", "zip"])
def test_an_archive_cut_short_is_explained(read, write_sigmf, tmp_path, packing):
    path = tmp_path / f"two.sigmf.{packing}".rstrip(".")
    archive_of_two(write_sigmf, path, f"w:{packing.replace('zip', '')}")
    path.write_bytes(path.read_bytes()[:20_000])
    with pytest.raises(InputError, match="damaged or cut short"):
        read(path, recording="up")


def test_a_header_is_skipped_in_a_sigmf_data_file_too(read, write_sigmf):
    samples = tone(0.2, noise=0.05)
    expected_db = read(write_sigmf(samples, "ci16_le")).levels_db
    captures = [{"core:sample_start": 0, "core:header_bytes": 4099}]
    meta = write_sigmf(samples, "ci16_le", captures=captures)
    data = meta.with_suffix(".sigmf-data")
    data.write_bytes(b"h" * 4099 + data.read_bytes())
    assert np.array_equal(read(meta).levels_db, expected_db)
    meta.write_text(meta.read_text().replace("4099", "-4"))
    with pytest.raises(InputError, match="core:header_bytes is -4"):
        read(meta)


@pytest.mark.parametrize("first", [0, 5_000_001])
@pytest.mark.parametrize(
    ("kept", "resumed", "numbers"),
    [(2048, 5120, [0, 1, 5, 6, 7]), (2500, 2600, [0, 1, 3, 4, 5, 6, 7]), (2500, 2500, range(8))],
)
def test_lost_samples_are_lost_pulses(read, write_sigmf, first, kept, resumed, numbers):
    stream = tone(0.2, noise=0.05)
    whole_db = read(write_sigmf(stream)).levels_db
    captures = [
        {"core:sample_start": 0, "core:global_index": first},
        {"core:sample_start": kept, "core:global_index": first + resumed},
    ]
    got = read(write_sigmf(np.r_[stream[:kept], stream[resumed:]], captures=captures))
    assert (got.numbers, got.lost_pulses) == (list(numbers), 8 - len(numbers))
    np.testing.assert_allclose(got.levels_db, whole_db[numbers], atol=1e-3)


def test_a_split_recording_counts_from_its_offset(read, write_sigmf):
    meta = write_sigmf(tone(0.2), offset=10**6)
    captures = [
        {"core:sample_start": 10**6 + start, "core:global_index": 10**6 + index}
        for start, index in ((0, 0), (4096, 6144))
    ]
    meta.write_text(json.dumps(json.loads(meta.read_text()) | {"captures": captures}))
    assert read(meta).numbers == [0, 1, 2, 3, 6, 7, 8, 9]


@pytest.mark.parametrize(
    ("name", "datatype", "given"),
    [("a.cu8", "cu8", None), ("a.CS16.gz", "ci16_le", None), ("a.bin", "ci16_be", "ci16_be")],
)
def test_raw_samples_read_as_sigmf_does(read, write, write_sigmf, name, datatype, given):
    meta = write_sigmf(tone(0.2, noise=0.05), datatype)
    raw = write(meta.with_suffix(".sigmf-data").read_bytes(), name)
    got, expected = read(raw, datatype=given, sample_rate_hz=1.024e6, center_hz=100e6), read(meta)
    assert (got.band_hz, got.rate_hz) == (expected.band_hz, expected.rate_hz)
    assert np.array_equal(got.levels_db, expected.levels_db)


def test_raw_samples_may_begin_as_gzip_does(read, write):
    assert read(write(b"\x1f\x8b" * 2048, "a.cu8"), sample_rate_hz=1e6).pulses == 2


@pytest.mark.parametrize(
    ("name", "hints", "message"),
    [
        ("a.cu8", {}, "--datatype cu8 --sample-rate HZ"),
        ("a.bin", {}, r"--datatype cu8\|ci8"),
        ("a.bin", {"sample_rate_hz": 1e6, "datatype": "int"}, "'int' is not a datatype"),
    ],
)
def test_raw_samples_ask_for_what_they_lack(read, write, name, hints, message):
    with pytest.raises(InputError, match=message):
        read(write(bytes(4096), name), **hints)


TIME = np.arange(2**17)


def hiss():
    return np.random.default_rng(7).normal(0, 0.01, (len(TIME), 2)) @ [1, 1j]


def chirp(period, width=0.9):
    return 0.2 * np.exp(2j * np.pi * np.cumsum(width * (TIME % period / period - 0.5)))


@pytest.mark.parametrize(
    ("interference", "least", "most"),
    [
        (0, 1024, 1024),
        (chirp(30_000), 1024, 1024),
        (10 * hiss()[::-1] * (TIME % 9000 < 7000), 1024, 1024),
        (chirp(70), 16, 32),
        (chirp(400), 32, 128),
        (chirp(130, width=0.5), 16, 64),
        (chirp(130) * (len(TIME) / 2 < TIME), 16, 64),
    ],
    ids=["noise", "slow sweep", "frames", "fast", "slower", "half the band", "half the time"],
)
def test_a_pulse_is_as_short_as_the_interference_needs(
    read, write_sigmf, interference, least, most
):
    got = read(write_sigmf(hiss() + interference))
    assert least <= got.pulse_samples <= most
    assert f"A pulse is {got.pulse_samples} samples" in got.said


def test_the_shortest_pulse_keeps_every_bins_noise(read, write_sigmf):
    got = read(write_sigmf(hiss()[:16384] * 3, "cu8", zero=127), pulse_samples=16)
    power = np.mean(10 ** (got.levels_db / 10), axis=0)
    np.testing.assert_allclose(power, 2 * 0.03**2 / 16, rtol=0.15)
    assert got.busy.mean() < 0.002


def test_an_archives_checksum_is_checked(read, write_sigmf, tmp_path):
    path = archive_of_two(write_sigmf, tmp_path / "two.sigmf.gz", "w:gz")
    packed = bytearray(path.read_bytes())
    packed[-6] ^= 1
    path.write_bytes(packed)
    with pytest.raises(InputError, match="damaged"):
        read(path, recording="up")


@pytest.mark.parametrize("peak", [1e3, 1e25])
def test_one_wild_sample_hides_nothing_on_other_pulses(read, write_sigmf, peak):
    samples = 1e-4 * tone(0.2, noise=0.01)
    samples[1024 * 3 + 500] = peak
    busy = busy_channels(read(write_sigmf(samples), pulse_samples=1024))
    assert busy[:3] + busy[4:] == [[11]] * 7


@pytest.mark.parametrize("datatype", [None, "cf32_le"])
@pytest.mark.parametrize(
    ("name", "save", "message"),
    [
        ("iq.npy", np.save, "a NumPy file"),
        ("iq.wav", lambda path, iq: wavfile.write(path, 10**6, iq), "a WAV file"),
        ("iq.csv", np.savetxt, "but text"),
    ],
)
def test_another_format_is_not_taken_for_raw_samples(read, tmp_path, name, save, message, datatype):
    save(tmp_path / name, tone(0.2).view(float).reshape(-1, 2))
    with pytest.raises(InputError, match=message):
        read(tmp_path / name, sample_rate_hz=1e6, datatype=datatype)
