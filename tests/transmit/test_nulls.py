import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from notchcast.config import Config
from notchcast.engine.geometry import steering
from notchcast.engine.transmit import describe
from notchcast.errors import InputError

quick = settings(derandomize=True, deadline=None, max_examples=40, database=None)
angles = st.floats(-180, 180)


@quick
@given(st.lists(angles, max_size=8), st.floats(0, 5), st.floats(-60, 60), st.floats(0, 2))
def test_reported_nulls_are_deep_and_affordable(shared, size, bearings, sigma, look, apart):
    rig = shared(size)
    bearings = np.array(bearings + [b + apart for b in bearings])
    sent = rig.send([1], bearings, sigma, look=look)
    assert rig.null_db(sent, bearings[sent.nulled == 1], look) >= 100
    plain = rig.send([1], look=look)
    gain = (
        rig.field(sent.matrix(), look) / sent.scale / rig.field(plain.matrix(), look) * plain.scale
    )
    assert abs(sent.look_gain) == pytest.approx(gain[0], rel=1e-4)
    assert 20 * np.log10(gain[0]) >= -3.001
    published = rig.field(rig.send([], bearings, sigma, look=look).matrix(), look)[0]
    assert 20 * np.log10(published / rig.field(rig.send().matrix(), 0)[0]) >= -3.001
    assert sent.nulled.all() or rig.flags(sent) & {"main_beam", "too_many_bearings"}


@quick
@given(st.lists(angles, min_size=1, max_size=3), st.floats(0, 1), st.floats(-60, 60))
def test_an_unflagged_null_covers_its_track_across_the_band(shared, size, bearings, sigma, look):
    rig = shared(size, band={"center_hz": 3e9})
    sent = rig.send([], bearings, sigma, look=look)
    if "null_narrowed" not in rig.flags(sent):
        sectors = np.add.outer(np.array(bearings)[sent.nulled == 1], np.linspace(-2, 2, 21) * sigma)
        for frequency in 1 - 1 / 60, 1, 1 + 1 / 60:
            assert rig.null_db(sent, sectors.ravel(), look, frequency) >= 60


@pytest.mark.parametrize("bearing", [-75.0, -31.0, 13.0, 20.0, 44.0, 90.0, 150.0])
def test_a_quarter_degree_track_is_nulled_in_full(shared, bearing):
    rig = shared()
    sent = rig.send([], [bearing])
    assert (sent.nulled.tolist(), sent.flags) == ([1], 0)
    assert rig.null_db(sent, bearing + np.linspace(-0.5, 0.5, 41)) >= 60


def test_bearings_two_degrees_apart(shared, size):
    rig = shared(size)
    sent = rig.send([], [30.0, 32.0])
    assert sent.nulled.all()
    assert rig.null_db(sent, [30, 32]) >= 100


@pytest.mark.parametrize("bearings", [[10, -10], [-50, -20, 25, 60]])
def test_the_look_budget_includes_scaling_the_weights_to_fit(shared, bearings):
    rig = shared()
    sent = rig.send([], bearings)
    assert sent.nulled.any()
    assert 20 * np.log10(rig.field(sent.matrix(), 0) / rig.field(rig.send().matrix(), 0)) >= -3


@pytest.mark.parametrize("edge", np.arange(8, 13, 0.25))
def test_nulls_on_the_edge_of_full_scale_do_not_flap(shared, edge):
    rig, rng = shared(), np.random.default_rng(3)
    sent = [rig.send([], rng.normal([edge, -edge], 0.05)) for _ in range(100)]
    assert np.count_nonzero(np.diff([s.nulled.sum() for s in sent])) <= 1


def test_a_null_is_narrowed_then_left_out_as_it_nears_the_beam(shared):
    outcomes = [
        (s := shared().send([], [b]), s.nulled[0], shared().flags(s))[1:] for b in (20, 6, 1)
    ]
    assert outcomes == [(1, set()), (1, {"null_narrowed"}), (0, {"main_beam"})]


@pytest.mark.parametrize("edge", np.arange(3.5, 12, 0.5))
def test_a_bearing_on_the_edge_of_the_budget_does_not_flap(shared, edge):
    rig, rng = shared(), np.random.default_rng(3)
    sent = [rig.send([], [edge + rng.normal(0, 0.08)]) for _ in range(200)]
    assert np.count_nonzero(np.diff([s.flags for s in sent])) <= 1


def test_a_refused_null_returns_when_the_track_or_the_beam_moves_away(shared):
    rig = shared()
    assert [rig.send([], [b]).nulled[0] for b in (4.8, 1, 4.8, 7)] == [1, 0, 0, 1]
    assert [rig.send([], [4.8], look=look).nulled[0] for look in (4.0, 0.0)] == [0, 1]


