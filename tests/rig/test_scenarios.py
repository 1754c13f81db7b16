from pathlib import Path

import numpy as np
import pytest

from notchcast.errors import InputError
from notchcast.rig.scenarios import SCENARIOS, Scenario, find_scenario
from notchcast.rig.scoring import Scorer, score

EXAMPLES = sorted((Path(__file__).parents[2] / "deploy/scenarios").glob("*.toml"))


def draw(*emitters, pulses=12, channels=5, **rest):
    return Scenario.parse({"emitters": emitters, **rest}).draw(pulses, channels)


def lowest(episode):
    return "".join(str(row.argmax()) if row.any() else "." for row in episode.busy)


@pytest.mark.parametrize(
    ("emitter", "expected"),
    [
        ({"kind": "sweep"}, "012343210123"),
        ({"kind": "sweep", "shape": "down", "step": 2}, "420420420420"),
        ({"kind": "sweep", "shape": "up", "width": 3}, "012012012012"),
        ({"kind": "sweep", "dwell": 2.5}, "000112223344"),
        (
            {"kind": "hops", "channels": [3, 0, 4], "phase": 1, "start": 2, "stop": 9},
            "..0430430...",
        ),
        ({"kind": "bursts", "period": 4.5, "duration": 2, "channels": [2]}, "22...22..22."),
        (
            {
                "kind": "regimes",
                "every": 5,
                "emitters": [{"kind": "sweep"}, {"kind": "barrage", "channels": [2]}],
            },
            "012342222201",
        ),
    ],
)
def test_patterns(emitter, expected):
    assert lowest(draw(emitter)) == expected


def test_a_drawn_hop_list_has_its_period():
    busy = draw({"kind": "hops", "period": 500}, pulses=1500).busy
    assert [lag for lag in range(1, 700) if (busy[lag:] == busy[:-lag]).all()] == [500]


@pytest.mark.parametrize(
    "kinds", [["markov"], ["independent"], ["hopper"], ["hopper", "markov", "sweep"]]
)
def test_the_true_probability_is_calibrated(kinds):
    episode = draw(*({"kind": kind} for kind in kinds), pulses=20_000)
    tenths = (episode.p_busy * 10).round()
    for tenth in np.unique(tenths):
        chosen = tenths == tenth
        error = episode.busy[chosen].mean() - episode.p_busy[chosen].mean()
        assert abs(error) < 2 / chosen.sum() ** 0.5
    assert len(np.unique(tenths)) > 1


def test_a_follower_answers_what_the_radar_used():
    episode = draw({"kind": "follower", "delay": 3}, pulses=50, radar_channels=2)
    used = np.array([episode.transmit(pulse, [1, 0, 0, 0, 0]) for pulse in range(50)])
    assert (used.sum(axis=1) == 2).all() and not used[:, 0].any()
    np.testing.assert_array_equal(episode.busy[3:], used[:-3])


def test_sensing_errors_have_their_rates_and_leave_the_truth_alone():
    episode = draw({"kind": "hopper"}, pulses=20_000, p_flip=0.02, p_lost=0.05)
    np.testing.assert_array_equal(episode.busy, draw({"kind": "hopper"}, pulses=20_000).busy)
    assert (episode.sensed() != episode.busy).mean() == pytest.approx(0.02, rel=0.1)
    assert episode.lost.mean() == pytest.approx(0.05, rel=0.1)


def test_bearings_wrap_and_are_noisy_missed_and_false():
    path = {"kind": "drift", "from_deg": 179, "rate_deg": 0.5, "noise_deg": 0.1, "p_miss": 0.2}
    episode = draw(pulses=4000, bearings=[path], false_bearings=0.5)
    assert episode.true_deg[:4, 0].tolist() == [179, 179.5, -180, -179.5]
    error_deg = (episode.measured_deg - episode.true_deg + 180) % 360 - 180
    assert np.nanstd(error_deg) == pytest.approx(0.1, rel=0.1)
    assert np.mean([len(episode.doa_deg(n)) for n in range(4000)]) == pytest.approx(1.3, rel=0.05)


def test_the_ship_is_where_its_geometry_puts_it():
    east, north = 6000 - 75 - 3000 * 3**0.5 / 2, 7504 - 150 * 3**0.5 / 2 - 1500  # after 10 s
    expected_deg = np.degrees(np.arctan2(north, east)) - 30
    assert SCENARIOS["ship"].draw(101, 5).true_deg[100, 0] == pytest.approx(expected_deg)


@pytest.mark.parametrize("name", SCENARIOS)
@pytest.mark.parametrize("channels", [1, 64])
def test_named_scenarios_repeat_from_their_seed(name, channels):
    first, second = (SCENARIOS[name].draw(600, channels, seed=3) for _ in range(2))
    for pulse in range(0, 600, 7):
        np.testing.assert_equal(
            tuple(first.observation(pulse, first.transmit(pulse))),
            tuple(second.observation(pulse, second.transmit(pulse))),
        )
    assert first.busy.any()


def test_the_example_files_load():
    assert len(EXAMPLES) >= 2
    assert all(find_scenario(str(path)).draw(1500, 16).busy.any() for path in EXAMPLES)


@pytest.mark.parametrize(
    ("emitter", "message"),
    [
        ({"kind": "sweep", "dwel": 2}, "dwell"),
        ({"kind": "swoop"}, "'sweep'"),
        ({"kind": "hops"}, "either channels"),
        ({"kind": "hops", "channels": [5]}, "use 0 to 4"),
        ({"kind": "sweep", "width": 6}, "has 5 sub-channels"),
        ({"kind": "sweep", "start": 4, "stop": 2}, "after start"),
    ],
)
def test_a_mistake_names_its_fix(emitter, message):
    with pytest.raises(InputError, match=message):
        draw(emitter)


def test_an_empty_file_is_not_a_silent_scenario(tmp_path):
    (tmp_path / "empty.toml").touch()
    with pytest.raises(InputError, match="is empty"):
        find_scenario(str(tmp_path / "empty.toml"))


def test_scores_skip_the_unknown_and_stream():
    p_busy = [[0.9, 0.3, 0.0], [0.1, 0.0, 1.0], [0.5, 0.5, 0.5]]
    notched = [[1, 1, 0], [0, 0, 1], [0, 0, 0]]
    busy = [[1, 0, 0], [1, 0, -1], [-1, -1, -1]]
    scorer = Scorer()
    for row in zip(p_busy, notched, busy, strict=True):
        scorer.add(*row)
    expected = pytest.approx((2, (0.01 + 0.09 + 0.81) / 5, 0.5, 0.5, 0.5, 2 / 3))
    assert tuple(scorer.score()) == expected
    assert tuple(score(p_busy, notched, busy)) == expected
