import msgpack
import numpy as np
import pytest

from notchcast import Engine, Observation, Parcel, prepare
from notchcast.engine.topics import notice
from notchcast.server.control import Control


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


def schedule(driver, first_pulse):
    """Returns the setup before it."""
    (first,) = driver.send(0, run=1, time_ns=0)
    driver.ask_for_waveform(first_pulse)
    driver.work()
    return first.setup


@pytest.mark.parametrize("by", ["refused", "stale", "trial", "second controller"])
def test_nothing_but_its_own_pulse_starts_a_waveform(driver, by):
    setup = schedule(driver, 5)
    if by == "trial":
        driver.sequencer.begin_trial(2)
    own = {"refused": {"run": 1, "spectrum": -np.ones(16)}, "stale": {"run": 1, "time_ns": 0}}
    for pulse in 8, 9:
        driver.send(pulse, **own.get(by, {"run": 2}))
    assert [driver.send(p, run=1)[0].setup for p in (1, 2, 3)] == [setup] * 3
    assert driver.sequencer.status()["waveform_from_pulse"] == 5
    assert driver.send(4, run=1)[0].setup != setup
    assert driver.sequencer.status()["waveform_from_pulse"] is None


def fly(driver, pulses, run):
    """Long enough for a position model to be asked for."""
    for pulse in pulses:
        driver.send(pulse, run=run, positions_m=[[900 + pulse, 900, 50]], position_ids=[run])
    driver.sequencer.start_engine_job()


@pytest.mark.parametrize("event", ["run first", "run between", "reset", "refusal"])
def test_a_trial_stays_a_trial_whatever_interrupts_it(driver, event):
    driver.sequencer.begin_trial(7)
    if event != "run first":
        driver.send(0, run=7)
    if event == "reset":
        driver.sequencer.reset()
    else:
        driver.send(0, run=8, busy=[1] if event == "refusal" else None)
    before = driver.saved().arrays
    for pulse in range(1, 200):
        assert driver.send(pulse, run=7, busy=np.arange(16) == pulse % 3)
    np.testing.assert_equal(driver.saved().arrays, before)
    assert "learning" in driver.send(0, run=9, busy=[0] * 16)[0].flags


def test_a_model_that_a_trial_asked_for_is_dropped_however_late_it_comes(driver):
    driver.sequencer.begin_trial(7)
    fly(driver, range(70), run=7)
    driver.send(0, run=8)
    driver.work()
    assert driver.saved().parcels == ()


def test_a_live_model_that_comes_during_a_trial_outlives_it(driver):
    fly(driver, range(70), run=1)
    driver.sequencer.begin_trial(7)
    driver.send(0, run=7)
    driver.work()
    driver.send(70, run=1)
    assert [parcel.arrays["id"] for parcel in driver.saved().parcels] == [1]


@pytest.mark.parametrize("after", [{}, {"hold_pulses": 2}, {"look_deg": 5.0}])
@pytest.mark.parametrize("backlog", [False, True])
def test_a_look_sent_during_a_hold_waits_for_its_end(driver, after, backlog):
    (held,) = driver.send(0, hold_pulses=20)
    within = [Observation(pulse, look_deg=20.0 if pulse == 2 else None) for pulse in range(1, 20)]
    for observations in [within] if backlog else zip(within):
        np.testing.assert_array_equal(driver.send(*observations)[0].weights, held.weights)
    wanted = Engine().step(Observation(0, look_deg=after.get("look_deg", 20.0)))
    np.testing.assert_allclose(driver.send(20, **after)[0].weights, wanted.weights, atol=1e-6)
    driver.send(21)
    np.testing.assert_allclose(driver.send(22)[0].weights, held.weights, atol=1e-6)


@pytest.mark.parametrize("first", [{"pulse": 0}, {"pulse": 1, "busy": [1]}])
def test_a_capture_begun_within_a_hold_replays(driver, first):
    driver.send(0, hold_pulses=16, busy=np.arange(16) == 3, doa_deg=[30.0])
    driver.sequencer.record("name", 100)
    driver.send(Observation(**first, hold_pulses=16))  # a duplicate, or refused
    for pulse in range(1, 40):
        driver.send(pulse, busy=np.arange(16) == pulse % 5)
    replay = driver.replay()
    assert (replay.observations, replay.differences) == (40, 0)


