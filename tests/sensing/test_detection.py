import numpy as np
import pytest
from scipy import integrate, stats

from notchcast_kernels.sensing import detector, thresholds
from notchcast_protocol import ObservationError


@pytest.mark.parametrize("rate", [0.1, 1e-4, 1e-9])
@pytest.mark.parametrize("samples", [1, 3.5, 64, 205, 2**20])
def test_the_threshold_gives_the_false_alarm_rate(rate, samples):
    ratio = thresholds.threshold(thresholds.neyman_pearson_table(rate), 1 / samples)
    assert stats.gamma.sf(ratio, samples, scale=1 / samples) == pytest.approx(rate, rel=0.2)


@pytest.mark.parametrize("samples", [1, 8, 64])
def test_the_posterior_rule_switches_where_bayes_says_one_half(samples):
    x = thresholds.threshold(thresholds.posterior_table(0.2), 1 / samples)

    def density(rise_db):
        return stats.gamma.pdf(x, samples, scale=10 ** (rise_db / 10) / samples)

    busy = integrate.quad(density, 0, 60, points=[3, 10])[0] / 60
    assert 0.2 * busy == pytest.approx(0.8 * density(0), rel=0.01)


def test_the_posterior_rule_follows_its_prior(rig, air):
    spectra = air.floor(300) * 1.4
    found = [
        rig(rule="posterior", prior_busy=prior, margin_db=0).feed(spectra, 1.0).mean()
        for prior in (0.001, 0.5)
    ]
    assert found[0] + 0.2 < found[1]


@pytest.mark.parametrize("noise_power", [1.0, None])
@pytest.mark.parametrize(
    ("window", "averages"), [("boxcar", 1), ("hann", 1), ("blackmanharris", 1), ("hann", 4)]
)
def test_the_false_alarm_rate_is_met_without_being_told_the_window(
    rig, air, window, averages, noise_power
):
    spectra = air.spectra(air.noise(1500, averages, 500), window).mean(axis=1)
    busy = rig(false_alarm_rate=0.01, margin_db=0).feed(spectra, noise_power)
    assert 0.006 < busy[100:].mean() < 0.016


@pytest.mark.parametrize("setting", [{}, {"averages": 200}])
def test_averaging_reveals_what_one_fft_would_hide(rig, air, setting):
    truth, bins = air.sweep(200, bins=32)
    busy = rig(**setting).feed(air.floor(200, 32, averages=200) * (1 + bins))
    np.testing.assert_array_equal(busy[50:], truth[50:])


