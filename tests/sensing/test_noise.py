import numpy as np
import pytest


def test_the_observation_outranks_the_config_which_outranks_tracking(rig, air):
    spectra, sensing = 100 * air.floor(40), rig(noise_power=1.0)
    assert sensing.feed(spectra).all()
    assert not sensing.feed(spectra[:3], 100.0).any()
    assert sensing.sensor.noise_power == 100
    assert sensing.feed(spectra).all()
    assert not any(sensing.flags)


def test_tracking_goes_on_from_a_level_that_was_stated_once(rig, air):
    sensing = rig()
    sensing.feed(100 * air.floor(1), 1.0)
    assert sensing.feed(100 * air.floor(200)).all()


@pytest.mark.parametrize("rise_db", [13, 30, 50])
@pytest.mark.parametrize("with_sweep", [False, True])
def test_a_long_barrage_does_not_drag_the_level_up(rig, air, rise_db, with_sweep):
    levels = 1 + 1e6 * with_sweep * air.sweep(3200)[1]
    levels[200:3100] += 10 ** (rise_db / 10) - 1
    spectra, sensing = air.floor(3200) * levels, rig()
    assert sensing.feed(spectra[:3100])[200:].mean() > 0.999
    assert sensing.sensor.noise_power == pytest.approx(1, rel=0.05)
    assert "noise_untrusted" in sensing.flags[-1]
    assert sensing.feed(spectra[3100:]).mean() < 0.07
    assert "noise_untrusted" not in sensing.flags[-1]


@pytest.mark.parametrize(("channels", "bins"), [(5, 1024), (16, 1024), (64, 4096), (16, 128)])
@pytest.mark.parametrize(("start", "quiet_pulses"), [(0, 0), (0.1, 40)])
def test_an_interferer_on_most_of_the_band_does_not_drag_it_up(
    rig, air, channels, bins, start, quiet_pulses
):
    """Centred, and there from the first pulse, it would be a filter's passband."""
    spectra, sensing = air.floor(1000, bins), rig(channels)
    sensing.feed(air.floor(quiet_pulses, bins))
    spectra[:, round(start * bins) : round((start + 0.8) * bins)] *= 20
    busy = sensing.feed(spectra)
    assert sensing.sensor.noise_power == pytest.approx(1, rel=0.15)
    assert busy[20:, channels // 5 : -channels // 5].mean() > 0.99


def test_a_start_under_barrage_is_flagged_and_put_right_when_it_lifts(rig, air):
    sensing = rig()
    sensing.feed(1e4 * air.floor(500))
    assert sensing.flags[-1] == {"noise_unconfirmed"}
    truth, hot = air.sweep(30)
    np.testing.assert_array_equal(sensing.feed(air.floor(30) * (1 + 1e4 * hot))[6:], truth[6:])
    assert not sensing.flags[-1]


@pytest.mark.parametrize("gain_db", [-20, -3, 3, 20])
def test_a_step_of_gain_is_followed_when_the_interferers_show_it(rig, air, gain_db):
    truth, hot = air.sweep(300)
    spectra, sensing = air.floor(300) * (1 + 1e3 * hot), rig()
    spectra[200:] *= 10 ** (gain_db / 10)
    assert (sensing.feed(spectra)[240:] != truth[240:]).sum() <= 1
    assert sensing.sensor.noise_power == pytest.approx(10 ** (gain_db / 10), rel=0.05)


def test_a_slow_drift_is_followed(rig, air):
    sensing = rig()
    assert sensing.feed(air.floor(5000) * np.geomspace(1, 4, 5000)[:, None]).mean() < 2e-3
    assert sensing.sensor.noise_power == pytest.approx(4, rel=0.1)


def test_blanking_a_dropout_and_a_filter_edge_do_not_drag_it_down(rig, air):
    spectra, sensing = air.floor(400), rig()
    spectra[:, :40] = spectra[:, -40:] = 0.05
    spectra[:20] = spectra[100:200] = 0
    spectra[300:303] *= 1e-3
    assert sensing.feed(spectra).mean() < 1e-3
    assert sensing.sensor.noise_power == pytest.approx(1, rel=0.05)


@pytest.mark.parametrize("channels", [1, 5, 16])
def test_one_bin_a_sub_channel_is_enough_to_track(rig, air, channels):
    assert rig(channels).feed(air.floor(3000, channels))[100:].mean() < 5e-3


def test_a_stated_level_far_above_the_floor_is_flagged(rig, air):
    sensing = rig()
    sensing.feed(air.floor(3), 1024.0)
    assert "noise_untrusted" in sensing.flags[-1]


def test_priming_on_a_few_spectra_makes_no_emitter_of_their_scatter(rig, air):
    wrong = 0
    for _ in range(40):
        spectra, sensing = air.spectra(air.noise(8, 1024), "blackmanharris"), rig(5)
        sensing.sensor.prime(spectra)
        wrong += sensing.feed(spectra).sum()
    assert wrong <= 2


def test_priming_finds_the_floor_of_a_recording_that_starts_under_barrage(rig, air):
    spectra, sensing = air.floor(200), rig()
    spectra[:120] *= 100
    spectra[::7, 100:200] = np.nan
    sensing.sensor.prime(spectra)
    assert sensing.sensor.floor == pytest.approx(np.ones(1024), rel=0.15)
    assert sensing.feed(spectra[1:7]).all()
