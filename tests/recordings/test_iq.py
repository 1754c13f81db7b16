import tarfile

import numpy as np
import pytest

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
def test_an_integers_zero_is_no_signal_but_a_carrier_is(read, write_sigmf, zero):
    for frequency, channel in (0.21, 3), (0.0, 2):
        got = read(write_sigmf(tone(frequency), "cu8", zero=zero), channels=5)
        assert busy_channels(got) == [[channel]] * 8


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
    for name, mode in ("a.sigmf", "w"), ("a.sigmf.gz", "w:gz"):
        with tarfile.open(tmp_path / name, mode) as archive:
            for member in meta, data:
                archive.add(member, f"a/a{member.suffix}")
        paths.append(tmp_path / name)
    for path in paths:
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
