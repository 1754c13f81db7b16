import json
import subprocess
import sys
import tracemalloc
from html.parser import HTMLParser

import numpy as np
import pytest

from notchcast import Config, Engine, Observation
from notchcast.recordings import Hints, open_recording
from notchcast.rig.replay import Job, replay, warm_start
from notchcast.rig.report import page, terminal
from notchcast.tools.launch import running_service

EAGER_WORKER = {"realtime": {"idle_worker": False}}  # so that a loaded machine cannot starve it


def summary_of(path, **config):
    return replay(Job(path), Config.parse(config)).summary


def command(*arguments):
    line = [sys.executable, "-m", "notchcast", "replay", *arguments]
    return subprocess.run(line, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("lead", [1, 3])
def test_prediction_helps_against_a_hop_list(write, hops, in_db, lead):
    scores = summary_of(write(in_db(hops(1500))), prediction={"lead": lead})["spectrum"]
    none, fixed, react, predict = scores["strategies"].values()
    assert scores["prediction_helps"]
    assert none["pulses"] == predict["pulses"] == 1500 - lead
    assert (none["collisions"], react["collisions"], react["bandwidth_kept"]) == (1, 1, 0.75)
    assert fixed["brier"] == pytest.approx(0.16, abs=1e-3)
    assert predict["collisions"] < 0.03
    assert predict["bandwidth_kept"] > 0.97


@pytest.mark.parametrize("duty", [0.0, 0.1, 0.5])
def test_it_says_when_prediction_does_not_help(write, duty):
    busy = np.random.default_rng(1).random((2000, 6)) < duty
    scores = summary_of(write(busy, "w.npy"))["spectrum"]
    assert scores["prediction_helps"] is False
    assert "does not" in scores["verdict"]


def test_a_higher_cost_trades_bandwidth_for_collisions(write):
    busy = np.random.default_rng(2).random((2000, 4)) < [0.02, 0.1, 0.3, 0.7]
    for name in "predict", "fixed":
        score = summary_of(write(busy, "w.npy"))["spectrum"]["strategies"][name]
        for share in "collisions", "bandwidth_kept":
            curve = [point[share] for point in score["by_cost"]]
            assert curve == sorted(curve, reverse=True)
            assert curve[0] > curve[-1] + 0.5
        commonest = max(score["calibration"], key=lambda group: group["count"])
        assert commonest["busy"] == pytest.approx(commonest["p_busy"], abs=0.03)


def test_a_wide_table_of_bits_keeps_its_columns(write, hops):
    summary = summary_of(write(hops(40, 256), "w.npy"))
    assert len(summary["next"]["p_busy"]) == 256


def test_the_radars_tuning_range_changes_nothing(write, hops):
    path = write(hops(40, 64), "w.npy")
    summary = summary_of(path, band={"tuning_range_hz": [8e9, 12e9]})
    assert summary["next"] == summary_of(path)["next"]


def test_pulses_after_a_gap_are_scored_too(write, hops):
    kept = np.flatnonzero(np.random.default_rng(3).random(1500) < 0.8)
    scores = summary_of(write(np.column_stack([kept, hops(1500)[kept]])))["spectrum"]
    assert scores["strategies"]["predict"]["pulses"] == len(kept) - 1
    assert scores["prediction_helps"]


@pytest.mark.parametrize(
    ("bearings", "expected"), [("358 359 360 1", 2), ("2 1 0 359", -2), ("178 179 -180 -179", -178)]
)
def test_bearings_are_predicted_across_the_wrap(write, bearings, expected):
    (predicted,) = summary_of(write("\n".join(["doa", *bearings.split()])))["next"]["doa_deg"]
    assert (predicted - expected + 180) % 360 - 180 == pytest.approx(0, abs=0.3)


def test_bearing_errors_are_measured_on_the_circle(write):
    scores = summary_of(write([["doa"], *([0.5 * n % 360] for n in range(1500))]))["bearings"]
    assert scores["prediction_helps"]
    assert list(scores["strategies"]["react"].values()) == pytest.approx([0.5] * 3, rel=0.01)
    assert scores["strategies"]["predict"]["mean_deg"] < 0.01


def test_a_running_service_scores_as_the_engine_does(write, hops, in_db):
    levels = in_db(hops(400), bins_each=8)
    path = write([["doa", *range(40)], *([n / 10, *row] for n, row in enumerate(levels))])
    config = Config.parse({"band": {"channels": 5}, "prediction": {"lead": 2}} | EAGER_WORKER)
    with running_service(config) as service:
        served = replay(Job(path, into_service=True), service.config).summary
        sensed = replay(Job(path, into_service=True, send_spectra=True), service.config).summary
    local = replay(Job(path), config).summary
    assert served["service"]["decisions"] == 400
    for part, figure in ("spectrum", "brier"), ("bearings", "mean_deg"):
        served_score, score = (s[part]["strategies"]["predict"][figure] for s in (served, local))
        assert served_score == pytest.approx(score, rel=1e-3)
    assert sensed["spectrum"]["strategies"]["predict"]["collisions"] < 0.2
    assert served["spectrum"]["prediction_helps"]
    assert "may remember" in sensed["spectrum"]["verdict"]


def test_a_warm_start_knows_the_pattern(write, hops, in_db):
    engine = Engine(Config.parse({"band": {"channels": 5}}))
    assert warm_start(engine, write(in_db(hops(300), bins_each=4))) == 300
    decision = engine.step(Observation(300, busy=hops(302)[300]))
    assert decision.notched.tolist() == hops(302)[301].tolist()


def test_memory_does_not_grow_with_the_file(write, hops, in_db):
    peaks = []
    for pulses in 100, 3000, 12_000:  # the first loads what is loaded once
        path = write(in_db(hops(pulses), bins_each=8))
        tracemalloc.start()
        summary_of(path)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.15 * peaks[1]


class Elements(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.sources, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_page_stands_alone_and_text_stays_text(write, hops, capsys):
    label, name = "<script>[bold]$x^$\x1b[2J", "<b>[red]$_$&amp;.csv"
    rows = [[label, "doa", *range(5)], *(["x", n, *row] for n, row in enumerate(hops(60)))]
    result = replay(Job(write(rows, name)), Config())
    elements = Elements(page.render(result))
    assert not elements.tags & {"script", "b", "link"}
    assert [source[:15] for source in elements.sources] == ["data:image/png;"] * 3
    terminal.print_report(result.summary)
    for text in elements.text, capsys.readouterr().out:
        assert name in text
        assert "<script>[bold]$x^$" in text
        assert "\x1b" not in text


@pytest.mark.parametrize("text", ["0,1\n", "-90.5,\n,-80\n", "doa\n1\n", "t,a,b\n0,,\n1,,\n"])
def test_the_least_recording_still_gets_a_page(write, text):
    assert "to judge" in page.render(replay(Job(write(text)), Config()))


def test_the_command_prints_strict_json_and_writes_the_page(write, tmp_path):
    done = command(write("0,1,\n1,0,0\n"), "--json", "--html", tmp_path / "report.html")
    summary = json.loads(done.stdout, parse_constant=pytest.fail)
    assert summary["recording"]["busy_share"] == [0.5, 0.5, 0]
    assert "Too short" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_command_never_overwrites_its_input(write):
    path = write("0,1\n1,0\n", "table.html")
    done = command(path, "--html", path)
    assert (done.returncode, path.read_text()) == (2, "0,1\n1,0\n")
    assert "would overwrite" in done.stderr


def test_what_is_sent_keeps_to_the_transmitters_limits(write):
    path = write(np.ones((200, 4), int))
    kept, muted = (
        summary_of(path, notch={"barrage": barrage})["spectrum"] for barrage in ("keep", "mute")
    )
    assert kept["strategies"]["predict"]["collisions"] == muted["transmitted"]["collisions"] == 0
    assert (kept["transmitted"]["collisions"], kept["transmitted"]["busy_missed"]) == (1, 0.25)


def test_a_service_is_scored_by_its_matrices(write):
    protected = {"protected_bands_hz": [[9.95e9, 9.97e9]]}  # within the lowest sub-channel
    config = Config.parse({"band": {"channels": 4}, "notch": protected})
    path = write(np.tile([0, 0, 0, 1], (100, 1)))
    with running_service(config) as service:
        served = replay(Job(path, into_service=True), service.config).summary["spectrum"]
    assert served["strategies"]["predict"]["bandwidth_kept"] > 0.95
    for scores in served, replay(Job(path), config).summary["spectrum"]:
        assert scores["transmitted"]["collisions"] == 0
        assert scores["transmitted"]["bandwidth_kept"] == pytest.approx(2 / 3, abs=0.03)


@pytest.mark.parametrize(
    ("pattern", "notch", "remedy"),
    [
        ([[1] * 4] * 7 + [[0] * 4] * 3, {}, {"barrage": "mute"}),
        ([[1, 0, 1, 0], [0, 1, 0, 1]], {"min_free_channels": 2}, {"min_free_channels": 1}),
        (
            [[1, 0, 1, 0], [0, 1, 0, 1], [1] * 4],
            {"min_free_channels": 2},
            {"barrage": "mute", "min_free_channels": 1},
        ),
    ],
)
def test_the_verdict_is_as_sent_and_its_remedy_gets_the_rest(write, pattern, notch, remedy):
    path = write(np.tile(pattern, (600, 1)))
    before, after = (summary_of(path, notch=each)["spectrum"] for each in (notch, notch | remedy))
    rival = before["strategies"][before["rival"]]["loss_per_pulse"]
    assert before["gain"] == pytest.approx(1 - before["transmitted"]["loss_per_pulse"] / rival)
    assert before["prediction_helps"] == (before["gain"] > 0.05)
    assert before["gain"] + 0.3 < after["gain"]
    assert after["gain"] == pytest.approx(before["gain_without_limits"], abs=0.01)
    for key in "barrage", "min_free_channels":
        named = f"notch.{key} = {json.dumps(remedy.get(key))}" in before["verdict"]
        assert named == (key in remedy) == (key in before["verdict"])
    assert f"{after['gain']:.0%} less" in after["verdict"]
    assert "notch." not in after["verdict"]


def test_a_protected_band_is_not_held_against_prediction(write):
    path = write(np.tile([[0, 0, 0, 1], [0, 0, 0, 0]], (150, 1)))
    protected = {"protected_bands_hz": [[9.95e9, 9.99e9]]}
    assert summary_of(path, notch=protected)["spectrum"]["gain"] > 0.8


def test_replay_finds_busy_what_the_engine_does(write, hops):
    rng = np.random.default_rng(4)
    strength = rng.uniform(0, 3, (1500, 1))  # often near the threshold
    power = rng.gamma(4, 1 / 4, (1500, 128)) * (1 + strength * hops(1500, 16).repeat(8, axis=1))
    with open_recording(write(power, "w.npy"), Hints(units="linear")) as recording:
        found = np.vstack([stretch.busy for stretch in recording.stretches()])
    engine = Engine()
    live = np.array([engine.step(Observation(n, spectrum=row)).busy for n, row in enumerate(power)])
    assert 0.3 < found.sum(axis=1).mean() < 0.8
    assert np.mean(np.any(found != live, axis=1)[500:]) < 0.02


def test_the_rules_of_sensing_apply_but_not_the_radars_noise(write, hops, in_db):
    path = write(in_db(hops(20)))
    assert summary_of(path, sensing={"margin_db": 40})["recording"]["busy_share"] == [0] * 5
    read = summary_of(path, sensing={"noise_power": 1.0})["recording"]
    assert read["busy_share"] == [0.2] * 5
    assert "--send-spectra" in read["notes"][-1]


def test_a_warm_start_leaves_the_floor_to_the_radars_own_spectra(write, hops, in_db):
    engine = Engine(Config.parse({"band": {"channels": 5}}))
    warm_start(engine, write(in_db(hops(300), bins_each=16)))
    assert not engine.step(Observation(300, spectrum=np.ones(80))).busy.any()


@pytest.mark.parametrize("rise_db", [0, 12])
def test_a_carrier_too_narrow_for_its_sub_channel_is_named(write, rise_db):
    levels_db = np.random.default_rng(5).normal(-80, 0.3, (40, 2048))
    levels_db[:, 700] += rise_db
    read = summary_of(write(levels_db, "w.npy"))["recording"]
    assert not any(read["busy_share"])
    assert [note[:30] for note in read["notes"]] == ["One bin, 700, stands 12 dB up,"][:rise_db]
