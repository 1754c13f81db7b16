import numpy as np
import pytest
from scipy import signal

from notchcast.config import Config
from notchcast.errors import InputError
from notchcast.store.migrations.sensing import MIGRATIONS


def filtered(b, a=1):
    return lambda f: abs(signal.freqz(b, a, np.pi * f)[1]) ** 2 + 1e-5


FLOORS = {
    "flat": np.ones_like,
    "fir": filtered(signal.firwin(65, 0.8)),
    "butterworth": filtered(*signal.butter(6, 0.7)),
    "chebyshev": filtered(*signal.cheby1(6, 2, 0.8)),
    "elliptic": filtered(*signal.ellip(6, 0.5, 35, 0.75)),
    "off centre": lambda f: filtered(*signal.butter(8, 0.8))(0.9 * f - 0.05),
    "cic": lambda f: np.sinc(f / 2) ** 8,
    "tilt": lambda f: 10 ** (0.3 * f),
    "dome": lambda f: 10 ** (-0.8 * f**2),
    "ripple": lambda f: 10 ** (0.1 * np.sin(8 * f + 2)),
    "hump": lambda f: 1 + 6 / (1 + (f / 0.02) ** 2),
    "spike": lambda f: 1 + 1e3 * (f == 0),
}


def floor_of(name, bins=1024):
    return FLOORS[name](np.arange(bins) * 2 / bins - 1)


@pytest.mark.parametrize("noise_power", [None, 1.0])
@pytest.mark.parametrize(("bins", "averages"), [(256, 1), (1024, 1), (256, 64)])
@pytest.mark.parametrize("name", FLOORS)
def test_only_a_hopper_reads_busy_through_a_receiver(rig, air, name, bins, averages, noise_power):
    truth, hot = air.sweep(500, bins=bins)
    spectra = floor_of(name, bins) * air.floor(500, bins, averages)
    assert rig().feed(spectra, noise_power)[100:].any(axis=1).mean() <= 0.01
    busy = rig().feed(spectra * (1 + 8 * hot), noise_power)
    assert (busy != truth)[200:].any(axis=1).mean() <= 0.01


@pytest.mark.parametrize("name", ["flat", "fir", "tilt", "dome", "spike"])
@pytest.mark.parametrize(
    "channels", [[2], [7], [8], [7, 8], [13], [3, 12], range(4, 12), range(8, 14), range(2, 9)]
)
def test_a_steady_emitter_is_busy_from_the_first_pulse(rig, air, name, channels):
    truth = np.isin(np.arange(16), channels)
    busy = rig().feed(floor_of(name) * (1 + 30 * truth.repeat(64)) * air.floor(400))
    assert busy[:, truth].all()
    assert busy[20:, ~truth].mean() < 0.002


@pytest.mark.parametrize("name", ["flat", "fir", "tilt", "dome"])
@pytest.mark.parametrize(("width", "settled"), [(0.6, 0), (0.625, 0), (0.68, 20)])
@pytest.mark.parametrize("inr_db", [15, 40])
def test_a_wide_steady_emitter_is_not_a_filter(rig, air, name, width, settled, inr_db):
    on = abs(np.arange(1024) + 0.5 - 512) < 512 * width
    share = on.reshape(16, -1).mean(axis=1)
    busy = rig().feed(floor_of(name) * (1 + 10 ** (inr_db / 10) * on) * air.floor(200))
    assert busy[20 if name == "fir" else settled :, share == 1].all()
    assert busy[20:, share == 0].mean() < 0.002


@pytest.mark.parametrize(("bins", "averages"), [(32, 64), (256, 1), (1024, 8)])
@pytest.mark.parametrize("converter_db", [-15, -50])
def test_a_steep_filter_over_a_flat_stop_band_is_no_emitter(rig, air, bins, averages, converter_db):
    passed = filtered(signal.firwin(127, 0.7))(np.arange(bins) * 2 / bins - 1)
    spectra = (passed + 10 ** (converter_db / 10)) * air.floor(200, bins, averages)
    assert rig().feed(spectra).mean() < 0.002


@pytest.mark.parametrize("channels", [[0], [5], [7, 8], [15], [0, 15], range(5, 11), range(8, 16)])
def test_a_weak_steady_emitter_is_not_ripple(rig, air, channels):
    truth = np.isin(np.arange(16), channels)
    busy = rig().feed((1 + truth.repeat(64)) * air.floor(600, averages=8))
    assert (busy[30:] != truth).mean() < 0.002


