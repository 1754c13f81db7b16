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


def msk(offset):
    return (np.cos(1.5 * np.pi * offset) / (1 - 9 * offset**2)) ** 2


HUMPS = {
    "gaussian": lambda offset: np.exp(-2 * offset**2),
    "raised cosine": lambda offset: np.cos(np.pi / 2 * np.clip(abs(offset) - 0.5, 0, 1)) ** 2,
    "gmsk": lambda offset: msk(offset) * np.exp(-2 * offset**2),
    "dsss": lambda offset: np.sinc(offset) ** 2,
}


@pytest.mark.parametrize("noise_power", [1.0, None])
@pytest.mark.parametrize("averages", [1, 100])
@pytest.mark.parametrize(("channels", "per_channel"), [(5, 200), (16, 64), (64, 16)])
@pytest.mark.parametrize("shape", HUMPS)
def test_the_flanks_of_a_hump_are_busy(
    rig, air, shape, channels, per_channel, averages, noise_power
):
    place = (np.arange(channels * per_channel) + 0.5) / per_channel
    centre, width, peak_db = air.rng.uniform(
        (0.3 * channels, 0.6, 20), (0.7 * channels, min(3, channels / 5), 60), (300, 3)
    ).T[..., None]
    levels = 1 + 10 ** (peak_db / 10) * HUMPS[shape]((place - centre) / width)
    sensing = rig(channels)
    sensing.feed(air.floor(40, place.size, averages), noise_power)
    busy = sensing.feed(levels * air.floor(*levels.shape, averages), noise_power)
    # What lies within a main lobe of the border could be that lobe.
    inner = levels.reshape(300, channels, per_channel)[..., 3:-3].mean(axis=2)
    assert busy[inner > 10].mean() > 0.98


@pytest.mark.parametrize("window", ["boxcar", "hann"])
@pytest.mark.parametrize("inr_db", [20, 50])
def test_wide_ofdm_is_busy_on_all_of_its_sub_channels(rig, air, window, inr_db):
    """52 carriers over 3.25 sub-channels, in symbols of a third of the FFT's length."""
    carriers = np.zeros((200, 5, 256), complex)
    carriers[..., np.r_[-26:0, 1:27]] = 1j ** air.rng.integers(4, size=(200, 5, 52))
    symbols = np.fft.ifft(carriers, norm="forward") * (10 ** (inr_db / 10) / 52) ** 0.5
    stream = np.concatenate([symbols[..., -64:], symbols], axis=2).reshape(200, -1)
    samples = np.array([row[air.rng.integers(320) :][:1024] for row in stream])
    spectra = air.spectra(samples + air.noise(200, 1024), window)
    busy = rig().feed(spectra, 1.0)
    assert busy[:, 6:10].all()


@pytest.mark.parametrize("noise_power", [1.0, None])
@pytest.mark.parametrize("per_channel", [1, 2, 4])
@pytest.mark.parametrize("window", ["boxcar", "hamming", "hann"])
def test_a_tone_keeps_to_its_sub_channel_when_bins_are_merged(
    rig, air, window, per_channel, noise_power
):
    where = air.rng.integers(16, size=300)
    spectra = air.spectra(air.noise(300, 1024) + air.tones(where, 16, 50), window)
    busy = rig().feed(spectra.reshape(300, 16 * per_channel, -1).mean(axis=2), noise_power)
    truth = np.eye(16, dtype=bool)[where]
    assert busy[truth].all()
    assert busy[~truth].mean() < 0.02


@pytest.mark.parametrize("noise_power", [1.0, None])
@pytest.mark.parametrize("per_channel", [1, 2, 4, 16, 64])
def test_a_barrage_is_not_the_skirt_of_a_sweep_above_it(rig, air, per_channel, noise_power):
    _, hot = air.sweep(32, bins=16 * per_channel)
    sensing = rig()
    sensing.feed(np.ones((40, 16 * per_channel)), noise_power)
    assert sensing.feed(30 + 1e6 * hot, noise_power).all()


@pytest.mark.parametrize("noise_power", [1.0, None])
@pytest.mark.parametrize("noisy", [False, True])
@pytest.mark.parametrize("per_channel", [4, 16, 64])
def test_single_bins_of_any_power_are_seen(rig, air, per_channel, noisy, noise_power):
    truth = air.rng.random((300, 16)) < 0.6
    lines = truth * per_channel * 10 ** air.rng.uniform(1.5, 6, truth.shape)
    shapes = np.eye(per_channel)[air.rng.integers(per_channel, size=truth.shape)]
    spectra = (lines[..., None] * shapes).reshape(300, -1)
    busy = rig().feed(spectra + (air.floor(*spectra.shape) if noisy else 1), noise_power)
    assert busy[truth].mean() > 0.995
