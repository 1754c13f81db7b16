import threading

import numpy as np
import pytest

from notchcast import Engine, Observation
from notchcast.engine.fingerprint import fingerprint
from notchcast.errors import InputError
from notchcast.tools.launch import sole_controller


def radar(pulse, run=1):
    busy, hold_pulses = np.arange(16) == pulse % 5, 8 * (pulse % 32 == 0)
    return Observation(pulse, run, busy=busy, doa_deg=[30.0], hold_pulses=hold_pulses)


def intruder(pulse, run=2):
    return Observation(pulse, run, busy=np.arange(16) == 12, doa_deg=[-40.0])


@pytest.mark.parametrize(
    ("run", "other_run"),
    [
        (1, lambda _: 2),
        (None, lambda _: 2),
        (1, lambda _: None),
        (1, lambda pulse: 10 + pulse // 7),
    ],
    ids=["two runs", "the first has none", "the second has none", "the second keeps restarting"],
)
def test_a_second_controller_changes_none_of_the_first_ones_decisions(driver, run, other_run):
    alone = Engine()
    driver.sequencer.record("name", 1000)
    for pulse in range(200):
        driver.wait(0.001)
        (decision,) = driver.send(radar(pulse, run))
        assert fingerprint(decision) == fingerprint(alone.step(radar(pulse, run)))
        if pulse >= 98:  # within a hold
            first = pulse == 98 or other_run(pulse) != other_run(pulse - 1)
            assert bool(driver.send(intruder(pulse, other_run(pulse)))) == first
    assert set(driver.refused) == {"controller"}
    assert driver.sequencer.status()["pulses"]["lost"] == 0
    assert driver.replay().differences == 0


@pytest.mark.parametrize("run", [None, 7])
@pytest.mark.parametrize("backlog", ["none", "radar first", "intruder first"])
def test_a_second_copy_with_the_same_run_is_told_apart_by_its_count(driver, run, backlog):
    alone = Engine()
    driver.sequencer.record("name", 1000)
    for pulse in range(300):
        driver.wait(0.001)
        sent = (
            [radar(pulse, run), intruder(pulse - 98, run)] if pulse >= 98 else [radar(pulse, run)]
        )
        if backlog == "none":
            decisions = [decision for each in sent for decision in driver.send(each)]
        else:
            decisions = driver.send(*(sent if backlog == "radar first" else sent[::-1]))
        (decision,) = [each for each in decisions if each.observed_pulse == pulse]
        assert fingerprint(decision) == fingerprint(alone.step(radar(pulse, run)))
    assert set(driver.refused) == {"controller"}
    assert len(driver.refused) >= 200
    assert driver.replay().differences == 0


def test_an_unreadable_message_among_a_rivals_is_not_also_counted_lost(driver):
    for observation in radar(0), intruder(0), radar(1):
        driver.send(observation)
    driver.send(radar(2), intruder(1), b"\xc1", intruder(2), radar(4))
    assert driver.sequencer.status()["pulses"]["lost"] == 0


def test_a_lone_controller_may_count_each_dwell_anew_and_send_one_wrong_number(driver):
    for dwell in [range(100), [*range(80), 0, *range(80, 150)], range(200), range(100)]:
        for pulse in dwell:
            assert driver.send(radar(pulse, None))
    assert driver.sequencer.status()["pulses"]["lost"] == 0


def test_the_newcomer_is_refused_between_dwells_and_served_once_the_holder_has_gone(driver):
    driver.send(radar(0))
    driver.send(intruder(0))
    for pulse, pause_s in enumerate([0.2, 1.5, 2.5, 4.0], 1):
        assert driver.send(radar(pulse))
        driver.wait(pause_s)
        assert not driver.send(intruder(pulse))
    driver.wait(driver.sequencer.status()["busy_for_s"])
    assert driver.send(intruder(9))


def test_the_holder_may_restart_while_another_is_refused(driver):
    for observation in radar(0), intruder(0), radar(1):
        assert driver.send(observation)
    assert "restarted" in driver.send(radar(0, run=3))[0].flags
    assert not driver.send(intruder(1))


def test_a_dead_runs_messages_in_a_backlog_cost_its_successor_nothing(driver):
    driver.send(radar(0))
    queued = [each for pulse in range(20) for each in (radar(pulse, run=2), radar(pulse + 1))]
    assert [(d.run, d.observed_pulse) for d in driver.send(*queued)] == [(1, 20), (2, 19)]
    assert not driver.send(radar(20))  # a duplicate is no sign of life
    assert driver.send(radar(20, run=2))
    assert not driver.refused


def test_a_dead_runs_late_message_costs_its_successor_half_a_second(driver):
    for observation in radar(0), radar(0, run=2), radar(1):
        driver.send(observation)
    driver.wait(0.5)
    assert driver.send(radar(1, run=2))


@pytest.mark.parametrize(("silence_s", "pulse"), [(31, 101), (1, 0)])
def test_an_old_run_that_is_long_gone_or_counts_anew_is_a_newcomer(driver, silence_s, pulse):
    driver.send(radar(100))
    driver.wait(silence_s)
    for observation in intruder(0), radar(pulse), intruder(1):
        assert driver.send(observation)
    assert not driver.send(radar(pulse + 1))


def test_an_unusable_observation_displaces_nobody(driver):
    driver.send(radar(0))
    driver.send(0, run=2, spectrum=-np.ones(16))
    assert "held" in driver.send(radar(1))[0].flags
    assert driver.send(intruder(0))


def test_a_trial_yields_to_a_radar_that_starts_during_it(driver):
    driver.sequencer.begin_trial(2)
    for observation in intruder(0), radar(0), intruder(1), radar(1):
        assert driver.send(observation)
    assert not driver.send(intruder(2))


def test_the_second_of_two_clients_is_told_why_and_the_log_says_so(bench):
    service = bench.start()
    first, second = bench.client(service), bench.client(service)
    bench.teach(first, range(100))
    bench.teach(second, [0], run=2)
    for pulse in range(100, 120):
        assert bench.teach(first, [pulse]).notched.tolist() == bench.hop(pulse + 1)
        second.send(intruder(pulse))
    refusal, *_ = bench.eventually(second.refusals)
    assert (refusal["reason"], refusal["run"]) == ("controller", 2)
    assert "another controller" in refusal["detail"]
    bench.eventually(lambda: any("another controller" in line for line in service.log))
    assert "restarted" in bench.teach(first, [0]).flags  # the client takes a new run


def test_a_command_refuses_a_radar_that_is_between_dwells_or_wakes_later(bench):
    service = bench.start()
    live, command = bench.client(service), bench.client(service)

    def drive_both():
        with sole_controller(command):
            bench.teach(command, [0])
            bench.teach(live, [0])
            bench.teach(command, [1])
            live.send(Observation(1))
            bench.eventually(live.refusals)

    with pytest.raises(InputError, match="another controller began"):
        drive_both()
    bench.teach(live, [0], run=5)
    next_dwell = threading.Timer(1.0, live.send, [Observation(1, 5)])
    next_dwell.start()
    with pytest.raises(InputError, match="another controller is"), sole_controller(command):
        pass
    next_dwell.join()
