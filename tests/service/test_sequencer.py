import numpy as np
import pytest

from notchcast import Config, Engine, Observation, Parcel, prepare
from notchcast.server.sequencer import Sequencer
from notchcast_protocol import encode_observation


class Driver:
    """Plays the transport and the worker."""

    def __init__(self, folder):
        self.engine = Engine(Config.parse({"storage": {"state_file": "state.npz"}}, folder))
        self.told, self.refused, self.replies = [], [], []
        self.sequencer = Sequencer(self.engine, self, lambda e, _: self.refused.append(e.reason))

    def tell(self, *message):
        self.told.append(message)
        return True

    def send(self, *pulses, **fields):
        frames = [
            encode_observation(Observation(p, **fields)) if type(p) is int else p for p in pulses
        ]
        decisions = []
        for decision in self.sequencer.decide(frames if len(frames) > 1 else frames[0]):
            self.sequencer.published(decision, 1.0)
            decisions.append(decision)
        self.sequencer.catch_up()
        return decisions


@pytest.fixture
def driver(tmp_path):
    return Driver(tmp_path)


def test_every_pulse_of_a_backlog_is_counted_and_only_the_newest_published(driver):
    driver.send(0)
    published = driver.send(0, *range(1, 20), 19, b"\xc1", None, *range(25, 30))
    assert [decision.pulse for decision in published] == [30]
    assert driver.refused == ["msgpack", "frames"]
    counts = {"decided": 2, "skipped": 23, "refused": 2, "stale": 2, "lost": 3}
    assert driver.sequencer.status()["pulses"] == counts


@pytest.mark.parametrize(("first_pulse", "in_time"), [(2, False), (4, True)])
def test_a_waveform_starts_at_its_pulse_unless_the_worker_is_late(driver, first_pulse, in_time):
    (first,) = driver.send(0)
    parcel = Parcel("waveform", {"samples": np.conj(first.waveform)})
    driver.sequencer.change_waveform(parcel, first_pulse, driver.replies.append)
    driver.send(1)
    _, number, job = driver.told.pop()
    driver.sequencer.worker_said("answer", (number, prepare(driver.engine.config, job), None))
    assert (driver.replies == [None]) == in_time
    assert [driver.send(p)[0].setup != first.setup for p in (2, 3)] == [False, in_time]


def test_a_trial_is_forgotten_when_another_run_speaks(driver):
    driver.sequencer.begin_trial(7)
    for pulse in range(200):
        (last,) = driver.send(pulse, run=7, busy=np.arange(16) == pulse % 3)
    assert "learning" not in last.flags
    assert "learning" in driver.send(200, run=8, busy=[0] * 16)[0].flags


def test_checkpoints_go_one_at_a_time_and_a_dead_worker_leaves_nobody_waiting(driver):
    for pulse in range(3):
        driver.send(pulse)
        driver.sequencer.checkpoint_if_changed()
    assert len(driver.told) == 1
    driver.sequencer.checkpoint(driver.replies.append)
    driver.sequencer.worker_died()
    assert driver.replies == ["the worker died; try again"]
    driver.sequencer.checkpoint_if_changed()
    assert len(driver.told) == 3
