import numpy as np
import pytest

from notchcast.engine.transmit import prepare
from notchcast.errors import InputError

CONSTANT = {"constant_modulus": True}


def serve(rig):
    rig.transmitter.install(prepare(rig.config, rig.transmitter.request()))


def test_a_flagged_fallback_then_a_deep_design(bench, size):
    rig = bench(size, waveform=CONSTANT)
    busy = rig.a_fifth(np.random.default_rng(4))
    early = rig.send(busy, [35.0], sigma=0.05)
    serve(rig)
    ready = rig.send(busy, [35.0], sigma=0.05)
    assert "modulus_fallback" in rig.flags(early) - rig.flags(ready)
    assert rig.transmitter.request() is None
    assert rig.depth_db(ready.waveform, ready.notched, np.mean) >= 40
    for sent in early, ready:
        modulus = np.abs(sent.matrix())
        assert 0.9999 < modulus.min() <= modulus.max() <= 1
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


def test_mimo_is_refused(bench, code):
    with pytest.raises(InputError, match="not a MIMO matrix"):
        bench("small", waveform=CONSTANT).install(code(8, 256))
