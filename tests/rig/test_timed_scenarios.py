import numpy as np
import pytest

from notchcast import Config
from notchcast.errors import InputError
from notchcast.inline import InlineEngine
from notchcast.rig.scenarios import SCHEDULES, Scenario, find_scenario, hopping

EVERY, NINE = np.arange(37), np.array([9, 10, 21, 22, 23, 33, 34, 35, 36])


def draw(emitter, pulses, channels=16, rate_hz=1000, **rest):
    scenario = Scenario.parse({"emitters": [{"phase_s": 1e-6} | emitter], **rest})
    return scenario.draw(pulses, channels, rate_hz=rate_hz)


def lowest(episode):
    return [int(row.argmax()) if row.any() else None for row in episode.busy]


def intervals_us(schedule):
    return np.diff(find_scenario("tdd", schedule).draw(6401, 4, rate_hz=2000).time_ns) / 1e3


def test_bluetooth_algorithm_2_gives_the_specifications_sample_data():
    """Core, volume 6, part C, 3.1 and 3.2."""
    assert hopping.ble_algorithm_2(np.arange(4), 0x8E89BED6, EVERY).tolist() == [25, 20, 6, 21]
    assert hopping.ble_algorithm_2(np.arange(6, 9), 0x8E89BED6, NINE).tolist() == [23, 9, 34]


def test_bluetooth_algorithm_1_steps_and_remaps():
    assert hopping.ble_algorithm_1(np.arange(6), 7, EVERY).tolist() == [7, 14, 21, 28, 35, 5]
    assert hopping.ble_algorithm_1(np.arange(6), 7, NINE).tolist() == [35, 33, 21, 10, 35, 33]


@pytest.mark.parametrize("algorithm", [1, 2])
def test_a_connection_keeps_off_the_advertising_carriers(algorithm):
    episode = draw({"kind": "ble", "algorithm": algorithm}, 6000, channels=40)
    assert np.flatnonzero(~episode.busy.any(axis=0)).tolist() == [0, 12, 39]


def test_gsm_hops_by_its_table():
    # Frames 0 to 3 add 0 to 3 to the table's 98, 63, 1 and 36; three bits of each are kept.
    assert hopping.gsm(np.arange(4), 1, 5).tolist() == [2, 0, 3, (7 + 3) % 5]
    hops = hopping.gsm(np.arange(2 * 84_864), 17, 23).reshape(4, -1)
    assert (hops[0] == hops[2]).all() and (hops[0] == hops[1]).mean() < 0.1


def test_tsch_follows_the_default_sequence():
    episode = draw(
        {"kind": "tsch", "slotframe": 3, "cells": [[1, 2]], "phase_s": 0.003}, 8, 16, 100
    )
    assert lowest(episode) == [None, 18 - 11, None, None, 25 - 11, None, None, 11 - 11]


def test_a_drone_link_visits_every_carrier_in_each_third_of_its_list():
    rounds = np.reshape(lowest(draw({"kind": "drone_link"}, 240, 80, rate_hz=125)), (3, 80))
    assert (np.sort(rounds) == np.arange(80)).all() and (rounds[:, 0] == 40).all()
    assert (rounds[0] != rounds[1]).any()


@pytest.mark.parametrize(
    ("emitter", "period_s", "duty"),
    [
        ({"kind": "tdd"}, 0.005, (3 + 10 / 14) / 5),
        ({"kind": "wifi_beacon"}, 0.1024, 2 / 102.4),
        ({"kind": "ble"}, 37 * 0.0075, 0.3),
        ({"kind": "tsch"}, 1.12, 3 * 4.256 / 70),
        ({"kind": "gsm", "timeslots": 2}, 23 * 0.12 / 26, 0.25),
        ({"kind": "drone_link"}, 1.92, 0.75),
        ({"kind": "fmcw", "sweep_s": 0.003, "rest_s": 0.001, "shape": "triangle"}, 0.004, 0.75),
        ({"kind": "rotating_radar", "interval_s": 0.0012, "beam_deg": 36}, 4.8, 0.1 / 12),
        ({"kind": "hop_list", "hops": 79, "dwell_s": 0.000625, "duty": 0.6}, 0.049375, 0.6),
    ],
)
def test_periods_and_duties(emitter, period_s, duty):
    pulses = {"pulses": 50_000, "rate_hz": 50_000 / period_s, "schedule": {"jitter": 0.5}}
    first, second, halfway = (
        draw(emitter | {"phase_s": turns * period_s}, **pulses).busy for turns in (0.37, 1.37, 0.87)
    )
    assert (first != second).sum() < 0.02 * (first != halfway).sum()  # an edge may round either way
    assert first.any(axis=1).mean() == pytest.approx(duty, rel=0.05)


