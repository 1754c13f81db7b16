import numpy as np
import pytest

from notchcast import Config, Parcel
from notchcast.engine.transmit import prepare
from notchcast.engine.transmit.band import rate_warning
from notchcast.errors import InputError
from notchcast.store.migrations import FIRST_VERSIONS, upgrade_parcel

CONSTANT = {"constant_modulus": True}


def test_a_flagged_fallback_then_a_deep_design(bench, size):
    rig = bench(size, waveform=CONSTANT)
    busy = rig.a_fifth(np.random.default_rng(4))
    early = rig.send(busy, [35.0], sigma=0.05)
    rig.serve()
    ready = rig.send(busy, [35.0], sigma=0.05)
    assert "modulus_fallback" in rig.flags(early) - rig.flags(ready)
    assert rig.transmitter.request() is None
    assert rig.depth_db(ready.waveform, ready.notched, np.mean) >= 40
    for sent in early, ready:
        modulus = np.abs(sent.matrix())
        assert np.ptp(modulus) < 1e-4
        assert 0.9 < rig.true_peak(sent.matrix()) <= 1
        assert -0.01 <= rig.depth_db(sent.waveform, sent.notched) - sent.depth_db < 3
        assert sent.nulled.all()
        assert rig.null_db(sent, 35) >= 100


def test_phase_only_nulls_keep_their_promises(shared):
    rig, rng, placed = shared(waveform=CONSTANT), np.random.default_rng(1), []
    for _ in range(60):
        bearings = rng.uniform(15, 70, 2) * rng.choice([-1, 1], 2)
        sent = shared(waveform=CONSTANT).send([], bearings)
        placed.append(sent.nulled.mean())
        assert np.ptp(np.abs(sent.weights)) < 1e-5
        assert abs(sent.look_gain) >= 10**-0.15
        assert rig.null_db(sent, bearings[sent.nulled == 1]) >= 100
    assert np.mean(placed) > 0.95


def test_the_latest_parcel_holds_every_design(bench):
    rig, restored = bench("small", waveform=CONSTANT), bench("small", waveform=CONSTANT)
    for channel in 1, 3:
        rig.send([channel])
        parcel = prepare(rig.config, rig.transmitter.request())
        rig.transmitter.install(parcel)
    restored.transmitter.install(parcel)
    for channel in 1, 3:
        np.testing.assert_array_equal(
            restored.send([channel]).matrix(), rig.send([channel]).matrix()
        )
        assert restored.send([channel]).flags == 0


def test_designs_for_a_replaced_waveform_are_dropped(bench, code):
    rig = bench("small", waveform=CONSTANT)
    rig.send([1])
    late = prepare(rig.config, rig.transmitter.request())
    rig.install(code(256)).transmitter.install(late)
    assert rig.flags(rig.send([1])) == {"modulus_fallback"}


def test_a_users_own_waveform_is_at_full_scale_at_its_samples(bench, code):
    rig = bench("small", waveform=CONSTANT).install(code(256))
    rig.send([1])
    rig.serve()
    sent = rig.send([1])
    assert rig.depth_db(sent.waveform, sent.notched, np.mean) >= 40
    np.testing.assert_allclose(np.abs(sent.matrix()), 1, atol=1e-4)


def test_a_low_sample_rate_is_named_with_one_that_would_do():
    assert "at least 2e+08" in rate_warning(Config.parse({"waveform": CONSTANT}))
    assert not rate_warning(Config.parse({"waveform": CONSTANT, "band": {"sample_rate_hz": 2e8}}))
    assert not rate_warning(Config())


def test_a_version_1_bank_is_sent_as_it_was(bench, code):
    rig, masks = bench("small", waveform=CONSTANT), np.eye(5, dtype=np.uint8)[[0, 3]]
    first = rig.transmitter.first_waveform.arrays
    old = {"masks": masks, "designs": code(2, 256).astype(np.complex64), "depths_db": np.ones(2)}
    old |= {name: first[name] for name in ("digest", "settings")}
    parcel = upgrade_parcel(Parcel("constant_modulus", old), FIRST_VERSIONS, rig.config)
    rig.transmitter.install(parcel)
    sent = rig.send([3])
    np.testing.assert_allclose(sent.waveform, old["designs"][1], atol=1e-5)
    assert (sent.flags, sent.depth_db) == (0, 1)


def test_mimo_is_refused(bench, code):
    with pytest.raises(InputError, match="not a MIMO matrix"):
        bench("small", waveform=CONSTANT).install(code(8, 256))
