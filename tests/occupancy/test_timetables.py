"""Emitters that keep their own clock, predicted from uneven pulses."""

import pickle

import numpy as np
import pytest

from notchcast import Config, Engine, InlineEngine, Observation, prepare
from notchcast.engine import pulse_log
from notchcast.rig.scenarios import Scenario
from notchcast.store.checkpoint import load_checkpoint, save_checkpoint
from notchcast.timetables import holdout
from notchcast.timetables.counted import is_counted, peel_counted
from notchcast.timetables.samples import Samples
from notchcast.timetables.search import search

CONFIG = Config.parse({"waveform": {"redesign": False}})  # so that the only slow work is the search
HOPS = {"kind": "hop_list", "hops": 31, "dwell_s": 0.0013, "drift_ppm": 50}
BEACON = {"kind": "wifi_beacon", "packet_s": 0.004, "drift_ppm": -50}
SWEEP = {"kind": "fmcw", "sweep_s": 0.000173}
JITTER, STAGGER = {"jitter": 0.2}, {"stagger": [9, 11, 10]}
DWELLS = {"dwell_spread": 0.3, "pause_s": 0.005}


def draw(emitters, pulses, schedule=JITTER, **faults):
    scenario = Scenario.parse({"emitters": emitters, "schedule": schedule, **faults})
    return scenario.draw(pulses, 16, seed=5, rate_hz=2000)


def play(engine, episode, start=0, stop=None, clock_ns=0, planned=1, timed=True, **more):
    """Row n is the decision on pulse n."""
    lead, decisions = engine.config.prediction.lead, {}
    for pulse in range(start, stop or len(episode.busy) - lead):
        times = episode.time_ns[pulse:][: lead + planned] + clock_ns
        keys = {"time_ns": times[0], "pulse_times_ns": times[lead:]} if timed else {}
        if not episode.lost[pulse]:
            decisions[pulse + lead] = engine.step(episode.observation(pulse, **keys, **more))
    return decisions


def missed_and_wasted(decisions, episode, start):
    pulses = [pulse for pulse in decisions if pulse >= start]
    notched = np.array([decisions[pulse].p_busy > 0.2 for pulse in pulses])
    busy = episode.busy[pulses]
    return (busy & ~notched).sum() / busy.sum(), (notched & ~busy).sum() / busy.sum()


def assert_learned(decisions, episode, start):
    missed, wasted = missed_and_wasted(decisions, episode, start)
    assert missed <= 0.01
    assert wasted <= 0.08


@pytest.mark.parametrize(
    ("emitters", "schedule", "faults"),
    [
        ([HOPS, BEACON], DWELLS, {"p_flip": 0.02}),
        ([SWEEP], STAGGER, {}),
        ([HOPS], JITTER, {"p_lost": 0.1}),
    ],
)
def test_emitters_are_learned_from_uneven_pulses(emitters, schedule, faults):
    episode = draw(emitters, 5500, schedule, **faults)
    assert_learned(play(InlineEngine(CONFIG), episode), episode, 4000)


def test_without_the_search_they_are_not():
    episode = draw([HOPS], 3000)
    assert missed_and_wasted(play(Engine(CONFIG), episode), episode, 2000)[1] > 0.2


def test_without_times_a_fractional_dwell_is_learned_by_the_count():
    episode = draw([{"kind": "hops", "period": 151, "dwell": 2**0.5}], 4000, {}, p_flip=0.02)
    assert_learned(play(InlineEngine(CONFIG), episode, timed=False), episode, 3000)


def test_a_rotating_radars_pulses_are_foreseen_within_its_beam():
    radar = {"kind": "rotating_radar", "scan_s": 1.3, "beam_deg": 45, "pulse_s": 2e-4}
    episode = draw([radar], 13_000)
    missed, wasted = missed_and_wasted(play(InlineEngine(CONFIG), episode), episode, 10_400)
    assert missed < 0.05
    assert wasted < 0.1