@pytest.mark.parametrize("channel", [0, 1, 14, 15])
def test_a_steady_emitter_in_the_stop_band_is_busy(rig, air, channel):
    truth = np.arange(16) == channel
    busy = rig().feed(floor_of("fir") * (1 + 100 * truth.repeat(64)) * air.floor(300))
    assert (busy[100:] != truth).mean() < 0.002


@pytest.mark.parametrize(
    ("name", "channels", "bins", "averages"),
    [("cic", 64, 1024, 8), ("spike", 64, 1024, 8), ("cic", 16, 56, 16), ("dome", 16, 56, 16)],
)
def test_a_crowded_first_pulse_is_soon_forgotten(rig, air, name, channels, bins, averages):
    for _ in range(4):
        truth = air.rng.random((200, channels)) < 0.4
        levels = floor_of(name, bins) * (1 + 30 * truth[:, np.arange(bins) * channels // bins])
        busy = rig(channels).feed(levels * air.floor(200, bins, averages))
        assert (busy != truth)[100:].mean() < 0.02


@pytest.mark.parametrize("name", ["fir", "butterworth"])
def test_few_bins_show_a_filter_too(rig, air, name):
    assert rig().feed(floor_of(name, 56) * air.floor(300, 56, 16))[100:].mean() < 0.002


@pytest.mark.parametrize("name", FLOORS)
def test_a_weak_hopper_shows_in_many_bins_and_averages(rig, air, name):
    truth, hot = air.sweep(150, bins=4096)
    busy = rig().feed(floor_of(name, 4096) * (1 + hot) * air.floor(150, 4096, 64))
    assert (busy != truth)[50:].any(axis=1).mean() <= 0.01


def test_a_young_shape_raises_few_false_alarms(rig, air):
    busy = [rig().feed(air.spectra(air.noise(30, 256), "hann")) for _ in range(30)]
    assert np.mean(busy) < 0.002


@pytest.mark.parametrize("migrated", [False, True])
def test_a_new_shape_under_a_known_scatter_raises_few_false_alarms(rig, air, migrated):
    alarms = 0
    for _ in range(6):
        sensing = rig(256)
        untrained = {name: array.copy() for name, array in sensing.sensor.arrays.items()}
        sensing.feed(air.floor(100, 1024 if migrated else 512))
        for name in untrained:
            if migrated and name.startswith("shape"):
                sensing.sensor.arrays[name][...] = untrained[name]
        sensing.sensor.before_restore()
        alarms += sensing.feed(air.floor(15, 1024)).sum()
    assert alarms < 0.001 * 6 * 15 * 256


def test_a_notch_at_dc_does_not_make_an_emitter_of_the_rest(rig, air):
    spectra = air.floor(500)
    spectra[:, 471:553] /= 10
    assert rig().feed(spectra)[100:].any(axis=1).mean() <= 0.01


def test_a_carrier_beside_the_dc_spike_is_busy(rig, air):
    samples = air.noise(300, 1024) + 1 + np.exp(2j * np.pi * 9.3 * np.arange(1024) / 1024)
    busy = rig().feed(air.spectra(samples, "hann"))
    assert (busy != (np.arange(16) == 8)).mean() < 0.002


@pytest.mark.parametrize(("offset", "carrier", "first"), [(0, 30, 0), (0, 1, 100), (0.3, 6, 100)])
def test_a_carrier_at_dc_is_busy_if_strong_or_sudden(rig, air, offset, carrier, first):
    on = np.arange(400)[:, None] >= first
    busy = rig().feed(air.spectra(air.noise(400, 1024) + offset + carrier * on, "hann"))
    assert busy[first:, 8].all()
    assert busy[:first].sum() + busy[:, :7].sum() + busy[:, 9:].sum() < 10


@pytest.mark.parametrize("stated", [False, True])
def test_an_offset_that_stays_as_the_gain_falls_is_still_a_spike(rig, air, stated):
    sensing = rig()
    for gain in 1, 0.1:
        spectra = air.spectra(gain * air.noise(200, 1024) + 0.3, "hann")
        assert sensing.feed(spectra, gain**2 if stated else None)[100:].mean() < 0.002


@pytest.mark.parametrize("name", ["fir", "butterworth", "elliptic"])
def test_a_barrage_leaves_no_refuge_in_a_stop_band(rig, air, name):
    spectra = floor_of(name) * air.floor(500)
    spectra[200:] *= 1e3
    assert rig().feed(spectra)[200:].all()


@pytest.mark.parametrize("name", ["flat", "fir", "dome"])
@pytest.mark.parametrize(
    ("first", "stop", "change_db", "within"),
    [
        (0, 1, -3, 100),
        (0, 5, -30, 100),
        (200, 205, -10, 100),
        (200, 260, -30, 100),
        (200, None, 3, 300),
        (200, None, 10, 300),
    ],
)
def test_the_level_does_not_latch(rig, air, name, first, stop, change_db, within):
    spectra, sensing = floor_of(name) * air.floor(800), rig()
    spectra[first:stop] *= 10 ** (change_db / 10)
    assert sensing.feed(spectra)[(stop or first) + within :].any(axis=1).mean() <= 0.01
    assert ("noise_raised" in sensing.flags[-1]) == (stop is None)


def test_a_change_of_filter_is_learned(rig, air):
    sensing = rig()
    for name in "butterworth", "flat", "dome", "tilt":
        assert sensing.feed(floor_of(name) * air.floor(1200))[900:].any(axis=1).mean() <= 0.01


@pytest.mark.parametrize("points", [100, 1024, 5000])
def test_a_given_floor_is_trusted_whatever_its_shape(rig, air, points):
    def odd(size):
        return np.where(np.arange(size) < size // 4, 2e-7, 2e-9)

    sensing = rig(noise_spectrum=odd(points).tolist())
    assert sensing.feed(100 * odd(1024) * air.floor(300)).all()
    assert sensing.feed(odd(1024) * air.floor(300)).mean() < 0.002
    assert not sensing.flags[-1]
    assert sensing.feed(2 * odd(1024) * air.floor(400))[300:].mean() < 0.002
    assert sensing.sensor.floor == pytest.approx(2 * odd(1024), rel=0.1)


def test_a_given_floor_is_as_sure_after_the_gain_has_fallen(rig, air):
    fallen, steady = rig(noise_spectrum=[10.0] * 8), rig(noise_spectrum=[1.0] * 8)
    fallen.feed(10 * air.floor(300, 256))
    truth, hot = air.sweep(2000, bins=256)
    spectra = air.floor(2000, 256) * (1 + 1.3 * hot)
    found = [sensing.feed(spectra)[500:][truth[500:]].mean() for sensing in (fallen, steady)]
    assert found[0] == pytest.approx(found[1], abs=0.05)


def test_a_floor_given_in_decibels_is_refused():
    with pytest.raises(InputError, match="noise_spectrum"):
        Config.parse({"sensing": {"noise_spectrum": [-90.0, -91.0]}})


@pytest.mark.parametrize("averages", [1, 16])
def test_flags_tell_a_quiet_band_from_decibels_and_from_a_dead_receiver(rig, air, averages):
    power = 100 * floor_of("dome") * air.floor(600, averages=averages)
    for spectra, flags in [
        (power, set()),
        (10 * np.log10(power) + 70, {"looks_like_db"}),
        (0 * power, {"no_power"}),
    ]:
        sensing = rig()
        sensing.feed(spectra)
        assert sensing.flags[-1] - {"noise_unconfirmed"} == flags


@pytest.mark.parametrize(
    ("name", "level", "pulses", "hidden", "barrage"),
    [
        ("fir", 1e-5, 5000, 0, False),  # the stop band's level
        ("flat", 1e-3, 28, 1, False),  # a dip's
        ("flat", 0.5, 5000, 1, False),  # that from before a step of gain
        ("flat", 1e-3, 5000, 1, True),
    ],
)
def test_a_stored_level_that_had_latched_recovers(rig, air, name, level, pulses, hidden, barrage):
    old = {"level": level, "pulses": pulses, "hidden": hidden, "bins": 1024}
    fields, sensing = {f"noise.{key}": np.array([value]) for key, value in old.items()}, rig()
    for key, array in MIGRATIONS[0].fields(fields, Config()).items():
        sensing.sensor.arrays[key][...] = array
    busy = sensing.feed(floor_of(name) * air.floor(500))
    assert busy[300:].mean() == pytest.approx(float(barrage), abs=0.002)


def test_weak_bursts_over_the_whole_band_are_not_taken_for_scatter(rig, air):
    on = np.arange(400)[:, None] % 5 < 3
    busy = rig().feed(floor_of("dome", 16) * (1 + 4 * on) * air.floor(400, 16, averages=64))
    assert (busy != on)[100:].mean() < 0.005
