"""The default predictor on each kind of interferer. bench/occupancy.py measures many more."""

import numpy as np
import pytest

from notchcast.engine.snapshot import split_records

SWEEP = {"kind": "sweep"}
MARKOV = {"kind": "markov"}
sizes = pytest.mark.parametrize("channels", [5, 16, 64])


def hops(period, **more):
    return {"kind": "hops", "period": period, **more}


def wrong(p_busy, busy):
    """For each pulse that has a prediction, whether any sub-channel is on the wrong side of 0.5."""
    return ((p_busy > 0.5) != busy).any(axis=1)[~np.isnan(p_busy[:, 0])]


def brier(p_busy, busy):
    return np.mean((p_busy - busy) ** 2)


def calibration_error(p_busy, busy):
    deciles = (p_busy.ravel() * 9.99).astype(int)
    return np.abs(np.bincount(deciles, (p_busy - busy).ravel())).sum() / p_busy.size


@sizes
@pytest.mark.parametrize(
    ("faults", "lead", "limit"),
    [({}, 1, 0.003), ({"p_flip": 0.02}, 1, 0.01), ({"p_lost": 0.05}, 1, 0.005), ({}, 4, 0.01)],
)
@pytest.mark.parametrize(
    "emitters",
    [
        [hops(487)],
        [hops(89), hops(173)],
        [SWEEP, {"kind": "bursts", "period": 141, "duration": 50, "channels": [1, 3]}],
    ],
)
def test_repeating_patterns(driver, draw, channels, emitters, faults, lead, limit):
    episode = draw(emitters, 4000, channels, **faults)
    p_busy = driver(channels, lead=lead).run(episode.sensed(), episode.lost)
    assert wrong(p_busy, episode.busy)[-1500:].mean() <= limit


@pytest.mark.parametrize(("channels", "lead"), [(1, 1), (1, 64), (16, 64), (256, 1)])
def test_the_extremes_of_size_and_lead(driver, draw, channels, lead):
    episode = draw([{"kind": "bursts", "period": 29, "duration": 6}], 900, channels)
    p_busy = driver(channels, lead=lead).run(episode.sensed())
    assert not wrong(p_busy, episode.busy)[-300:].any()


@sizes
@pytest.mark.parametrize(("emitter", "pulses"), [(SWEEP, 10), (hops(31), 51), (hops(500), 520)])
def test_it_locks_quickly(driver, draw, channels, emitter, pulses):
    episode = draw([emitter], 1200, channels)
    assert not wrong(driver(channels).run(episode.sensed()), episode.busy)[pulses:].any()


def test_hop_lists_that_dwell_seldom_take_over_a_period_and_50_to_lock(driver):
    random, late = np.random.default_rng(11), 0
    for length in random.integers(8, 130, size=150):
        channels = np.where(random.random(length) < 0.3, 64, random.integers(64, size=length))
        one_period = np.eye(65, 64, dtype=np.int8)[channels.repeat(3)]  # row 64 is a silent slot
        busy = np.tile(one_period, (12, 1))[: 3 * length + 250]
        late += wrong(driver(64).run(busy), busy)[3 * length + 50 :].any()
    assert late <= 2


@pytest.mark.parametrize("emitter", [SWEEP | {"dwell": 9}, hops(389, dwell=3)])
def test_periods_of_over_1000_pulses_are_seen_through_flips(driver, draw, emitter):
    episode = draw([emitter], 7000, 64, p_flip=0.02)
    assert wrong(driver(64).run(episode.sensed()), episode.busy)[5000:].mean() <= 0.01


@pytest.mark.parametrize(("dwell", "width"), [(2, 2), (3, 3), (10, 2)])
def test_a_wide_slow_sweep_is_followed_before_it_repeats(driver, dwell, width):
    offsets = np.arange(64) - np.arange(50).repeat(dwell)[:, None]
    busy = ((offsets >= 0) & (offsets < width)).astype(np.int8)
    assert not wrong(driver(64).run(busy), busy)[15 * dwell :].any()


def test_bursts_whose_onsets_are_mostly_hidden_get_their_own_period(driver):
    pulses, busy = np.arange(4000), np.zeros((4000, 16), np.int8)
    busy[pulses % 47 < 17, :12] = busy[(pulses + 9) % 156 < 28, 4:7] = 1
    assert wrong(driver(16).run(busy), busy)[2000:].mean() <= 0.003


