"""The built-in chirp, designed for each mask that recurs."""

from itertools import combinations

import numpy as np
import pytest

from notchcast import Config, Engine, Observation, prepare
from notchcast.engine.transmit import bank
from notchcast.engine.transmit.shape import Aim, Shape
from notchcast.engine.transmit.waveform import chirp


def energy(sent):
    return np.mean(np.abs(sent.matrix()) ** 2)


def recur(rig, *masks, times=2):
    for busy in masks * times:
        rig.send(busy)
    return rig.serve()


def far_sidelobes_db(row):
    lobes = np.abs(np.correlate(row, row, "full")[len(row) - 1 :])
    return 20 * np.log10(lobes[16:].max() / lobes[0])


def test_up_to_half_notched_keeps_most_of_a_full_scale_pulse(bench):
    rig, rng = bench(), np.random.default_rng(41)
    masks = [rng.permutation(16)[:count] for count in (0, 1, 2, 3, 5, 7, 8, 8, 8, 8)]
    masks += [range(8), range(4, 12), range(0, 16, 2)]
    notched = [rig.send(busy) for busy in masks]
    recur(rig, *masks, times=1)
    designed = [rig.send(busy) for busy in masks]
    for sent in designed:
        assert 0.8 <= energy(sent) == pytest.approx(sent.energy_kept, rel=1e-4)
        assert (sent.scale, sent.flags) == (1, 0)
        assert rig.true_peak(sent.matrix()) <= 1
    for sent in designed[1:]:
        assert rig.depth_db(sent.matrix_int16()[3] @ [1, 1j], sent.notched) >= sent.depth_db == 60
    before, after = (
        np.mean([far_sidelobes_db(sent.waveform) for sent in each]) for each in (notched, designed)
    )
    assert after < before


@pytest.mark.parametrize(
    ("size", "rate", "method"),
    [
        ("small", 1, "deep"),
        ("small", 1, "article"),
        ("reference", 1, "deep"),
        ("reference", 1.25, "deep"),
        ("reference", 2, "deep"),
        ((256, 2, 4096), 1, "deep"),
    ],
)
def test_a_new_mask_is_within_full_scale_between_its_samples(bench, size, rate, method):
    rig = bench(size, band={"sample_rate_hz": rate * 1e8}, notch={"method": method})
    rng = np.random.default_rng(5)
    for share in np.linspace(0, 0.9, 40):
        sent = rig.send(np.flatnonzero(rng.random(rig.channels) < share), [rng.uniform(20, 60)])
        assert rig.true_peak(sent.matrix()) <= 1


def test_a_design_leans_on_the_wider_of_narrow_runs(bench):
    rig = bench((16, 2, 256))
    busy = np.setdiff1d(range(16), [1, 4, 5, 9, 13])
    recur(rig, busy)
    assert energy(rig.send(busy)) > 0.77


def test_a_backoff_is_as_steady_with_designs(bench):
    rig = bench(notch={"backoff_db": 6})
    recur(rig, [2, 3, 9])
    plain, nulled = rig.send([2, 3, 9]), rig.send([2, 3, 9], [12.0, -30.0])
    assert plain.scale == nulled.scale == pytest.approx(10**-0.3)
    assert plain.energy_kept > 0.8
    np.testing.assert_allclose(nulled.matrix().sum(axis=0), plain.matrix().sum(axis=0), atol=1e-4)


def test_only_a_recurring_mask_of_the_built_in_chirp_is_designed(bench, code, tmp_path):
    assert not recur(bench("small"), [1], [2], times=1)
    assert not recur(bench("small", waveform={"redesign": False}), [1])
    np.save(tmp_path / "own.npy", chirp(bench("small").config))
    assert not recur(bench("small", waveform={"file": str(tmp_path / "own.npy")}), [1])

    rig, own = bench("small"), bench("small").install(code(256))
    (late,) = recur(rig, [1])
    rig.install(code(256)).transmitter.install(late)
    assert not recur(rig, [1])
    np.testing.assert_array_equal(rig.send([1]).matrix(), own.send([1]).matrix())


def test_a_full_bank_gives_up_its_least_used_design(bench, monkeypatch):
    monkeypatch.setattr(bank, "_MOST_DESIGNS", 4)
    monkeypatch.setattr(bank, "_PAGE_DESIGNS", 2)
    rig = bench("small")
    plain = [energy(rig.send([m])) for m in range(5)]
    parcels = recur(rig, [0], [1], [2], [3])
    assert [len(parcel.arrays["designs"]) for parcel in parcels] == [2, 2]
    recur(rig, [0], [1], [3], times=20)
    assert not recur(rig, [4], times=3)  # no commoner than what it would replace
    parcels += recur(rig, [4], times=10)

    restored = bench("small")
    for parcel in {parcel.kind: parcel for parcel in parcels}.values():
        restored.transmitter.install(parcel)
    for each in rig, restored:
        assert [energy(each.send([m])) > plain[m] for m in range(5)] == [1, 1, 0, 1, 1]


def test_masks_too_many_for_the_bank_are_not_designed_but_a_common_one_is(bench, monkeypatch):
    monkeypatch.setattr(bank, "_MOST_DESIGNS", 8)
    rig, rare = bench(), [*combinations(range(12), 2)]
    for _ in range(5):
        assert not recur(rig, *rare, times=1)
    (page,) = recur(rig, [15], times=30)
    assert page.arrays["masks"].nonzero()[1].tolist() == [15]


def test_a_hold_and_a_snapshot_are_exact_across_an_install():
    config = Config.parse({"band": {"channels": 5}, "waveform": {"samples": 256}})
    engine, twin, busy = Engine(config), Engine(config), [0, 1, 0, 0, 0]
    for pulse in range(40):
        engine.step(Observation(pulse, busy=busy))
    held = engine.step(Observation(40, busy=busy, hold_pulses=2)).matrix
    engine.install(prepare(config, engine.request()))
    np.testing.assert_array_equal(engine.step(Observation(41, busy=busy)).matrix, held)
    twin.restore(engine.snapshot())
    after, again = (each.step(Observation(42, busy=busy)).matrix for each in (engine, twin))
    np.testing.assert_array_equal(after, again)
    assert np.linalg.norm(after) > 1.1 * np.linalg.norm(held)


@pytest.mark.parametrize("size", [64, 75])
def test_the_cost_of_a_shape_has_its_gradient(size):
    rng, config = np.random.default_rng(size), Config.parse({"waveform": {"samples": 256}})
    shape, aim = Shape(config, rng.random(size, np.float32)), Aim(3, 3, 0.3)
    spectrum = rng.standard_normal(2 * size, np.float32)
    steps = 0.01 * np.eye(2 * size, dtype=np.float32)
    up, down = (shape.cost((spectrum + s).view(np.complex64), aim)[0] for s in (steps, -steps))
    _, (slope,) = shape.cost(spectrum[None].view(np.complex64), aim)
    np.testing.assert_allclose(slope.view(np.float32), (up - down) / 0.02, atol=3e-4)
