"""The kernels that work on lanes, on lengths that do and do not fill them."""

import numpy as np
import pytest

from notchcast import Engine, Observation
from notchcast.engine.parcel import Parcel
from notchcast.engine.transmit import prepare
from notchcast.engine.transmit.mimo import Mimo
from notchcast_kernels.transmit.samples import fit_full_scale, outer

LENGTHS = 1, 15, 16, 31, 32, 33, 100, 256


def noise(*shape):
    return (np.random.default_rng(shape).normal(size=(*shape, 2)) @ [1, 1j]).astype(np.complex64)


def fenced(length):
    """Room for samples, and what lies after it, which would spoil any sum."""
    room = np.full(length + 64, np.nan, np.complex64)
    return room[:length], room[length:]


@pytest.mark.parametrize("length", LENGTHS)
def test_full_scale_stays_within_its_samples(length):
    (samples, _), (out, fence) = fenced(length), fenced(length)
    samples[:] = 9 * noise(length)
    scale, energy = fit_full_scale(samples, 1.0, 1.0, 1.0, out)
    assert scale == pytest.approx(1 / np.abs(samples).max(), rel=1e-6)
    assert energy == pytest.approx(np.vdot(samples, samples).real, rel=1e-5)
    np.testing.assert_allclose(out, scale * samples, rtol=2e-6)
    assert np.isnan(fence).all()


@pytest.mark.parametrize("length", LENGTHS)
def test_a_matrix_stays_within_its_rows(length):
    weights, waveform, (out, fence) = noise(3), noise(length), fenced(3 * length)
    outer(weights, waveform, out.reshape(3, length))
    np.testing.assert_allclose(out, np.outer(weights, waveform).ravel(), atol=1e-5)
    assert np.isnan(fence).all()


@pytest.mark.parametrize("bearings", [[], [30], [-50, -20, 25], [-60, -45, -30, 20, 35, 50]])
@pytest.mark.parametrize("oversampling", [1, 1.25])
def test_a_large_mimo_matrix_is_its_notched_rows_projected(
    shared, code, monkeypatch, bearings, oversampling
):
    rig = shared((40, 37, 1501), band={"sample_rate_hz": 100e6 * oversampling})
    if not rig.transmitter.mimo:
        rig.install(code(37, 1501))
    busy, shortcuts, nulled_first = [0, 7, 8, 21, 23], [], Mimo._nulled_first
    monkeypatch.setattr(Mimo, "_nulled_first", lambda *a: shortcuts.append(a) or nulled_first(*a))
    notched, sent = rig.send(busy), rig.send(busy, bearings)
    beams = rig.transmitter._beams
    nulls = beams.aperture.basis[: beams.answer.rows[0], :37]
    rows = notched.matrix() / notched.scale
    expected = rows - nulls.T @ (nulls.conj() @ rows)
    assert bool(shortcuts) == (len(bearings) > 2)
    np.testing.assert_allclose(sent.matrix() / sent.scale, expected, atol=2e-5)
    assert 0.999 < np.abs(sent.matrix()).max() <= 1
    assert min(rig.depth_db(row, sent.notched) for row in sent.matrix()[::6]) >= 60
    assert not bearings or rig.null_db(sent, bearings) >= 100


@pytest.mark.parametrize(
    "spoil",
    [
        np.asfortranarray,
        lambda room: room.astype(complex),
        lambda room: np.broadcast_to(room, room.shape),
    ],
)
def test_unfit_room_for_a_matrix_is_refused(shared, spoil):
    sent = shared("small").send([1], [30])
    for render in sent.matrix, sent.matrix_int16:
        with pytest.raises(ValueError, match="writable and C-contiguous"):
            render(spoil(render()))


def test_arrays_made_between_pulses_follow_the_waveform_and_the_tracks(code):
    engine, sent = Engine(), []
    for pulse, bearings in enumerate([[30], [30], [30, -40], [30, -40], [30, -40]]):
        if pulse == 4:
            engine.install(prepare(engine.config, Parcel("waveform", {"samples": code(16, 1024)})))
        decision = engine.step(Observation(pulse, busy=np.arange(16) == pulse, doa_deg=bearings))
        sent.append((decision, decision.matrix, decision.notched.copy()))
    for decision, matrix, notched in sent:
        assert len(decision.nulled) == len(decision.tracks)
        np.testing.assert_array_equal(decision.matrix, matrix)
        np.testing.assert_array_equal(decision.notched, notched)
    assert [decision.weights is None for decision, *_ in sent] == [False] * 4 + [True]
    assert len({len(decision.tracks) for decision, *_ in sent}) > 1
