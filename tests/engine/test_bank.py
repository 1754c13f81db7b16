import numpy as np
import pytest
import scipy.io
import sigmf

from notchcast import Config, Engine, prepare
from notchcast.engine.fingerprint import fingerprint
from notchcast.engine.parcel import Parcel
from notchcast.engine.standby import Upcoming
from notchcast.errors import InputError
from notchcast.store.export import open_export
from notchcast_protocol import Observation, ObservationError, matched_filter

LENGTHS = [256, 1024, 4096]
BUSY = np.isin(np.arange(16), [3, 4, 11])


def chirp(length):
    return np.exp(-1j * np.pi * (np.arange(length) - length / 2) ** 2 / length)


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bank")
    for length in LENGTHS:
        np.save(folder / f"{length}.npy", chirp(length))
    return Engine(Config.parse({"waveform": {"files": [f"{n}.npy" for n in LENGTHS]}}, folder))


@pytest.fixture
def engine(shared):
    shared.reset()
    return shared


def in_turn(engine, pulses, **first):
    return [
        engine.step(Observation(n, busy=BUSY, waveform=n % 3, **({} if n else first)))
        for n in range(pulses)
    ]


def test_each_length_has_its_full_depth_and_its_own_filter(engine):
    for n, decision in enumerate(in_turn(engine, 6)):
        length = LENGTHS[n % 3]
        assert decision.matrix.shape == decision.shape == (16, length)
        assert decision.waveform_index == n % 3
        power = np.abs(np.fft.fftshift(np.fft.fft(decision.waveform, 16 * length))) ** 2
        power = power.reshape(16, -1)
        assert power[~BUSY].mean() / power[BUSY].max() >= 1e6
        peak = np.convolve(decision.waveform, matched_filter(decision), "valid")
        assert peak == pytest.approx([1], abs=1e-4)


def test_an_index_past_the_bank_is_refused_and_changes_nothing(engine):
    for attempt in engine.check, engine.step:
        with pytest.raises(ObservationError, match="the config has 3"):
            attempt(Observation(0, waveform=3))
    assert engine.step(Observation(0)).shape == (16, 256)


def test_a_hold_gives_each_waveform_one_matrix_with_the_same_notch(engine):
    held = in_turn(engine, 2, hold_pulses=9)
    engine.restore(engine.snapshot(with_hold=True))
    held += [engine.step(Observation(n, busy=~BUSY, waveform=n % 3)) for n in range(2, 9)]
    for n, decision in enumerate(held):
        assert (decision.covers, decision.matrix.shape[1]) == ((1, 9), LENGTHS[n % 3])
        np.testing.assert_array_equal(decision.notched, BUSY)
        np.testing.assert_array_equal(decision.matrix, held[n % 3].matrix)


@pytest.mark.parametrize("scheduled", [False, True])
def test_a_new_waveform_waits_for_the_end_of_a_hold_that_has_not_used_it(engine, scheduled):
    old = engine.waveform(2)
    new = Parcel("waveform", {"samples": chirp(4096).conj()}).for_waveform(2)
    new = prepare(engine.config, new)
    asks = [{"hold_pulses": 3 * (n == 9), "standby_pulses": 6} for n in range(15)]
    seen = [Observation(n, busy=BUSY, waveform=n % 3, **asks[n]) for n in range(15)]
    upcoming, standby = Upcoming(11, new) if scheduled else None, {}
    for observation in seen[:10]:
        engine.step(observation)
        standby |= {made.pulse: made for made in iter(lambda: engine.standby(upcoming), None)}
    engine.install(new)
    _, held, _, _, after = map(engine.step, seen[10:])
    engine.install(old)
    assert "held" in held.flags
    assert held.setup == standby[held.pulse].setup != after.setup
    np.testing.assert_array_equal(held.matrix, standby[held.pulse].matrix)
    assert not np.allclose(held.matrix, after.matrix)


def test_one_waveform_is_replaced_alone(engine):
    before, old = in_turn(engine, 3), engine.waveform(1)
    engine.reset()
    new = Parcel("waveform", {"samples": chirp(1024).conj()}).for_waveform(1)
    engine.install(prepare(engine.config, new))
    after = in_turn(engine, 3)
    engine.install(old)
    same = [np.array_equal(a.matrix, b.matrix) for a, b in zip(before, after, strict=True)]
    assert same == [True, False, True]
    assert after[0].setup != before[0].setup == engine.setup
    with pytest.raises(InputError, match="shape"):
        prepare(engine.config, new.for_waveform(0))


def test_mimo_and_a_plain_waveform_decide_as_they_would_alone(tmp_path):
    np.save(tmp_path / "a.npy", chirp(256))
    np.save(tmp_path / "b.npy", np.exp(2j * np.pi * np.random.default_rng(0).random((16, 200))))
    config = Config.parse({"waveform": {"files": ["a.npy", "b.npy"]}}, tmp_path)
    bank = Engine(config)
    for index in 0, 1:
        bank.reset()
        seen = Observation(0, busy=BUSY, doa_deg=[30.0])
        decisions = (
            bank.step(seen._replace(waveform=index)),
            Engine(config.for_waveform(index)).step(seen),
        )
        assert len({fingerprint(each)["samples_crc32"] for each in decisions}) == 1


def test_exports_keep_each_length(engine, tmp_path):
    decisions = in_turn(engine, 4)
    for name in "out.mat", "out.sigmf-meta":
        with open_export(tmp_path / name, engine.config) as write:
            for decision in decisions:
                write(decision)
    mat, recording = scipy.io.loadmat(tmp_path / "out.mat"), sigmf.fromfile(tmp_path / "out")
    for n, (decision, note) in enumerate(zip(decisions, recording.get_annotations(), strict=True)):
        samples = recording.read_samples(note["core:sample_start"], note["core:sample_count"])
        np.testing.assert_array_equal(samples.T, decision.matrix)
        np.testing.assert_array_equal(mat["matrix"][:, : mat["samples"][n, 0], n], decision.matrix)


@pytest.mark.parametrize(
    ("waveform", "message"),
    [
        ({"lengths": [256, 64]}, "waveform 1: 16 sub-channels are too narrow"),
        ({"lengths": [256, 512], "samples": 512}, "leave out samples"),
        ({"lengths": [256], "file": "a.npy"}, "lone waveform"),
        ({"lengths": [256], "files": ["a.npy", "b.npy"]}, "one for each"),
        ({"files": ["missing.npy"]}, "missing.npy"),
        ({"lengths": [256] * 65}, "at most 64"),
    ],
)
def test_a_bad_bank_is_named(waveform, message):
    with pytest.raises(InputError, match=message):
        Engine(Config.parse({"waveform": waveform}))