@sizes
@pytest.mark.parametrize("emitter", [SWEEP | {"dwell": 1.732}, hops(283, dwell=1.31)])
def test_fractional_dwell(driver, draw, channels, emitter):
    episode = draw([emitter], 4000, channels)
    assert wrong(driver(channels).run(episode.sensed()), episode.busy)[2000:].mean() <= 0.025


@sizes
def test_regime_changes(driver, draw, channels):
    regimes = {"kind": "regimes", "emitters": [SWEEP, hops(15), SWEEP | {"dwell": 2}, hops(9)]}
    episode = draw([regimes], 4000, channels)
    assert wrong(driver(channels).run(episode.sensed()), episode.busy).mean() <= 0.05


@sizes
@pytest.mark.parametrize("kind", ["markov", "independent", "hopper"])
def test_random_emitters_reach_the_bayes_limit(driver, draw, channels, kind):
    episode = draw([{"kind": kind}], 6000, channels)
    p_busy, busy = driver(channels).run(episode.sensed())[3000:], episode.busy[3000:]
    assert brier(p_busy, busy) <= 1.05 * brier(episode.p_busy[3000:], busy)


def test_a_hopper_that_mostly_keeps_its_order_is_not_taken_for_a_cycle(driver):
    random = np.random.default_rng(5)
    steps = np.where(random.random(5000) < 0.95, 1, random.integers(16, size=5000))
    busy = np.eye(16, dtype=np.int8)[steps.cumsum() % 16]
    bayes = 0.95 * np.roll(busy, (1, 1), axis=(0, 1)) + 0.05 / 16
    p_busy = driver(16).run(busy)
    assert brier(p_busy[2500:], busy[2500:]) <= 1.05 * brier(bayes[2500:], busy[2500:])


def test_a_faint_fractional_period_in_random_traffic(driver, draw):
    beacon = draw([{"kind": "bursts", "period": 87.63, "duration": 1.5}], 40_000, 1).busy
    random = np.random.default_rng(6).random((2, *beacon.shape))
    busy = (beacon & (random[0] < 0.75) | (random[1] < 0.03)).astype(np.int8)
    assert brier(driver(1).run(busy)[20_000:], busy[20_000:]) <= 0.9 * busy.var()


@pytest.mark.parametrize("channels", [1, 40])
def test_a_packet_that_came_early_is_not_expected_again(driver, channels):
    """Two beacons in one sub-channel, each on one of two pulses at random."""
    random, pulses = np.random.default_rng(8), 30_000
    busy, chance = np.zeros((pulses, channels), np.int8), np.zeros(pulses)
    for period in 131, 173:
        due = np.arange(0, pulses - 1, period)
        late = random.integers(2, size=due.size)
        busy[due + late, -1] = 1
        chance[due], chance[due + 1] = 0.5, late
    p_busy = driver(channels).run(busy)[20_000:, -1]
    truth = busy[20_000:, -1]
    assert brier(p_busy, truth) <= 1.7 * brier(chance[20_000:], truth)  # 2 with the periods alone


def test_the_first_full_band_spike_is_not_expected_to_last(driver):
    busy = np.zeros((40, 16), np.int8)
    busy[30] = 1
    assert driver(16).run(busy)[31].max() <= 0.6


@pytest.mark.parametrize("lead", [1, 4, 64])
def test_it_is_calibrated_at_any_lead(driver, draw, lead):
    episode = draw([MARKOV, hops(23)], 4000, 16)
    p_busy = driver(16, lead=lead).run(episode.sensed())
    assert calibration_error(p_busy[2000:], episode.busy[2000:]) < 0.025


def test_forecast_rows_follow_a_pattern_and_fade_to_the_mean_of_a_chain(driver, draw):
    pattern = draw([hops(37), hops(53)], 2024, 8).busy
    chain = draw([MARKOV | {"p_on": 0.05, "p_off": 0.1}], 2024, 8).busy
    busy, drive = np.hstack([pattern, chain]).astype(np.int8), driver(16)
    drive.run(busy[:999])
    drive.predictor.observe(1, busy[999], drive.unknown)
    rows = drive.predictor.forecast(1024)
    np.testing.assert_array_equal(rows[:, :8] > 0.5, pattern[1000:])
    assert np.abs(rows[1, 8:] - (1 / 3 + (chain[999] - 1 / 3) * 0.85**2)).mean() < 0.1
    assert brier(rows[50:, 8:], chain[1050:]) <= 1.1 * chain[1050:].var()