def test_nothing_is_claimed_for_hops_that_never_repeat():
    episode = draw([HOPS | {"hops": None}], 4000)
    searched, plain = (play(engine, episode) for engine in (InlineEngine(CONFIG), Engine(CONFIG)))
    assert all((searched[pulse].p_busy == plain[pulse].p_busy).all() for pulse in plain)


def test_a_beacon_at_random_delays_leaves_no_timetable():
    engine = InlineEngine(CONFIG)
    play(engine, draw([BEACON | {"packet_s": 0.0015, "delay_s": 0.006}], 6000))
    assert not engine.snapshot().arrays["occupancy.timetables.tables.fits"]["locked"].any()


def test_a_hold_covers_the_hops_due_at_its_pulses_times():
    episode, engine = draw([HOPS], 3000, DWELLS), InlineEngine(CONFIG)
    play(engine, episode, stop=2400)
    wrong = []
    for first in range(2400, 2900, 10):
        held = play(engine, episode, first, first + 1, planned=10, hold_pulses=10)[first + 1]
        play(engine, episode, first + 1, first + 10)
        busy = episode.busy[first + 1 : first + 11]
        wrong += [(busy.sum(axis=0) > 2) & ~held.notched, ~busy.any(axis=0) & held.notched]
    assert np.sum(wrong) <= 2


def test_an_emitter_that_stops_is_let_go_and_the_next_is_learned():
    episode = draw([HOPS | {"stop": 5000}, HOPS | {"start": 5200, "hops": 19}], 7500)
    decisions = play(InlineEngine(CONFIG), episode)
    assert sum((decisions[pulse].p_busy > 0.5).sum() for pulse in range(5000, 5200)) < 10
    assert_learned(decisions, episode, 6500)


def test_a_checkpoint_finds_its_phase_on_another_clock_within_a_period(tmp_path):
    episode, first = draw([HOPS | {"hops": 499}], 7000), InlineEngine(CONFIG)
    play(first, episode, stop=5300)
    save_checkpoint(tmp_path / "state.npz", first.config, first.snapshot())
    load_checkpoint(tmp_path / "state.npz", second := InlineEngine(CONFIG))
    assert_learned(play(second, episode, start=6000, clock_ns=10**18 + 12345), episode, 6400)


def test_a_forecast_follows_the_planned_times():
    episode, engine = (
        draw([HOPS], 2600),
        InlineEngine(Config.parse({"waveform": {"redesign": False}, "prediction": {"lead": 3}})),
    )
    play(engine, episode, stop=2400)
    decisions = play(engine, episode, start=2400, stop=2500, planned=41, horizon=40)
    wrong = [(d.p_busy_ahead > 0.5) != episode.busy[n + 1 : n + 41] for n, d in decisions.items()]
    assert np.any(wrong, axis=2).mean() < 0.02


