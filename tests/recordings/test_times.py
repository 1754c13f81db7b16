import numpy as np
import pytest

from notchcast import Config, Engine
from notchcast.rig.replay import Job, replay, warm_start
from notchcast.rig.scenarios import Scenario

STAGGERED_S = np.resize([4e-4, 6e-4, 5e-4], 2100).cumsum()


def waterfall(write, times_s, busy=None, counter=False, digits=7):
    busy = np.eye(4, dtype=int)[np.arange(len(times_s)) % 4] if busy is None else busy
    lines = [",".join(["seq"] * counter + ["time_s", *(f"ch{n}" for n in range(busy.shape[1]))])]
    for row, (time_s, bits) in enumerate(zip(times_s, busy.astype(int).tolist(), strict=True)):
        lines.append(",".join(map(str, [row] * counter + [f"{time_s:.{digits}f}", *bits])))
    return write("\n".join(lines) + "\n")


def times_s(recording):
    time_ns = np.array([each.time_ns for each in recording.observations])
    return (time_ns - time_ns[0]) / 1e9


@pytest.mark.parametrize("counter", [False, True])
def test_a_waterfall_keeps_its_stagger_and_tells_the_next_time(read, write, counter):
    recording = read(waterfall(write, STAGGERED_S, counter=counter))
    assert recording.timed and recording.numbers == list(range(2100))
    assert times_s(recording) == pytest.approx(STAGGERED_S - STAGGERED_S[0], abs=1e-9)
    planned = [each.pulse_times_ns for each in recording.observations]
    assert planned == [(each.time_ns,) for each in recording.observations[1:]] + [None]


def test_a_bearing_log_with_a_counter_keeps_its_times(read, write):
    rows = (f"{n},{t:.6f},{deg}\n" for n, t in enumerate(STAGGERED_S) for deg in (10, 50))
    recording = read(write("pulse,time_s,doa\n" + "".join(rows)))
    assert times_s(recording) == pytest.approx(STAGGERED_S - STAGGERED_S[0], abs=1e-9)


@pytest.mark.parametrize(
    ("stamps_s", "digits"),
    [
        (np.arange(500) / 300, 3),
        (np.arange(500) // 10 + 1.7e9, 0),
        (np.arange(500) // 10 * 0.1 + np.arange(500) * 1e-5, 6),
    ],
    ids=["rounded", "coarse", "batched"],
)
@pytest.mark.parametrize("counter", [False, True])
def test_a_poor_clock_is_left_out(read, write, stamps_s, digits, counter):
    recording = read(waterfall(write, stamps_s, counter=counter, digits=digits))
    assert not recording.timed and all(each.time_ns is None for each in recording.observations)


def test_times_rise_through_a_step_back_a_repeat_and_a_blank(read, write):
    stamps_s = STAGGERED_S.copy()
    stamps_s[1500:] -= 3600
    stamps_s[1600], stamps_s[1700] = stamps_s[1599], np.nan
    steps_s = np.diff(times_s(read(waterfall(write, stamps_s, counter=True))))
    assert steps_s.min() > 3e-4 and steps_s.max() < 2e-3


def test_insectt_frames_last_100_ms_exactly(read, write):
    rows = (",".join(map(str, [frame, *[-95] * 100])) for frame in (0, 1, 2, 4))
    recording = read(write("\n".join(["SF," + ",".join(map(str, range(100))), *rows, ""])))
    expected_s = np.add.outer([0, 0.1, 0.2, 0.4], 9e-4 * np.arange(100)).ravel()
    assert times_s(recording) == pytest.approx(expected_s, abs=1e-9)


def test_samples_are_timed_by_their_place_across_a_gap(read, write_sigmf):
    starts = [(0, 0), (8192, 10_000)]
    captures = [{"core:sample_start": at, "core:global_index": place} for at, place in starts]
    noise = np.random.default_rng(0).normal(0, 0.1, 2 * 16384).view(complex)
    recording = read(write_sigmf(noise, captures=captures), pulse_samples=1024)
    assert times_s(recording)[:9] * 1.024e6 == pytest.approx([*range(0, 8192, 1024), 10_240])


@pytest.fixture(scope="module")
def hopping():
    emitter = {"kind": "hop_list", "hops": 29, "dwell_s": 0.0007, "carriers": 8}
    return Scenario.parse({"emitters": [emitter], "schedule": {"jitter": 0.2}}).draw(
        4000, 8, 1, 2e3
    )


def test_replay_finds_a_period_that_only_the_times_show(write, hopping):
    path = waterfall(write, hopping.time_ns / 1e9, hopping.busy)
    timed = replay(Job(path), Config()).summary["spectrum"]["strategies"]["predict"]
    path = waterfall(write, np.arange(4000) / 2e3, hopping.busy)
    counted = replay(Job(path), Config()).summary["spectrum"]["strategies"]["predict"]
    assert timed["brier"] < 0.4 * counted["brier"]


def test_a_warm_start_teaches_a_period_for_another_rate(write, hopping):
    engine = Engine(Config.parse({"band": {"channels": 8}}))
    warm_start(engine, waterfall(write, hopping.time_ns / 1e9, hopping.busy))
    later = hopping.scenario.draw(3000, 8, 1, 1300)
    rows = np.flatnonzero(later.time_ns > hopping.time_ns[-1])[:200].tolist()
    seen = (
        later.observation(n, **later.times(n, 1))._replace(pulse=n + 4000 - rows[0]) for n in rows
    )
    p_busy = np.array([engine.step(each).p_busy for each in seen])
    assert ((p_busy > 0.5) != later.busy[rows[0] + 1 :][:200]).any(axis=1).mean() < 0.1