@pytest.mark.parametrize(("channels", "bins"), [(5, 7), (5, 1024), (16, 56), (256, 1000)])
def test_each_bin_belongs_to_the_sub_channel_of_its_frequency(rig, channels, bins):
    busy = rig(channels).feed(1 + 1e5 * np.eye(bins), 1.0)
    np.testing.assert_array_equal(busy, np.eye(channels)[np.arange(bins) * channels // bins])


def test_an_edge_that_is_one_bin_off_does_not_spread_a_block(rig):
    spectrum = np.ones(1024)
    spectrum[1024 // 5 : 2 * 1024 // 5] = 1e5
    assert rig(5).feed([spectrum]).tolist() == [[0, 1, 0, 0, 0]]


@pytest.mark.parametrize("floor", [0, 1])
@pytest.mark.parametrize("scale", [1e-36, 1, 1e34])
def test_noise_free_spectra_at_any_scale_are_right_from_the_first_pulse(rig, air, floor, scale):
    truth, _ = air.sweep(60)
    spectra = np.full((60, 16, 64), float(floor))
    spectra[truth, 30:33] = 1000
    np.testing.assert_array_equal(rig().feed(scale * spectra.reshape(60, -1)), truth)


def test_rounding_error_is_not_interference(rig, air):
    tone = np.exp(2j * np.pi * 100 * np.arange(1024) / 1024)
    assert np.flatnonzero(rig().feed([air.spectra(tone)])).tolist() == [9]


def test_one_noisy_spectrum_sent_again_and_again_stays_idle(rig, air):
    assert not rig(64).feed(np.tile(air.floor(1), (500, 1))).any()


@pytest.mark.parametrize("exponent", [-1, 0, 1])
def test_the_length_may_change_on_every_pulse_with_any_fft_scaling(rig, air, exponent):
    sensing = rig()
    for pulse, bins in enumerate([1024, 4096, 300, 2**20, 1024] * 3):
        truth, hot = air.sweep(1, bins=bins)
        spectra = air.floor(1, bins) * (1 + 100 * hot) * float(bins) ** exponent
        np.testing.assert_array_equal(sensing.feed(spectra), truth, f"pulse {pulse}")
    assert len(detector.sense.signatures) == 1


def test_bins_that_are_not_finite_are_missing(rig, air):
    truth, hot = air.sweep(2)
    spectra = air.floor(2) * (1 + 100 * hot)
    spectra[0, [3, 200, 700]] = np.nan, np.inf, -np.inf
    spectra[1, 128:192] = np.nan
    expected, sensing = truth.astype(int), rig()
    expected[1, 2] = -1
    np.testing.assert_array_equal(sensing.feed(spectra), expected)
    assert all("missing_bins" in flags for flags in sensing.flags)
    assert (sensing.feed([np.full(1024, np.nan)]) == -1).all()
    assert sensing.sensor.noise_power == pytest.approx(1, rel=0.1)


@pytest.mark.parametrize(
    ("spectrum", "message"),
    [
        (np.full(1024, -90.0), "looks like dB"),
        (np.r_[np.ones(99), -1e-3], "looks like dB"),
        (np.ones(15), "at least 16"),
        (np.ones(0), "at least 16"),
    ],
)
def test_a_bad_spectrum_is_refused_and_changes_nothing(rig, air, spectrum, message):
    sensing = rig()
    sensing.feed(air.floor(5))
    before = {name: array.copy() for name, array in sensing.sensor.arrays.items()}
    with pytest.raises(ObservationError, match=message):
        sensing.feed([spectrum], 5.0)
    with pytest.raises(ObservationError, match=message):
        sensing.sensor.check(spectrum.astype(np.float32))
    sensing.sensor.check(1e3 * air.floor(1, 333)[0].astype(np.float32))
    np.testing.assert_equal(sensing.sensor.arrays, before)


def test_an_empty_first_spectrum_is_refused(rig):
    with pytest.raises(ObservationError, match="at least 16"):
        rig().feed([np.ones(0)])


def test_the_arrays_are_all_of_the_state(rig, air):
    spectra = air.floor(300) * (1 + 3 * air.sweep(300)[1])
    original, restored = rig(), rig()
    original.feed(spectra[:100])
    restored.feed(1e3 * air.floor(7, 333))
    for name, array in original.sensor.arrays.items():
        restored.sensor.arrays[name][...] = array
    np.testing.assert_array_equal(restored.feed(spectra[100:]), original.feed(spectra[100:]))
    np.testing.assert_equal(restored.sensor.arrays, original.sensor.arrays)


@pytest.mark.parametrize("channels", [1, 3, 16, 256])
def test_wild_spectra_leave_the_state_finite(rig, air, channels):
    sensing, rng = rig(channels), air.rng
    values = [0, 1e-45, 1e-20, 1, 3e38, np.nan, np.inf]
    for _ in range(1500):
        pool = rng.choice(values, rng.integers(1, 4))
        spectrum = rng.choice(pool, channels * rng.choice([1, 2, 9]) + rng.integers(2))
        sensing.feed([spectrum], rng.choice([None, 1e-300, 1e300], p=[0.98, 0.01, 0.01]))
        assert all(np.isfinite(array).all() for array in sensing.sensor.arrays.values())
