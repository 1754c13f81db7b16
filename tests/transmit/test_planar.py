"""Planar arrays through the engine, measured by the contract's phases."""

import msgpack
import numpy as np
import pytest

import notchcast_protocol
from notchcast import Config, Engine, InputError, Observation
from notchcast.engine.geometry import steering
from notchcast.engine.topics import messages
from notchcast.engine.transmit import describe
from notchcast.engine.transmit.beams import taper
from notchcast.rig.scenarios import SCENARIOS, Scenario
from notchcast.rig.scenarios.paths import Drift


def grid(rows, columns, stagger=0.0):
    return [[(c + stagger * (r % 2)) / 2, r / 2] for r in range(rows) for c in range(columns)]


def engine_for(places, array=(), **sections):
    small = {"band": {"channels": 4}, "waveform": {"samples": 64}}
    array = {"positions_wavelengths": places, **dict(array)}
    return Engine(Config.parse(small | sections | {"array": array}))


def field(places, decision, bearing_deg, elevation_deg):
    (x, z), around, up = np.transpose(places), np.radians(bearing_deg), np.radians(elevation_deg)
    paths = np.outer(np.cos(up) * np.sin(around), x) + np.outer(np.sin(up), z)
    return np.abs(np.exp(-2j * np.pi * paths) @ decision.weights) / len(places)


def depth_db(places, decision, bearing_deg, elevation_deg, look=(0, 0)):
    worst = field(places, decision, bearing_deg, elevation_deg).max()
    return 20 * np.log10(field(places, decision, *look)[0] / worst)


def ring(emitters):
    ways = 2 * np.pi * (np.arange(emitters) + 0.3) / emitters
    paths = [
        Drift(from_deg=50 * np.cos(w), elevation_deg=40 * np.sin(w), rate_deg=0.04, climb_deg=-0.03)
        for w in ways
    ]
    return Scenario(bearings=[path.model_copy(update={"noise_deg": 0.05}) for path in paths])


@pytest.mark.parametrize("places", [grid(8, 8), grid(16, 16), grid(10, 10, 0.5)])
def test_eight_moving_emitters_are_nulled_within_the_budget(places):
    engine, episode = engine_for(places), ring(8).draw(151, 4)
    for pulse in range(150):
        decision = engine.step(Observation(pulse, **episode.bearings(pulse)))
        true = episode.true_deg[pulse + 1], episode.true_elevation_deg[pulse + 1]
        assert 20 * np.log10(field(places, decision, 0, 0)[0]) >= -3.001
        assert pulse < 10 or depth_db(places, decision, *true) >= 60


def test_an_emitter_above_the_beam_is_nulled():
    places, look = grid(8, 8), {"look_deg": 20, "look_elevation_deg": 5}
    decision = engine_for(places).step(Observation(0, doa_deg=[20], doa_elevation_deg=[35], **look))
    assert depth_db(places, decision, 20, 35, look=(20, 5)) > 100
    assert field(places, decision, 20, 5) > 0.8
    published = notchcast_protocol.Decision()
    published.add("state", msgpack.unpackb(messages(decision, ["state"], None)[0][1]), [])
    assert published.doa_elevation_deg.tolist() == decision.doa_elevation_deg.tolist() == [35]


def test_a_line_nulls_the_cone_of_an_elevated_emitter():
    decision = engine_for(grid(1, 16)).step(Observation(0, doa_deg=[60], doa_elevation_deg=[50]))
    assert depth_db(grid(1, 16), decision, 60, 50) > 100
    assert depth_db(grid(1, 16), decision, 60, 0) < 40


def test_a_short_budget_goes_to_every_tracks_squint_first():
    places, ways = grid(8, 8), 2 * np.pi * (np.arange(8) + 0.3) / 8
    u, v = np.array([0.36, 0.62] * 4) * [np.cos(ways), np.sin(ways)]
    true = np.degrees([np.arcsin(u / np.sqrt(1 - v * v)), np.arcsin(v)])
    engine = engine_for(places, notch={"max_look_loss_db": 4})
    for pulse in range(40):
        decision = engine.step(Observation(pulse, doa_deg=true[0], doa_elevation_deg=true[1]))
    assert "null_narrowed" in decision.flags
    for edge in 0.995, 1.005:
        assert depth_db(np.multiply(places, edge), decision, *true) >= 60


