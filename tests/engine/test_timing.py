"""What the stages are told of time."""

import numpy as np
import pytest

from notchcast import Engine
from notchcast.config import Config
from notchcast_protocol import Observation, ObservationError, decode_observation, encode_observation

EPOCH_NS, US = 1_800_000_000 * 10**9, 1e-6


def step(engine, pulse, time_us=None, planned_us=None, run=None):
    time_ns = None if time_us is None else EPOCH_NS + 1000 * time_us
    planned = planned_us and [EPOCH_NS + 1000 * t for t in planned_us]
    return engine.step(Observation(pulse, run, time_ns=time_ns, pulse_times_ns=planned))


@pytest.fixture
def engine():
    engine = Engine()
    for pulse in range(10):
        step(engine, pulse, 100 * pulse)
    return engine


def test_without_times_a_pulse_is_the_unit():
    engine = Engine(Config.parse({"prediction": {"lead": 3}}))
    timings = [step(engine, pulse).timing for pulse in (5, 6, 9)]
    assert [(t.elapsed, t.ahead, t.timed) for t in timings] == [(n, 3, False) for n in (0, 1, 3)]
    assert timings[1].times_ahead(3).tolist() == [3, 4, 5]


def test_planned_times_serve_as_far_as_they_rise(engine):
    timing = step(engine, 10, 1030, [1100, 1250, 1250, 9000]).timing
    assert timing.timed
    assert timing.elapsed == pytest.approx(130 * US)
    assert timing.times_ahead(4) / US == pytest.approx([70, 220, 320, 420])
    assert step(engine, 11, 1100, [900]).timing.ahead == pytest.approx(104 * US, rel=0.01)


def test_a_pause_leaves_the_usual_interval_and_a_new_rate_changes_it(engine):
    assert step(engine, 10, 50_000).timing.elapsed == pytest.approx(49_100 * US)
    assert step(engine, 11, 50_100).timing.ahead == pytest.approx(100 * US)
    timings = [step(engine, 12 + n, 50_600 + 500 * n).timing for n in range(3)]
    assert timings[-1].ahead == pytest.approx(500 * US)


def test_times_that_come_and_go_add_up_to_the_clock(engine):
    times_us = [None, None, None, 1150, 1250, 1350, None, 1600, 1700]
    timings = [step(engine, 10 + n, time_us).timing for n, time_us in enumerate(times_us)]
    assert all(timing.timed and timing.elapsed > 0 for timing in timings)
    assert sum(timing.elapsed for timing in timings) == pytest.approx(800 * US)
    assert not step(engine, 0, run=2).timing.timed


def test_times_out_of_order_count_as_pulse_numbers_do(engine):
    assert step(engine, 10, 900) is None
    assert step(engine, 11, 1100).timing.elapsed == pytest.approx(200 * US)
    assert [step(engine, 12 + n, 500 + 100 * n) for n in range(2)] == [None, None]
    assert "restarted" in step(engine, 14, 700).flags
    assert "restarted" not in step(engine, 15, 10**9).flags
    back = step(engine, 16, 900)
    assert "restarted" in back.flags
    assert (back.timing.elapsed, back.timing.ahead) == (0, pytest.approx(100 * US))


def test_a_snapshot_keeps_the_clock(engine):
    other = Engine()
    other.restore(engine.snapshot())
    assert step(other, 10, 1070).timing == step(engine, 10, 1070).timing


def test_times_cross_the_wire_and_are_checked():
    sent = Observation(1, time_ns=2**64 - 1, pulse_times_ns=np.array([5.0, 6.0]))
    assert decode_observation(encode_observation(sent)) == sent
    assert sent.pulse_times_ns == (5, 6)
    for times in [0.5], [True], 7, [2**64], [0] * 4097:
        with pytest.raises(ObservationError, match="pulse_times_ns"):
            Observation(1, pulse_times_ns=times)
