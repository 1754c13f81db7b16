import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from notchcast.config import Config
from notchcast.engine.transmit import Transmitter, notch_mask
from notchcast.engine.transmit.leaks import find_leaks, keep_runs
from notchcast.errors import InputError

quick = settings(derandomize=True, deadline=None, max_examples=25, database=None)
seeds = st.integers(0, 2**32)


def random_busy(rig, seed, fill):
    rng = np.random.default_rng(seed)
    return rng.choice(rig.channels, max(1, int(fill * (rig.channels - 1))), replace=False)


@quick
@given(seed=seeds, fill=st.floats(0, 1), bearings=st.lists(st.floats(-180, 180), max_size=8))
def test_any_mask_is_deep_and_within_full_scale(shared, size, seed, fill, bearings):
    rig = shared(size)
    busy = random_busy(rig, seed, fill)
    sent = rig.send(busy, bearings)
    matrix = sent.matrix()
    assert matrix.dtype == np.complex64
    assert max(np.abs(x.astype(complex)).max() for x in (matrix, sent.weights, sent.waveform)) <= 1
    assert rig.depth_db(matrix[seed % rig.elements], sent.notched) >= sent.depth_db == 60
    if "barrage" not in rig.flags(sent):
        assert set(np.flatnonzero(sent.notched)) == set(busy)


@pytest.mark.parametrize(
    ("sizes", "rate"),
    [
        ((2, 2, 64), 1),
        ((7, 2, 331), 1),
        ((16, 2, 1000), 1.01),
        ((16, 2, 1024), 1.25),
        ((16, 2, 1024), 4),
        ((40, 2, 3001), 2),
        ((256, 2, 4096), 1),
        ((200, 2, 4500), 1.1),
    ],
)
def test_odd_sizes_and_oversampling(bench, sizes, rate):
    rig = bench(sizes, band={"sample_rate_hz": rate * 100e6})
    edges = [[0], [rig.channels - 1], range(0, rig.channels, 2)]
    for busy in edges + [random_busy(rig, seed, seed / 12) for seed in range(12)]:
        sent = rig.send(busy)
        assert rig.depth_db(sent.matrix()[0], sent.notched) >= 60
        assert sent.energy_kept > 0


@pytest.mark.parametrize("user", [False, True])
def test_the_free_band_keeps_its_energy(bench, code, size, user):
    rig, rng, shares = bench(size), np.random.default_rng(11), []
    if user:
        rig.install(code(rig.samples))
    for _ in range(40):
        sent = rig.send(rig.a_fifth(rng))
        kept = np.mean(np.abs(sent.matrix() / sent.scale) ** 2)
        assert sent.energy_kept == pytest.approx(kept, rel=1e-4)
        shares.append(kept / (1 - sent.notched.mean()))
    # The chirp's ends are faded over 2√N samples, which keeps it within full scale between them.
    assert 0.85 * (1 if user else 1 - 2.5 / rig.samples**0.5) <= np.mean(shares) <= 1


def test_a_notched_chirp_needs_little_scaling(shared, size):
    rig = shared(size)
    lone = [rig.send([m]).scale for m in range(rig.channels)]
    assert np.mean(lone) > {"large": 0.75}.get(size, 0.88)


@pytest.mark.parametrize("depth_db", [40, 60, 80])
def test_no_waveform_at_all_can_leak_through_the_projection(depth_db):
    config = Config.parse({"waveform": {"samples": 512}, "notch": {"depth_db": depth_db}})
    runs = np.array([[14, 5], [3, 1], [5, 8]])  # sub-channels 2, 4 and 13 are notched
    every_bin = np.eye(512, dtype=np.complex64)
    projection = keep_runs(find_leaks(config, runs[:, 1]), every_bin, runs)
    np.testing.assert_allclose(projection @ projection, projection, atol=1e-5)
    spectra = np.fft.fftshift(np.fft.fft(np.fft.ifft(projection.astype(complex)), 8192), axes=1)
    worst_case = np.sum(np.abs(spectra) ** 2, axis=0).reshape(16, -1)[[2, 4, 13]].max()
    assert 10 * np.log10(worst_case * 512) <= -depth_db


@pytest.mark.parametrize("cycles", [0.0, 0.5, 63.7, -200.2])
def test_a_tone_on_a_notch_edge_is_no_exception(bench, cycles):
    rig = bench("large").install(np.exp(2j * np.pi * cycles * np.arange(4096) / 4096))
    for busy in [33], [31, 33], [27, 50], range(0, 64, 2):
        sent = rig.send(busy)
        assert rig.depth_db(sent.waveform, sent.notched) >= 60


def test_no_notch_only_rounds_the_chirps_ends(shared):
    sent = shared().send()
    chirp = np.exp(1j * np.pi * (np.arange(1024) - 512) ** 2 / 1024)
    gain = sent.matrix() / chirp
    assert np.abs(gain.imag).max() < 1e-5
    assert np.ptp(gain.real[:, 48:-48]) < 1e-5
    assert (sent.scale, sent.flags, sent.valid) == (1, 0, True)
    assert sent.look_gain == pytest.approx(1)
    assert 0.85 < sent.energy_kept == pytest.approx(np.mean(gain.real**2), rel=1e-4)


@pytest.mark.parametrize(("cost", "first"), [(1, 8), (4, 3), (20, 1)])
def test_the_cost_of_a_collision_sets_the_mask(bench, cost, first):
    p_busy = (np.arange(16) + 0.25) / 16
    sent = bench(notch={"collision_cost": cost}).transmitter.decide(p_busy, np.zeros((0, 4)), None)
    assert (
        sent.notched.tolist() == notch_mask(p_busy, cost).tolist() == list(np.arange(16) >= first)
    )


def test_narrow_channels_are_refused_with_what_would_work():
    def build(channels, samples):
        Transmitter(
            Config.parse({"band": {"channels": channels}, "waveform": {"samples": samples}})
        )

    with pytest.raises(InputError, match=r"samples to at least 1200, .*channels to at most 21"):
        build(100, 256)
    build(100, 1200)
    build(21, 256)


def test_int16_keeps_the_notch_and_full_scale(shared):
    rig = shared()
    for sent in rig.send(), rig.send([3, 9], [25.0]):
        counts = sent.matrix_int16()
        samples = counts @ [1, 1j]
        assert (counts.shape, counts.dtype) == ((16, 1024, 2), np.int16)
        assert np.abs(samples).max() <= 32767
        np.testing.assert_allclose(samples, sent.matrix() * 32767, atol=2)
    assert rig.depth_db(samples[8], sent.notched) >= 60


def test_a_transmission_owns_its_data_and_renders_in_place(shared):
    rig = shared()
    sent = rig.send([2], [30.0])
    before = sent.matrix()
    rig.send([5], [-40.0])
    out, counts = np.empty_like(before), np.empty((16, 1024, 2), np.int16)
    assert sent.matrix(out) is out
    np.testing.assert_array_equal(out, before)
    np.testing.assert_allclose(out, np.outer(sent.weights, sent.waveform), atol=2e-7)
    np.testing.assert_array_equal(sent.matrix_int16(counts), sent.matrix_int16())
    with pytest.raises(ValueError, match="shape"):
        sent.matrix(out[:8])