def test_a_capture_has_the_waveform_that_the_engine_read(new_driver, tmp_path):
    chirp = Engine().step(Observation(0)).waveform
    np.save(tmp_path / "pulse.npy", chirp)
    driver = new_driver(waveform={"file": "pulse.npy"})
    np.save(tmp_path / "pulse.npy", np.conj(chirp))
    request = msgpack.packb({"v": 1, "command": "record", "pulses": 9})
    Control(driver.engine, driver.sequencer, driver.sequencer.status).serve(
        [request], driver.replies.append
    )
    driver.send(0)
    replay = driver.replay()
    assert (replay.observations, replay.differences) == (1, 0)


def hop(driver, pulses, run, work=True):
    """Uneven pulses, and an emitter that keeps its own time."""
    for pulse in pulses:
        time_ns = 500_000 * pulse + 200_000 * (pulse**2 % 7) // 7
        busy = np.arange(16) == time_ns // 1_700_000 % 3
        driver.send(pulse, run=run, busy=busy, time_ns=time_ns)
        driver.sequencer.start_engine_job()
        while work and driver.told:
            driver.work()


def test_a_search_waits_for_no_other_job_and_status_says_when_it_is_due(driver):
    fly(driver, range(66), run=1)
    hop(driver, range(60), run=2, work=False)
    assert "positions" in [job.stage for *_, job in driver.told]
    left = driver.sequencer.status()["search_in_pulses"]
    hop(driver, range(60, 59 + left), run=2, work=False)
    assert "occupancy" not in [job.stage for *_, job in driver.told]
    hop(driver, range(59 + left, 700), run=2, work=False)
    assert [job.stage for *_, job in driver.told].count("occupancy") == 1
    assert driver.sequencer.status()["search_in_pulses"] == 0


@pytest.mark.parametrize("late", [False, True])
def test_a_trials_timetables_are_forgotten(new_driver, late):
    driver = new_driver(waveform={"redesign": False})
    driver.send(0, run=1)
    driver.sequencer.begin_trial(7)
    hop(driver, range(600), run=7, work=not late)
    if not late:
        assert periods(driver).any()
    driver.send(0, run=2)
    while driver.told:
        driver.work()
    assert not periods(driver).any()


def periods(driver):
    return driver.engine.snapshot().arrays["occupancy.timetables.tables.fits"]["period"]


def test_a_capture_with_a_search_in_it_replays_exactly(new_driver):
    driver = new_driver()
    driver.sequencer.record("name", 10**6)
    times_ns = np.random.default_rng(1).integers(400_000, 600_000, 900).cumsum().tolist()
    for pulse, time_ns in enumerate(times_ns):
        busy = np.arange(driver.engine.config.band.channels) == time_ns // 1_700_000 % 3
        driver.send(pulse, busy=busy, time_ns=time_ns)
        driver.sequencer.start_engine_job()
        if driver.told and pulse % 50 == 0:
            driver.work()
    replay = driver.replay()
    assert (replay.observations, replay.first_difference) == (900, None)
    assert replay.engine.snapshot().arrays["occupancy.timetables.tables.fits"]["locked"].any()


def test_a_heartbeat_can_be_sent_after_a_count_with_its_bytes_swapped(driver):
    for pulse in range(300):
        driver.send(int.from_bytes(pulse.to_bytes(8, "little")))
    assert heartbeat(driver)["pulses"]["decided"] == 300


def test_a_heartbeat_can_name_a_capture_folder_that_is_not_utf_8(driver):
    driver.sequencer.record("run.capture", 1)
    driver.sequencer.worker_said("captured", ("run.capture", "cannot write /caf\udce9"))
    assert heartbeat(driver)["capture"]["error"].startswith("cannot write /caf")


def heartbeat(driver):
    return msgpack.unpackb(notice("heartbeat", driver.sequencer.status())[1])