def test_the_next_row_of_a_forecast_is_calibrated(driver, draw):
    sensed, drive, rows = draw([MARKOV], 4000, 16).sensed(), driver(16), []
    for busy in sensed[:-2]:
        drive.predictor.observe(1, busy, drive.unknown)
        rows.append(drive.predictor.forecast(2)[1])
        drive.predictor.learn()
    assert calibration_error(np.array(rows[1000:]), sensed[1002:]) < 0.01


def test_it_coasts_along_a_pattern(driver, draw):
    episode, drive = draw([SWEEP, hops(11)], 6000, 16), driver(16)
    sensed = episode.sensed()
    sensed[600:5900] = -1
    assert not wrong(drive.run(sensed), episode.busy)[500:].any()


@sizes
@pytest.mark.parametrize("elapsed", [0, 10**9, 2**62])
@pytest.mark.parametrize("emitters", [[hops(400)], [hops(37), hops(53)]])
def test_it_finds_the_phase_again_after_a_restart(driver, draw, channels, emitters, elapsed):
    sensed, drive = draw(emitters, 2500, channels).sensed(), driver(channels)
    drive.run(sensed[:1500])
    p_busy = drive.run(sensed[1717:], first_elapsed=elapsed)
    assert not wrong(p_busy, sensed[1717:])[8:].any()


def test_a_long_gap_of_known_length_costs_no_pulse(driver, draw):
    sensed, drive = draw([hops(37), hops(53)], 1961, 16).sensed(), driver(16)
    drive.run(sensed[:1500])
    p_busy = drive.run(sensed[1717:], first_elapsed=218 + 1961 * 10**9)
    assert not wrong(p_busy, sensed[1717:]).any()


@pytest.mark.parametrize(("delay", "lead"), [(1, 1), (7, 1), (20, 4)])
def test_a_reactive_jammer_is_foreseen_from_what_was_transmitted(driver, draw, delay, lead):
    episode = draw([{"kind": "follower", "delay": delay}], 600, 16, radar_channels=2)
    drive, p_busy = driver(16, lead=lead), np.zeros((600 + lead, 16))
    for pulse in range(600):
        used = episode.transmit(pulse, p_busy[pulse] > 0.2)
        p_busy[pulse + lead] = drive.step(episode.busy[pulse].astype(np.int8), 1, used)
    assert not wrong(p_busy[:600], episode.busy)[100:].any()


@pytest.mark.parametrize(("delay", "lead"), [(3, 1), (2, 4)])
def test_or_else_from_the_decisions_even_if_it_is_quicker_than_the_lead(driver, draw, delay, lead):
    emitters = [{"kind": "follower", "delay": delay}, MARKOV | {"p_on": 0.01, "p_off": 0.05}]
    episode = draw(emitters, 2000, 16)
    drive, p_busy = driver(16, lead=lead), np.zeros((2000 + lead, 16))
    for pulse in range(2000):
        episode.transmit(pulse, p_busy[pulse] > 0.2)
        p_busy[pulse + lead] = drive.step(episode.busy[pulse].astype(np.int8))
    followed = p_busy[1000 - delay : 2000 - delay] <= 0.2
    assert followed.any()
    assert (p_busy[1000:2000][followed] > 0.5).mean() > 0.99


@pytest.mark.parametrize("state", [0, 1])
def test_a_long_silence_or_barrage_leaves_it_ready(driver, draw, state):
    drive, sweep = driver(5), draw([SWEEP], 300, 5).sensed()
    drive.run(sweep)
    drive.run(np.full((100_000, 5), state, np.int8))
    for name, array in split_records(drive.predictor.arrays).items():
        if array.dtype.kind == "f":
            assert np.isfinite(array).all(), name
            assert (np.abs(array[array != 0]) >= np.finfo(array.dtype).tiny).all(), name
    assert not wrong(drive.run(sweep), sweep)[10:].any()