def test_a_scanning_beam_keeps_its_nulls_and_its_budget_through_a_restore():
    places = grid(12, 12)
    first, second = engine_for(places), engine_for(places)
    episode, kept = ring(4).draw(161, 4), 0
    plan = first.snapshot(copy=False).arrays["transmit.centres"]
    for pulse in range(160):
        if pulse % 7 == 0:
            second.restore(first.snapshot())
        true = episode.true_deg[pulse + 1], episode.true_elevation_deg[pulse + 1]
        look = (true[0][0], true[1][0]) if pulse % 50 == 49 else (pulse // 2 % 3 * 4, pulse % 2)
        seen = Observation(
            pulse, look_deg=look[0], look_elevation_deg=look[1], **episode.bearings(pulse)
        )
        planned, decision = plan.copy(), first.decide(seen)
        kept += (plan == planned).all()
        first.learn()
        np.testing.assert_array_equal(decision.weights, second.step(seen).weights)
        assert 20 * np.log10(field(places, decision, *look)[0]) >= -3.001
        if pulse % 50 == 49:
            assert "main_beam" in decision.flags
        elif pulse > 10:
            assert depth_db(places, decision, *true, look=look) >= 60
    assert kept > 120


def test_weights_are_renewed_between_pulses_and_survive_a_restore():
    first, second = engine_for(grid(8, 8)), engine_for(grid(8, 8))
    episode, changes, waits = ring(3).draw(120, 4), 0, 0
    plan, before = first.snapshot(copy=False).arrays["transmit.centres"], None
    for pulse in range(120):
        if pulse % 7 == 0:
            second.restore(first.snapshot())
        seen, planned = Observation(pulse, **episode.bearings(pulse)), plan.copy()
        decision = first.decide(seen)
        waits += pulse > 20 and (plan != planned).any()
        first.learn()
        np.testing.assert_array_equal(decision.weights, second.step(seen).weights)
        changes += pulse > 20 and (decision.weights != before).any()
        before = decision.weights
    assert 3 < changes < 50
    assert waits <= 1


def test_a_hold_spans_a_climb_and_a_new_elevation_waits_for_its_end():
    places = grid(12, 12)
    engine, up_deg = engine_for(places), 30 + 0.05 * np.arange(80)
    for pulse in range(41):
        seen = {"doa_deg": [10], "doa_elevation_deg": [up_deg[pulse]]}
        held = engine.step(Observation(pulse, hold_pulses=30 * (pulse == 40), **seen))
    assert depth_db(places, held, np.full(30, 10), up_deg[41:71]) >= 60
    within = engine.step(Observation(41, look_elevation_deg=-20))
    np.testing.assert_array_equal(within.weights, held.weights)
    assert field(places, engine.step(Observation(70)), 0, -20) > 0.8


@pytest.mark.parametrize("convention", ["broadside", "matlab", "endfire"])
def test_a_position_is_nulled_in_both_angles(convention):
    places, point = grid(8, 8), np.array([300, -400, 1200])
    engine = engine_for(places, {"convention": convention})
    decision = engine.step(Observation(0, positions_m=[point]))
    toward = np.exp(-2j * np.pi * (places @ point[::2]) / 1300)
    told = steering(engine.config.array, decision.doa_deg, decision.doa_elevation_deg)
    np.testing.assert_allclose(told[0], toward, atol=1e-9)
    assert abs(toward @ decision.weights) < 1e-4 * abs(decision.weights.sum())


def test_a_positions_sigma_covers_its_error_in_height():
    engine, rng = engine_for(grid(4, 4)), np.random.default_rng(1)
    for pulse in range(60):
        fix = rng.normal([0, 1e4, 0], [1, 1, 50])
        decision = engine.step(Observation(pulse, positions_m=[fix]))
    assert 0.03 < decision.doa_sigma_deg[0] < 1  # 50 m is 0.29°, and 1 m is 0.006°


def test_calibration_and_a_taper_over_both_axes():
    places, rng = grid(6, 8), np.random.default_rng(2)
    gains_db, phases_deg = rng.normal(0, [[1], [40]], (2, 48))
    array = {"gains_db": gains_db.tolist(), "phases_deg": phases_deg.tolist(), "taper": "hamming"}
    engine = engine_for(places, array)
    window = np.outer(np.hamming(6), np.hamming(8)).ravel()
    np.testing.assert_allclose(taper(engine.config.array), window / window.max())
    decision = engine.step(Observation(0, doa_deg=[-40], doa_elevation_deg=[45]))
    decision.transmission.weights *= 10 ** (gains_db / 20) * np.exp(1j * np.radians(phases_deg))
    assert depth_db(places, decision, -40, 45) > 100


def test_a_grid_is_its_pairs_and_describe_gives_the_phase():
    spaced = {"rows": 2, "columns": 3, "row_spacing_wavelengths": 0.7}
    told = describe(Config.parse({"array": spaced}))
    assert told["positions_wavelengths"] == [[x, z] for z in (0, 0.7) for x in (0, 0.5, 1)]
    assert "(x[q] * -sin(angle) * cos(elevation) - z[q] * sin(elevation))" in told["field"]


def test_matlab_has_the_opposite_phase_in_both_angles():
    ours, theirs = (
        steering(
            Config.parse({"array": {"rows": 3, "columns": 3, "convention": name}}).array, 20, 35
        )
        for name in ("broadside", "matlab")
    )
    np.testing.assert_allclose(theirs, ours.conj())


def test_the_overhead_scenario_passes_the_zenith():
    episode = SCENARIOS["overhead"].draw(1501, 4)
    assert episode.true_elevation_deg[[0, 1000, 1500], 1] == pytest.approx([60, 90, 75])
    assert episode.true_deg[[0, 1500], 1] == pytest.approx([40, -140])


@pytest.mark.parametrize(
    ("sections", "words"),
    [
        ({"array": {"rows": 33, "columns": 32}}, "past the limit of 1024"),
        ({"array": {"rows": 4}}, "needs columns"),
        ({"array": {"rows": 4, "columns": 4, "elements": 8}}, "not 8 elements"),
        ({"array": {"columns": 2, "positions_wavelengths": [0, 1]}}, "not both"),
        ({"array": {"positions_wavelengths": [[0, 1], 1]}}, "all pairs"),
        ({"notch": {"protected_sectors_deg": [[1, 2, 3]]}}, "highest elevation"),
        ({"notch": {"protected_sectors_deg": [[1, 2, 3, 91]]}}, "±90"),
        (
            {"array": {"rows": 32, "columns": 32}, "notch": {"protected_sectors_deg": [[30, 90]]}},
            "give their elevations",
        ),
    ],
)
def test_refusals(sections, words):
    with pytest.raises(InputError, match=words):
        Engine(Config.parse(sections))