def test_a_fast_clock_gains_on_the_radar():
    episode = draw({"kind": "wifi_beacon", "interval_s": 0.1, "drift_ppm": 1000}, 10_050)
    assert np.flatnonzero(episode.busy.any(axis=1))[-2] == 10_000 - 9


def test_a_span_covers_every_sub_channel_that_it_touches():
    assert draw({"kind": "tdd", "span": [0.25, 0.55]}, 1, 8).busy[0].nonzero()[0].tolist() == [
        2,
        3,
        4,
    ]
    assert lowest(draw({"kind": "fmcw", "sweep_s": 0.004, "span": [0.5, 1]}, 5, 8)) == [
        4,
        5,
        6,
        7,
        4,
    ]


def test_schedules():
    assert set(intervals_us("even")) == {500}
    stagger = intervals_us("stagger")
    assert stagger[:8] == pytest.approx(np.tile([25, 30, 27, 31], 2) * 500 / 28.25, abs=1e-3)
    jitter = intervals_us("jitter")
    assert 400 <= jitter.min() < 401 and 599 < jitter.max() <= 600
    dwells = intervals_us("dwells").reshape(100, 64)
    assert not np.ptp(dwells[:, :-1], axis=1).any() and 250 < np.ptp(dwells[:, 0]) <= 300
    assert (dwells[:, -1] - dwells[:, 0]).mean() == pytest.approx(2500, rel=0.2)


@pytest.mark.parametrize("schedule", SCHEDULES)
def test_bearings_move_in_time_and_observations_tell_it(schedule):
    episode = find_scenario("drift", schedule).draw(200, 4, rate_hz=2000)
    assert episode.true_deg[:, 0] == pytest.approx(20 + 0.01 * episode.time_ns / 5e5)
    seen = episode.observation(62, **episode.times(62, lead=2, planned=3))
    assert [seen.time_ns, *seen.pulse_times_ns] == episode.time_ns[[62, 64, 65, 66]].tolist()


@pytest.mark.parametrize(
    ("name", "rate_hz"), [("tdd-traffic", 4000), ("wifi-delayed", 700), ("random-hops", 4000)]
)
def test_the_true_probability_is_calibrated_and_uses_the_slot_so_far(name, rate_hz):
    episode = find_scenario(name, "jitter").draw(60_000, 4, rate_hz=rate_hz)
    unsure = (episode.p_busy > 0) & (episode.p_busy < 1)
    assert (episode.busy == episode.p_busy)[~unsure].all() and (episode.p_busy == 1).any()
    assert episode.busy[unsure].mean() == pytest.approx(episode.p_busy[unsure].mean(), rel=0.1)


@pytest.mark.parametrize(("name", "rate_hz"), [("random-hops", 1000), ("ble-2", 100)])
def test_nothing_is_claimed_for_hops_that_cannot_be_learned(name, rate_hz):
    """The pulses are slower than the hops, so each meets a new one."""
    episode = find_scenario(name, "jitter").draw(3001, 16, rate_hz=rate_hz)
    engine = InlineEngine(Config.parse({"band": {"channels": 16}}))
    seen = (episode.observation(n, **episode.times(n, 1)) for n in range(3000))
    p_busy = np.array([engine.step(each).p_busy for each in seen])[1000:]
    assert p_busy.max() < 0.5
    assert p_busy.mean() == pytest.approx(episode.busy[1001:].mean(), rel=0.15)


@pytest.mark.parametrize(
    ("emitter", "message"),
    [
        ({"kind": "tdd", "span": [0.5, 0.2]}, r"\[low, high\]"),
        ({"kind": "tsch", "slotframe": 3}, "from 0 to 2"),
        ({"kind": "hop_list", "dwell": 2}, "dwell_s"),
    ],
)
def test_a_mistake_names_its_fix(emitter, message):
    with pytest.raises(InputError, match=message):
        draw(emitter, 10)