def test_sub_channels_out_of_view_teach_nothing_false():
    episode, engine, decisions = draw([HOPS], 5000), InlineEngine(CONFIG), {}
    for pulse in range(4999):
        busy = np.where((np.arange(16) < 8) == (pulse // 50 % 2), episode.sensed(pulse), -1)
        decisions[pulse + 1] = engine.step(Observation(pulse, busy=busy, **episode.times(pulse, 1)))
    assert_learned(decisions, episode, 4000)


def test_a_result_for_an_earlier_count_is_ignored():
    episode, engine, twin = draw([HOPS], 1200), Engine(CONFIG), Engine(CONFIG)
    for each in engine, twin:
        play(each, episode, stop=1000)
    late = prepare(engine.config, engine.request())
    for each in engine, twin:
        play(each, episode, start=1000, stop=1010, run=2)
    engine.install(late)
    np.testing.assert_equal(engine.snapshot().arrays, twin.snapshot().arrays)


def test_the_log_is_bounded_and_a_request_brings_at_most_one_new_page(monkeypatch):
    monkeypatch.setattr(pulse_log, "_PAGE_BYTES", 16 * 300)
    monkeypatch.setattr(pulse_log, "_MOST_PULSES", 1200)
    episode, engine, returned, searched = draw([HOPS], 4000, p_flip=0.02), Engine(CONFIG), [], []
    for pulse in range(3999):
        play(engine, episode, pulse, pulse + 1)
        if wanted := engine.request():
            pages = [page for name, page in wanted.arrays.items() if name.startswith("page")]
            assert sum(all(page is not old for old in returned) for page in pages) == 1
            searched.append(sum(map(len, pages)))
            result = prepare(engine.config, pickle.loads(pickle.dumps(wanted)))
            returned += result.arrays.values()
            engine.install(result)
    assert 1200 <= max(searched) <= 1500


@pytest.mark.parametrize("channels", [1, 3, 70])
def test_the_search_takes_any_cells_at_any_times(channels):
    rng = np.random.default_rng(channels)
    engine, time_ns = (
        InlineEngine(
            Config.parse({"waveform": {"redesign": False}, "band": {"channels": channels}})
        ),
        0,
    )
    for pulse in range(3000):
        if pulse % 400 == 0:
            chances, steps = rng.dirichlet([0.3] * 3), rng.choice([1, 1000, 10**6], 2)
        time_ns += int(steps[pulse % 2]) + 10**11 * (pulse % 1100 == 0)
        busy = np.where(pulse % 5, rng.choice([-1, 0, 1], channels, p=chances), 1)
        p_busy = engine.step(Observation(pulse, busy=busy, time_ns=time_ns)).p_busy
        assert ((p_busy >= 0) & (p_busy <= 1)).all()


def searches(engine, rows, **keys):
    """The pulses at which it asks for one."""
    asked = []
    for pulse, busy in enumerate(rows):
        engine.step(Observation(pulse, busy=busy, **keys))
        if wanted := engine.request():
            engine.install(prepare(engine.config, wanted))
            asked.append(pulse)
    return asked


def test_a_whole_period_is_taken_out_without_a_fit(monkeypatch):
    emitters = [{"kind": "hops", "period": 37}, {"kind": "hops", "period": 10, "dwell": 3}]
    busy = Scenario.parse({"emitters": emitters}).draw(3000, 16, seed=8).busy
    samples = Samples(np.arange(3000.0), np.where(busy.T, 1, -1).astype(np.int8))
    monkeypatch.setattr(holdout, "fit", None)
    assert search(samples, [], timed=False) == ([], [])
    assert np.count_nonzero(samples.cells > 0) < 0.01 * busy.sum()


@pytest.mark.parametrize("width", [1, 40])
def test_a_nearly_whole_period_is_not_taken_for_whole(width):
    times = np.arange(4000.0)
    samples = Samples(times, np.where(times % 100.07 < width, 1, -1).astype(np.int8)[None])
    assert not peel_counted(samples, [100.07])
    (found,), _ = search(samples, [], timed=False)
    assert not is_counted(found)


def test_no_search_is_asked_for_while_counting_is_all_but_right():
    hops = np.random.default_rng(3).integers(16, size=29)
    rows = np.eye(16, dtype=np.int8)[np.resize(hops, 12_000)]
    rows[3500::3500] = 0  # a hop left out
    assert max(searches(Engine(CONFIG), rows)) < 2000


def test_new_counts_are_searched_less_once_searches_keep_finding_nothing():
    engine, rng = Engine(CONFIG), np.random.default_rng(4)
    asked = [searches(engine, rng.random((1200, 16)) < 0.1, run=run) for run in (1, 2, 3)]
    assert len(asked[0]) == 5
    assert len(asked[2]) == 1


def test_a_near_period_does_not_overrule_a_blend_that_is_right():
    emitters = [{"kind": "sweep"}, {"kind": "hops", "period": 47}]
    episode = Scenario.parse({"emitters": emitters}).draw(1200, 5, seed=31002)
    config = Config.parse({"band": {"channels": 5}, "waveform": {"redesign": False}})
    decisions = play(InlineEngine(config), episode, timed=False)
    p_busy = np.array([decisions[pulse].p_busy for pulse in range(500, 1200)])
    np.testing.assert_array_equal(p_busy > 0.5, episode.busy[500:])
