import numpy as np
import pytest


@pytest.mark.parametrize("noise_power", [1.0, None])
@pytest.mark.parametrize("count", [1, 6])
@pytest.mark.parametrize("window", ["boxcar", "hamming", "hann"])
@pytest.mark.parametrize("channels", [5, 16, 64])
def test_a_strong_interferer_keeps_to_its_sub_channel(
    rig, air, channels, window, count, noise_power
):
    where = air.rng.integers(channels, size=100)
    samples = air.noise(100, 1024) + air.tones(where, channels, 50, count)
    busy, truth = (
        rig(channels).feed(air.spectra(samples, window), noise_power),
        np.eye(channels)[where],
    )
    assert busy[truth == 1].all()
    assert busy[truth == 0].mean() < (0.15 if (window, count) == ("boxcar", 6) else 0.02)


def test_that_leakage_is_far_above_the_noise_and_is_flagged(rig, air):
    spectra, sensing = air.spectra(air.tones(np.arange(16), 16, 50)), rig()
    assert np.median(spectra) > 30
    sensing.feed(spectra, 1.0)
    assert sum("leakage" in flags for flags in sensing.flags) >= 14


@pytest.mark.parametrize(("window", "weak_db"), [("boxcar", 30), ("hann", 0)])
def test_a_weaker_interferer_is_still_seen_next_door(rig, air, window, weak_db):
    where = air.rng.integers(15, size=200)
    samples = air.noise(200, 1024) + air.tones(where, 16, 50) + air.tones(where + 1, 16, weak_db)
    busy = rig().feed(air.spectra(samples, window), 1.0)
    assert busy[np.arange(200), where + 1].mean() > 0.95
    assert busy.sum(axis=1).mean() < 2.3


@pytest.mark.parametrize("noisy", [False, True])
@pytest.mark.parametrize("per_channel", [1, 4, 8, 16, 64])
def test_blocks_of_any_power_side_by_side_are_seen(rig, air, per_channel, noisy):
    levels = 10 ** air.rng.uniform(2, 6, (300, 16))
    levels[air.rng.random(levels.shape) < 0.4] = 1
    spectra = levels.repeat(per_channel, axis=1)
    busy = rig().feed(spectra * (air.floor(*spectra.shape) if noisy else 1), 1.0)
    assert busy[levels > 1].mean() > (0.95 if noisy and per_channel == 1 else 0.998)
    assert busy[levels == 1].mean() < 0.002


@pytest.mark.parametrize(("channels", "weak_db"), [(5, 4), (16, 4), (64, 12)])
def test_a_weak_block_is_seen_beside_a_strong_one(rig, air, channels, weak_db):
    truth, hot = air.sweep(200, channels)
    beside = np.roll(hot, 1, axis=0)
    busy = rig(channels).feed(air.floor(200) * (1 + 1e6 * hot + 10 ** (weak_db / 10) * beside), 1.0)
    assert busy[np.roll(truth, 1, axis=0)].mean() > 0.98


@pytest.mark.parametrize("bins", [6, 10])
def test_an_interferer_that_overlaps_a_border_takes_both_sub_channels(rig, air, bins):
    spectra = air.floor(200, averages=4)
    spectra[:, 320 - bins : 448 + bins] *= 1e4
    assert rig().feed(spectra, 1.0)[:, 4:8].mean(axis=0).min() > 0.97


@pytest.mark.parametrize("window", ["hann", "blackmanharris"])
def test_noise_that_just_fills_a_sub_channel_takes_no_other(rig, air, window):
    truth, hot = air.sweep(200, bins=8192)
    jamming = np.fft.ifft(np.fft.ifftshift(air.noise(200, 8192) * hot, -1), norm="ortho")[:, :1024]
    busy = rig().feed(air.spectra(air.noise(200, 1024) + 1e3 * jamming, window), 1.0)
    assert (busy != truth).any(axis=1).mean() < 0.02