@pytest.mark.parametrize("by", ["power", "sigma"])
def test_the_strongest_or_surest_come_first(bench, by):
    rig, bearings = bench((5, 4, 256)), [-32.0, 29.0, 80.0, -55.0, 50.0, 22.0]
    for best in range(6):
        for array in rig.transmitter.arrays.values():
            array[...] = 0
        rank = np.roll(np.arange(1.0, 7), best)
        sent = rig.send([], bearings, **{by: 10 / rank if by == "power" else rank / 100})
        assert sent.nulled[best]
        assert sent.nulled.sum() <= 3
        assert "too_many_bearings" in rig.flags(sent)


def test_near_equal_powers_do_not_trade_places(bench):
    rig, rng = bench((5, 2, 256)), np.random.default_rng(0)
    chosen = {
        tuple(rig.send([], [60.0, -60.0], power=rng.uniform(9, 11, 2)).nulled) for _ in range(50)
    }
    assert len(chosen) == 1
    assert sum(chosen.pop()) == 1


def test_a_restored_transmitter_continues_bit_for_bit(bench):
    first, second = bench(), bench()
    first.send([], [1.0, 30.0])
    for name, array in first.transmitter.arrays.items():
        second.transmitter.arrays[name][...] = array
    ours, theirs = (rig.send([4], [4.8, 30.0]) for rig in (first, second))
    assert theirs.nulled.tolist() == [0, 1]
    np.testing.assert_array_equal(ours.matrix(), theirs.matrix())


def test_matlab_steering_vector():
    config = Config.parse(
        {"array": {"convention": "matlab", "spacing_wavelengths": 0.1 / 0.29979246}}
    )
    assert steering(config.array, 45)[1] == pytest.approx(0.0887 + 0.9961j, abs=1e-4)
    assert describe(config)["angles"] == "matlab"


@pytest.mark.parametrize(
    ("convention", "bearing", "look"),
    [("matlab", -30, -10), ("endfire", -60, -80), ("endfire", 300, 280)],
)
def test_conventions_name_the_same_directions(shared, convention, bearing, look):
    if convention == "endfire":
        bearing, look = -bearing, -look
    theirs = shared(array={"convention": convention}).send([], [bearing], look=look)
    np.testing.assert_allclose(theirs.weights, shared().send([], [30], look=10).weights, atol=1e-5)


def test_every_convention_looks_broadside_by_default(shared):
    np.testing.assert_allclose(shared(array={"convention": "endfire"}).send().weights, 1, atol=1e-6)


def test_measured_positions_gains_and_taper(bench):
    rng = np.random.default_rng(5)
    x, gains_db, phases = (
        np.arange(16) / 2 + rng.normal(0, 0.1, 16),
        *rng.normal(0, [[1], [30]], (2, 16)),
    )
    array = {"positions_wavelengths": x, "gains_db": gains_db, "phases_deg": phases}
    rig = bench(array={k: v.tolist() for k, v in array.items()} | {"taper": "hamming"})
    sines = np.sin(np.radians([10, 40, 39.5, 40.5]))
    a = 10 ** (gains_db / 20) * np.exp(1j * np.radians(phases) - 2j * np.pi * np.outer(sines, x))
    plain = rig.send(look=10.0).weights
    np.testing.assert_allclose(np.abs(plain), np.hamming(16) / np.hamming(16).max(), atol=1e-6)
    np.testing.assert_allclose(np.angle(a[0] * plain), 0, atol=1e-6)
    field = np.abs(a @ rig.send([], [40.0], look=10.0).weights)
    assert (field[1:] / field[0] < [1e-5, 1e-3, 1e-3]).all()


@pytest.mark.parametrize("key", ["taper", "gains_db", "phases_deg", "positions_wavelengths"])
def test_a_list_of_the_wrong_length_is_refused(key):
    with pytest.raises(InputError, match=f"{key} has 3 values for 16 elements"):
        Config.parse({"array": {"elements": 16, key: [1, 1, 1]}})


@pytest.mark.parametrize("mimo", [False, True])
def test_a_crowd_of_close_tracks_stays_deep(bench, code, mimo):
    rig, rng = (
        bench((2, 64, 128), notch={"protected_sectors_deg": [[60, 70]]}),
        np.random.default_rng(0),
    )
    if mimo:
        rig.install(code(64, 128))
    for _ in range(150):
        bearings = rng.uniform(20, 80) + rng.normal(0, 10 ** rng.uniform(-4, 1), 16)
        sent = rig.send([], bearings, 10 ** rng.uniform(-3, 0.5, 16))
        assert rig.null_db(sent, bearings[sent.nulled == 1]) >= 100
        assert rig.null_db(sent, np.linspace(60, 70, 41)) >= 60
