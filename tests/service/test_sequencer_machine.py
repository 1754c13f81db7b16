"""Every kind of event in any order, against what docs/protocol.md promises."""

from itertools import count, islice

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from notchcast import Engine, Observation
from notchcast_protocol.limits import PULSE_MASK, pulses_between

SMALL = {"band": {"channels": 4}, "array": {"elements": 4}, "waveform": {"samples": 256}}
TRIAL, TRIALS_EMITTER, REACH = 7, 99, 5
RUNS = st.sampled_from([1, 1, 2, None, TRIAL])
STEPS = st.sampled_from([1, 1, 1, 1, 2, 5, 0, -1, -3, -100, 100, 10**9])  # gaps, repeats, restarts
UNUSABLE = [{"busy": [1]}, {"busy": None, "spectrum": -np.ones(4), "hold_pulses": 5}]
EXTRAS = st.sampled_from(
    [{}, {"standby_pulses": 0}, {"hold_pulses": 3}, {"hold_pulses": 30}, {"look_deg": 9}, *UNUSABLE]
)
MESSAGES = st.tuples(RUNS, STEPS, EXTRAS) | st.just(b"\xc1")


def usable(message):
    return isinstance(message, Observation) and message.busy is not None and len(message.busy) == 4


class Service(RuleBasedStateMachine):
    def __init__(self, driver, twin):
        super().__init__()
        self.driver, self.sequencer, self.twin = driver, driver.sequencer, twin
        self.lead = driver.engine.config.prediction.lead
        self.counts, self.new_runs = {}, count(100)
        self.sent = self.published = self.asked = 0
        self.recording, self.held = False, {}
        self.sequencer.begin_trial(TRIAL)

    def observation(self, run, step=1, extras=None):
        pulse = self.counts[run] = (self.counts.get(run, -9) + step) & PULSE_MASK  # it soon wraps
        fields = {"busy": np.arange(4) == pulse % 3, "doa_deg": [40.0 - 9 * ((run or 0) % 9)]}
        fields["standby_pulses"] = REACH
        return Observation(pulse, run, self.sent, **fields | (extras or {}))

    def deliver(self, *messages):
        due = self.sequencer.status()["waveform_from_pulse"]
        decisions = self.driver.send(*messages)
        self.sent += len(messages)
        self.published += len(decisions)
        good = [(m.run, m.pulse) for m in messages if usable(m)]
        for decision in decisions:
            assert (decision.run, decision.observed_pulse) in good
            assert pulses_between(decision.observed_pulse, decision.pulse) == self.lead
            self.check_hold(decision, alone=len(messages) == 1)
        if due is not None and self.sequencer.status()["waveform_from_pulse"] is None:
            assert any(r != TRIAL and pulses_between(due, p + self.lead) >= 0 for r, p in good)
        if decisions:
            self.check_standby(decisions[-1], most=1 + self.sent % (2 * REACH))
        if len(messages) > 1:
            self.held.clear()  # a hold may have begun on a pulse that was skipped
        return decisions

    def check_standby(self, fresh, most):
        """The next observation may come before all are made."""
        due = self.sequencer.status()["waveform_from_pulse"]
        for standby in islice(iter(self.sequencer.standby, None), most):
            assert standby.observation is fresh.observation
            assert (
                0 < pulses_between(fresh.pulse, standby.pulse) <= standby.observation.standby_pulses
            )
            assert "standby" in standby.flags
            if pulses_between(standby.pulse, fresh.covers[1]) >= 0:
                assert (standby.covers, standby.setup) == (fresh.covers, fresh.setup)
                np.testing.assert_array_equal(standby.matrix, fresh.matrix)
            else:
                begun = due is not None and pulses_between(due, standby.pulse) >= 0
                assert (standby.setup != self.driver.engine.setup) == (begun and fresh.run != TRIAL)

    def check_hold(self, decision, alone):
        first, last = decision.covers
        assert 0 <= pulses_between(first, decision.pulse) <= pulses_between(first, last)
        if "held" not in decision.flags:
            assert first == last
        elif decision.observation.hold_pulses:
            self.held[decision.run, first] = decision
        elif alone and (began := self.held.get((decision.run, first))):
            np.testing.assert_array_equal(decision.matrix, began.matrix)

    @rule(messages=st.lists(MESSAGES, min_size=1, max_size=6), together=st.booleans())
    def speak(self, messages, together):
        made = [m if isinstance(m, bytes) else self.observation(*m) for m in messages]
        for some in [made] if together else zip(made):
            self.deliver(*some)

    @rule(pulses=st.integers(1, 30))
    def a_new_run_is_served_at_once_and_its_backlog_ends_on_the_newest(self, pulses):
        run = next(self.new_runs)
        decisions = self.deliver(*[self.observation(run) for _ in range(pulses)])
        assert len(decisions) == min(pulses, 1 + self.lead // 2)
        assert decisions[-1].observed_pulse == self.counts[run]

    @rule(run=RUNS)
    def nobody_is_shut_out_of_a_quiet_service(self, run):
        self.driver.wait(10)
        assert any(self.deliver(self.observation(run, step)) for step in (200, 1, 1))

    @rule(run=RUNS, pulses=st.integers(1, 4), trial=st.booleans())
    def the_earlier_run_keeps_the_service_as_it_left_it(self, run, pulses, trial):
        if run == TRIAL or not self.deliver(self.observation(run)):
            return
        self.twin.restore(self.driver.engine.snapshot(with_hold=True))
        newcomer = next(self.new_runs)
        if trial:
            self.sequencer.begin_trial(newcomer)
        for _ in range(pulses):
            assert self.deliver(self.observation(newcomer))
        (decision,) = self.deliver(observation := self.observation(run))
        self.twin.install(self.driver.engine.waveform())
        alone = self.twin.step(observation)
        for key in "p_busy", "notched", "doa_deg", "covers":
            np.testing.assert_array_equal(getattr(decision, key), getattr(alone, key))
        assert not self.deliver(self.observation(newcomer))
        assert self.driver.refused[-1] == "controller"

    @rule(run=RUNS, extras=st.sampled_from(UNUSABLE), step=STEPS)
    def a_refusal_changes_no_model(self, run, extras, step):
        before = self.driver.engine.snapshot().arrays, self.driver.engine.setup
        assert not self.deliver(self.observation(run, step, extras))
        np.testing.assert_equal(
            (self.driver.engine.snapshot().arrays, self.driver.engine.setup), before
        )

    @rule(run=st.sampled_from([1, TRIAL]))
    def fly_until_a_model_is_wanted(self, run):
        for fix in range(66):
            emitter = TRIALS_EMITTER if run == TRIAL else 1
            extras = {"positions_m": [[900 + fix, 900, 50]], "position_ids": [emitter]}
            self.deliver(self.observation(run, 1, extras))
        self.sequencer.start_engine_job()

    @rule(seconds=st.sampled_from([0.05, 0.6, 3, 40]))
    def wait(self, seconds):
        self.driver.wait(seconds)

    @rule()
    def reset(self):
        self.sequencer.reset()
        saved = self.driver.saved()
        self.twin.reset()
        untrained = self.twin.snapshot().arrays
        np.testing.assert_equal(saved.arrays, {name: untrained[name] for name in saved.arrays})

    @rule(ahead=st.sampled_from([None, -2, 3, 8, 80]), promptly=st.booleans())
    def change_waveform(self, ahead, promptly):
        self.asked += 1
        first = None if ahead is None else (self.counts.get(1, 0) + ahead) & PULSE_MASK
        self.driver.ask_for_waveform(first, sweep=1 + self.asked / 9)
        while promptly and self.driver.told:
            self.driver.work()

    @precondition(lambda self: self.driver.told)
    @rule(dies=st.sampled_from([False, False, False, True]))
    def the_worker_answers_late_or_dies(self, dies):
        if dies:
            self.end_recording()
            self.driver.told.clear()
            self.sequencer.worker_died()
        else:
            self.driver.work()

    @precondition(lambda self: not self.recording)
    @rule(pulses=st.sampled_from([5, 10**6, 10**6]))
    def record(self, pulses):
        self.sequencer.record("name", pulses)
        self.recording = True

    def end_recording(self):
        if self.recording:
            replay, self.recording = self.driver.replay(), False
            assert (replay.first_difference, replay.complete) == (None, True)
            assert replay.observations == self.sequencer.status()["capture"]["pulses"]

    @invariant()
    def every_message_is_counted_once(self):
        pulses = self.sequencer.status()["pulses"]
        assert sum(pulses.values()) - pulses["lost"] == self.sent
        assert (pulses["decided"], pulses["refused"]) == (self.published, len(self.driver.refused))

    @invariant()
    def every_request_is_answered_once(self):
        waiting = sum(job.kind == "waveform" for *_, job in self.driver.told)
        assert len(self.driver.replies) + waiting == self.asked

    @invariant()
    def nothing_that_a_trial_taught_is_saved(self):
        arrays, parcels, _ = self.driver.saved()
        assert TRIALS_EMITTER not in arrays.get("positions.ids", ())
        assert TRIALS_EMITTER not in [parcel.arrays["id"] for parcel in parcels]

    def teardown(self):
        self.end_recording()


@pytest.mark.parametrize("lead", [1, 4])
def test_any_order_of_events_keeps_the_manuals_promises(new_driver, lead):
    tables = SMALL | {"prediction": {"lead": lead}}
    twin = Engine(new_driver(**tables).engine.config)
    quick = settings(max_examples=20, stateful_step_count=40, deadline=None, derandomize=True)
    run_state_machine_as_test(lambda: Service(new_driver(**tables), twin), settings=quick)
