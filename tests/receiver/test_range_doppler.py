import numpy as np
import pytest

from bench import receiver as bench
from bench.receiver import found, ghost_db, losses_db, transmit
from notchcast import InputError
from notchcast.receiver import range_doppler
from notchcast.receiver.clutter import BinFit, Modes
from notchcast.receiver.doppler import SlowTime
from notchcast.receiver.inputs import intervals
from notchcast.receiver.spectra import Grid
from notchcast.rig.echoes import Scene, Target, amplified, noise, quantised

GHOST_DB = 13.0  # noise alone passes it in one map of 2500


@pytest.fixture
def rng():
    return np.random.default_rng(31)


def check(pulses, rng, most_db=3.0, busy="sensed", world=None, **told):
    """Targets across the delays lose little, and nothing else stands out."""
    last = bench.WINDOW - pulses.sent.shape[1]
    places = (last // 8, 11), (last // 2, -23), (last - last // 8, 30)
    targets = [pulses.target(delay, row, 33) for delay, row in places]
    echoes = pulses.echoes(targets, rng, **world or {})
    cells = range_doppler(echoes, pulses.sent, pulses.busy if busy == "sensed" else busy, **told)
    assert cells.shape == (len(echoes), last + 1)
    assert losses_db(cells, targets, pulses).max() < most_db
    assert ghost_db(cells, targets) < GHOST_DB
    return echoes, targets


def skipping_chirps(busy, samples=1024):
    """Each spends the whole pulse in its free sub-channels."""
    frequencies = np.arange(4 * samples) / (4 * samples) - 0.5
    free = busy.repeat(len(frequencies) // busy.shape[1], axis=1) == 0
    sweeps = [np.quantile(frequencies[row], np.linspace(0, 1, samples)) for row in free]
    chirps = np.fft.fft(np.exp(2j * np.pi * np.cumsum(sweeps, axis=1)), len(frequencies))
    return np.fft.ifft(chirps * np.fft.ifftshift(free, axes=1))[:, :samples]


@pytest.mark.parametrize("name", bench.INTERFERERS)
def test_targets_survive_clutter_and_each_interferer(name, rng):
    check(transmit(name), rng)


def test_a_matched_filter_loses_the_same_targets(rng):
    pulses = transmit("Hopping")
    echoes, targets = check(pulses, rng)
    assert losses_db(bench.matched_filter(echoes, pulses.sent), targets, pulses).min() > 20


@pytest.mark.parametrize("samples", [256, 777, 2048])
def test_any_pulse_length(samples, rng):
    check(transmit("Hopping", samples), rng)


def test_pulses_whose_chirps_differ_completely(rng):
    pulses = transmit("Paired")
    check(pulses._replace(sent=skipping_chirps(pulses.busy)), rng)


def test_a_new_phase_code_on_every_pulse(rng):
    check(transmit("Static")._replace(sent=np.exp(2j * np.pi * rng.random((64, 1024)))), rng)


def test_pulses_of_two_lengths(rng):
    pulses = transmit("Hopping")
    sent = pulses.sent.copy()
    sent[::2] = np.pad(transmit("Hopping", 777).sent[::2], ((0, 0), (0, 247)))
    check(pulses._replace(sent=sent), rng)


def test_a_replica_through_an_amplifier_and_a_converter(rng):
    pulses = transmit("Sweeping")
    check(pulses._replace(sent=amplified(quantised(pulses.sent, 12), 3)), rng)


@pytest.mark.parametrize("busy", [None, [[-1] * 16] * 64, [[1, 0] * 8] * 64])
def test_interference_is_measured_when_busy_is_absent_or_wrong(busy, rng):
    check(transmit("Random"), rng, busy=busy, world={"signal": "noise"})


def test_a_sample_rate_above_the_bandwidth(rng):
    check(transmit("Random", 1024, 1.5), rng)
    check(transmit("Random", 1024, 1.5), rng, oversampling=1.5)


def test_silent_pulses(rng):
    pulses = transmit("Hopping")
    check(pulses._replace(sent=pulses.sent * (np.arange(64) % 7 > 0)[:, None]), rng)


def test_no_clutter_costs_almost_nothing(rng):
    check(transmit("Hopping"), rng, most_db=1.0, world={"clutter_db": None})


def test_uneven_intervals(rng):
    times = np.cumsum(rng.integers(800_000, 1_200_000, 64))
    elapsed = (times - times[0]) * 63 / np.ptp(times)
    check(transmit("Hopping"), rng, world={"times": elapsed}, pulse_times=times + 2**62)


def test_a_long_interval(rng):
    pulses = transmit("Hopping", 256, pulses=150)
    targets = [pulses.target(300.4, 40.3, 45), pulses.target(500, -60, 20)]
    cells = range_doppler(pulses.echoes(targets, rng, window=1024), pulses.sent, pulses.busy)
    seen, ghosts = found(cells, targets)
    assert seen.all()
    assert ghosts == 0


@pytest.mark.parametrize("delay", [40.3, 1500.5])
@pytest.mark.parametrize("name", ["Static", "Paired"])
def test_a_target_40_db_below_its_neighbour(name, delay, rng):
    pulses = transmit(name)
    pair = [pulses.target(delay, 14.4, 62), pulses.target(delay + 20, 14.4, 22)]
    seen, ghosts = found(range_doppler(pulses.echoes(pair, rng), pulses.sent, pulses.busy), pair)
    assert seen.all()
    assert ghosts <= 3


def test_ofdm_costs_little_more_than_if_its_spectrum_were_known(rng):
    pulses = transmit("Hopping")
    check(pulses, rng, bench.ofdm_bound_db(pulses, rng) + 2, world={"signal": "ofdm"})


@pytest.mark.parametrize("unit", [1e-25, 1.0, 1e25])
@pytest.mark.parametrize("row", [0, 2, -9])
def test_a_lone_echo_peaks_at_its_amplitude_in_its_cell(unit, row):
    sent = transmit("Hopping", 256).sent.astype(complex) * 32767
    echoes = np.zeros((64, 1000), complex)
    echoes[:, 123:379] = 0.5j * unit * sent * np.exp(2j * np.pi * row * np.arange(64) / 64)[:, None]
    cells = range_doppler(echoes, sent)
    assert np.abs(cells).argmax() == np.ravel_multi_index((row % 64, 123), cells.shape)
    assert cells[row, 123] / unit == pytest.approx(0.5j, rel=0.05)


@pytest.mark.parametrize(
    ("pulses", "samples", "window"),
    [(1, 1, 1), (1, 64, 300), (2, 16, 16), (3, 5, 40), (8, 100, 101), (16, 64, 700), (81, 16, 64)],
)
@pytest.mark.parametrize("clutter_db", [None, 55])
def test_any_shape(pulses, samples, window, clutter_db, rng):
    sent = noise((pulses, samples), rng)
    echoes = Scene(window, [Target(0, 0.4, 20)], clutter_db).echoes(sent, rng)
    kept = echoes.copy(), sent.copy()
    cells = range_doppler(echoes, sent)
    assert cells.shape == (pulses, window - samples + 1)
    assert np.isfinite(cells).all()
    assert (echoes == kept[0]).all()
    assert (sent == kept[1]).all()


def test_silence_gives_zeros(rng):
    assert not range_doppler(np.zeros((8, 64)), np.ones((8, 16))).any()
    assert not range_doppler(noise((8, 64), rng), np.zeros((8, 16))).any()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"echoes": np.ones(64)}, r"shape \(pulses, W\)"),
        ({"echoes": np.ones((0, 64))}, r"shape \(pulses, W\)"),
        ({"echoes": np.full((4, 64), np.nan)}, r"echoes\[0, 0\] is nan"),
        ({"echoes": "echoes.npy"}, "must hold numbers"),
        ({"sent": np.ones((4, 2, 16))}, r"shape \(pulses, N\)"),
        ({"sent": np.ones((3, 16))}, "sent has 3 rows, but echoes has 4"),
        ({"sent": np.ones((4, 65))}, "hold a whole pulse"),
        ({"sent": [[1, 1], [1], [1], [1]]}, "pad them with zeros"),
        ({"busy": np.full((4, 16), 0.3)}, "-1 for not sensed"),
        ({"pulse_times": [0, 1, 2]}, "must be 4 numbers"),
        ({"pulse_times": [[0], [1, 2]]}, "must be 4 numbers"),
        ({"pulse_times": [0, 1, 1, 2]}, "increasing"),
        ({"oversampling": 0.5}, "at least 1"),
        ({"clutter_spread": 5}, "share of the pulse rate"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(InputError, match=message):
        range_doppler(**{"echoes": np.ones((4, 64)), "sent": np.ones((4, 16))} | change)


def test_a_strong_target_at_the_windows_start_does_not_hide_itself(rng):
    pulses = transmit("Paired", designed=True)
    pair = [pulses.target(10.4, 19.2, 75), pulses.target(30.4, 19.2, 35)]
    seen, ghosts = found(range_doppler(pulses.echoes(pair, rng), pulses.sent, pulses.busy), pair)
    assert seen.all()
    assert ghosts <= 3


def test_a_target_is_not_taken_for_interference_and_its_neighbour_mirrored(rng):
    sent = transmit("Static").sent
    narrow = np.fft.ifft(np.fft.fft(sent) * (np.fft.fftfreq(1024) > 0))
    pulses = transmit("Static")._replace(sent=narrow)
    pair = [pulses.target(1500, 20, 57), pulses.target(1520, 20, 27)]
    cells = range_doppler(pulses.echoes(pair, rng), pulses.sent, pulses.busy)
    assert abs(cells[20, 1520]) == pytest.approx(10 ** (pair[1].snr_db / 20), rel=0.15)
    assert abs(cells[20, 1480]) < 0.2 * abs(cells[20, 1520])


def test_a_receiver_that_is_blanked_while_it_transmits(rng):
    pulses = transmit("Hopping")
    targets = [pulses.target(1200, 16, 22), pulses.target(2500, -20, 22)]
    echoes = pulses.echoes(targets, rng)
    echoes[:, :1024] = 0
    cells = range_doppler(echoes, pulses.sent, pulses.busy)
    assert cells.shape == (64, 3073)
    assert not cells[:, :1024].any()
    seen, ghosts = found(cells, targets)
    assert (seen.all(), ghosts) == (True, 0)


@pytest.mark.parametrize(("blanked", "shortest"), [(0, 3500), (1024, 3500), (1024, 4000)])
def test_rows_that_are_padded_with_zeros_to_the_longest(blanked, shortest, rng):
    pulses = transmit("Hopping")
    targets = [pulses.target(1200, 16, 22), pulses.target(2300, -20, 22)]
    echoes = pulses.echoes(targets, rng)
    echoes[:, :blanked] = echoes[::3, shortest:] = echoes[:, 4000:] = 0
    seen, ghosts = found(range_doppler(echoes, pulses.sent, pulses.busy), targets)
    assert (seen.all(), ghosts) == (True, 0)


def test_a_row_that_is_partly_lost_costs_only_its_pulse(rng):
    pulses = transmit("Hopping")
    targets = [pulses.target(200, 16, 22), pulses.target(2900, -20, 22)]
    echoes = pulses.echoes(targets, rng)
    echoes[7, :2000] = echoes[40, 1500:] = 0
    seen, ghosts = found(range_doppler(echoes, pulses.sent, pulses.busy), targets)
    assert (seen.all(), ghosts) == (True, 0)


def test_the_zeros_of_a_coarse_converter_are_not_taken_for_blanking(rng):
    sent = transmit("Static", 256).sent
    echoes = (Scene(1024).echoes(sent, rng) / 2).round()
    assert range_doppler(echoes, sent).any(axis=0).all()


@pytest.mark.parametrize("designed", [False, True])
@pytest.mark.parametrize("row", [-16, 9])  # the hops' cycle folds the first onto the clutter
def test_half_of_the_band_hopping_leaves_no_ghost_of_targets_at_the_ends(designed, row, rng):
    pulses = transmit(bench.HALF, designed=designed)
    targets = [pulses.target(delay, row, 35) for delay in (0, 256, 3072)]
    cells = range_doppler(pulses.echoes(targets, rng), pulses.sent, pulses.busy)
    assert ghost_db(cells, targets) < GHOST_DB


@pytest.mark.parametrize(("seed", "row"), [(50, -17), (62, -18)])
def test_the_smear_of_a_target_that_is_half_cancelled_is_no_second_target(seed, row):
    pulses = transmit(bench.HALF)
    targets = [pulses.target(0, row, 35)]
    cells = range_doppler(pulses.echoes(targets, np.random.default_rng(seed)), pulses.sent)
    assert ghost_db(cells, targets) < GHOST_DB


def test_a_short_pulse_loses_little_at_the_ends():
    pulses = transmit("Hopping", 256)
    targets = [pulses.target(delay, 14, bench.FAINT_DB) for delay in (0, 3840)]
    assert bench.faint_losses_db(targets, pulses, 31, {}, {}).max() < 3


def test_a_strong_target_in_a_split_band_is_fitted_in_the_right_lobe(rng):
    pulses = transmit(bench.HALF)
    pair = [pulses.target(1500.4, 12.05, 62), pulses.target(1520.4, 12.05, 22)]
    seen, ghosts = found(range_doppler(pulses.echoes(pair, rng), pulses.sent, pulses.busy), pair)
    assert seen.all()
    assert ghosts <= 3


@pytest.mark.parametrize("seed", range(24))
def test_the_fits_stay_bounded_on_echoes_that_they_cannot_explain(seed):
    rng = np.random.default_rng(seed)
    pulses, samples = rng.choice([2, 5, 16, 64]), rng.choice([1, 2, 5, 16, 100])
    sent = np.ones((pulses, samples)) if seed % 2 else rng.choice([-1, 1], (pulses, samples))
    echoes = Scene(samples + rng.choice([0, 7, 300]), [Target(0, 0.3, 50)], 70).echoes(sent, rng)
    echoes += 1e3 * np.exp(1j * np.arange(echoes.shape[1])) * noise((pulses, 1), rng)
    assert np.abs(range_doppler(echoes, sent, clutter_spread=0)).max() < 10 * np.abs(echoes).max()


@pytest.mark.parametrize("rows", [2, 7, 64])
def test_uneven_pulses_are_transformed_exactly(rows, rng):
    times, by_pulse = np.sort(rng.uniform(0, rows - 1, rows)), noise((rows, 3), rng)
    expected = np.exp(-2j * np.pi * np.outer(np.fft.fftfreq(rows), times)) @ by_pulse
    assert SlowTime(times, rows).transform(by_pulse) == pytest.approx(expected, abs=1e-5)


def test_what_is_left_of_patchy_clutter_is_no_target(rng):
    pulses = transmit("Hopping")
    targets = [pulses.target(900, 16, 22)]
    hill = Scene().clutter_modes(np.arange(64.0))
    hill = hill @ noise((hill.shape[1], 300), rng) * 20
    echoes = pulses.echoes(targets, rng, clutter_db=20)
    echoes[:, 1200:2523] += [np.convolve(*each) for each in zip(hill, pulses.sent, strict=True)]
    seen, ghosts = found(range_doppler(echoes, pulses.sent, pulses.busy), targets)
    assert (seen.all(), ghosts) == (True, 0)


@pytest.mark.parametrize(("window", "samples"), [(4096, 256), (4096, 1100), (40960, 1024)])
def test_the_unheard_gap_is_barely_longer_than_a_pulse(window, samples):
    assert samples <= Grid.of(window, samples).bins - window < 1.25 * samples


def floor_db(cells, sent):
    """Over that of a matched filter in clear air."""
    return bench.decibels(np.mean(np.abs(cells[6:-5]) ** 2) * np.sum(np.abs(sent) ** 2))


@pytest.mark.parametrize(
    ("samples", "window"), [(1024, 4096), (100, 1100), (194, 2048), (200, 2000), (10, 2000)]
)
def test_clutter_is_cancelled_for_a_pulse_with_zeros_in_its_spectrum(samples, window, rng):
    sent, targets = np.ones((64, samples)), [Target(500, 0.25, -5)]
    assert floor_db(range_doppler(Scene(window, [], 55).echoes(sent, rng), sent), sent) < 3
    cells = range_doppler(Scene(window, targets, 55).echoes(sent, rng), sent)
    assert abs(cells[16, 500 - samples // 8 : 501 + samples // 8]).max() == pytest.approx(
        10 ** (-5 / 20), rel=0.2
    )


def test_what_the_ends_leak_into_a_scattered_band_is_not_taken_for_interference(rng):
    masks = np.array([rng.permutation(16) < 8 for _ in range(7)])
    busy = masks[np.arange(64) % 7].astype(int)
    pulses = transmit("Static")._replace(sent=skipping_chirps(busy), busy=busy)
    cells = range_doppler(pulses.echoes([], rng, "noise"), pulses.sent, busy)
    assert floor_db(cells, pulses.sent) < -0.3  # the canceller takes a share of the noise too
    assert ghost_db(cells, []) < GHOST_DB


def in_the_outer_channels():
    """Where the engine goes when half of the band hops at random."""
    busy = np.tile(~np.isin(np.arange(16), (0, 14, 15)), (64, 1)).astype(int)
    return transmit("Static")._replace(sent=skipping_chirps(busy), busy=np.zeros_like(busy))


@pytest.mark.parametrize("delay", [1500.4, 1500.5, 1500.6])
def test_a_strong_target_in_a_narrow_split_band_leaves_no_ghosts(delay, rng):
    pulses = in_the_outer_channels()
    targets = [pulses.target(delay, 20.3, 62)]
    echoes = pulses.echoes(targets, rng, clutter_db=None)
    seen, ghosts = found(range_doppler(echoes, pulses.sent), targets)
    assert (seen.all(), ghosts) == (True, 0)


def test_a_guess_that_the_whole_band_is_busy_changes_nothing(rng):
    pulses = transmit("Static", 256)
    echoes = Scene(2048, [], 30).echoes(pulses.sent, rng)
    assert floor_db(range_doppler(echoes, pulses.sent, np.ones((64, 16))), pulses.sent) < 0.5


def test_a_short_stretch_between_blanking_and_padding(rng):
    pulses = transmit("Hopping")
    targets = [pulses.target(1500, 16, 22)]
    echoes = pulses.echoes(targets, rng)
    echoes[:, :1024] = echoes[:, 3000:] = 0
    cells = range_doppler(echoes, pulses.sent, pulses.busy)
    assert np.flatnonzero(cells.any(axis=0)).tolist() == list(range(1024, 3000 - 1023))
    seen, ghosts = found(cells, targets)
    assert (seen.all(), ghosts) == (True, 0)


def test_less_than_a_pulse_heard_gives_zeros(rng):
    echoes = noise((8, 64), rng) * (np.arange(64) >= 54)
    assert not range_doppler(echoes, noise((8, 16), rng)).any()


def test_overlapping_echoes_without_noise_peak_at_their_amplitudes():
    sent, echoes = transmit("Hopping", 256).sent, np.zeros((64, 1000), complex)
    for delay, row in (123, 9), (250, 20):
        echoes[:, delay : delay + 256] += sent * np.exp(2j * np.pi * row * np.c_[:64] / 64)
    assert range_doppler(echoes, sent)[[9, 20], [123, 250]] == pytest.approx(1, rel=0.05)


@pytest.mark.parametrize("dtype", [np.int32, np.int64, np.float32])
def test_times_may_span_their_types_whole_range(dtype):
    top = float((np.finfo if dtype is np.float32 else np.iinfo)(dtype).max)
    times = (0.9 * top * np.array([-1, 0, 0.5, 1])).astype(dtype)
    assert intervals(times, 4) == pytest.approx([0, 1.5, 2.25, 3])


def test_what_the_ends_take_of_a_target_is_not_left_as_a_ghost():
    pulses, rng = transmit(bench.HALF), np.random.default_rng(1)
    targets = [pulses.target(256, -18, 35)]
    cells = range_doppler(pulses.echoes(targets, rng), pulses.sent)
    assert ghost_db(cells, targets) < GHOST_DB


def test_a_bin_that_only_a_few_pulses_light_keeps_its_fit_in_bounds(rng):
    since = np.c_[:64] - rng.integers(-8, 64, 4000)
    lit = (since >= 0) & (since < rng.integers(1, 24, 4000))
    gains = (lit * rng.uniform(1e3, 2e3, 4000)).astype(np.float32)
    shapes, powers = Modes.gaussian(np.arange(64.0), 0.005)
    fit = BinFit(Modes(shapes, np.full_like(powers, 1e7)), gains)
    seen = fit.seen(fit.profiles(gains.astype(np.complex64)), lit)
    assert np.abs(seen - lit).max() < 0.01
