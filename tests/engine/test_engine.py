import json
import subprocess
import sys

import numpy as np
import pytest

from notchcast import Config, Engine, InputError, Observation, Parcel, prepare
from notchcast.engine.fingerprint import fingerprint
from notchcast.tools.traffic import traffic
from notchcast_protocol import ObservationError

HOPS = [3, 11, 6, 14, 1, 9, 12]


def hop(step):
    return np.arange(16) == HOPS[step % len(HOPS)]


def trained(lead=1, first_pulse=0, steps=210):
    engine = Engine(Config.parse({"prediction": {"lead": lead}}))
    for step in range(steps):
        engine.step(Observation((first_pulse + step) % 2**64, busy=hop(step)))
    return engine


def predicts(decision, step):
    return decision is not None and np.array_equal(decision.p_busy > 0.5, hop(step))


def prints_of(engine, pulses):
    fields = traffic(16, pulses=400)
    return [fingerprint(engine.step(Observation(n, **fields[n]))) for n in pulses]


def test_the_first_pulse_is_notched_where_it_was_sensed():
    decision = Engine().step(Observation(41, run=2, t_ns=9, busy=hop(0), doa_deg=[30]))
    assert (decision.pulse, decision.observed_pulse, decision.run, decision.t_ns) == (42, 41, 2, 9)
    assert decision.notched.tolist() == hop(0).tolist()
    assert decision.doa_deg == pytest.approx([30])
    assert decision.nulled.tolist() == [1]
    assert "learning" in decision.flags


@pytest.mark.parametrize("lead", [1, 3, 64])
def test_the_notch_lands_on_the_decided_pulse(lead):
    decision = trained(lead, steps=420).step(Observation(420, busy=hop(420), horizon=5))
    assert decision.pulse == 420 + lead
    assert decision.notched.tolist() == hop(420 + lead).tolist()
    assert (decision.p_busy_ahead > 0.5).tolist() == [
        hop(421 + lead + k).tolist() for k in range(5)
    ]


def test_it_coasts_through_gaps_and_empty_observations():
    engine = trained()
    assert predicts(engine.step(Observation(213)), 214)
    assert predicts(engine.step(Observation(214)), 215)


def test_the_counter_wraps():
    engine = trained(first_pulse=2**64 - 211)
    decision = engine.step(Observation(2**64 - 1, busy=hop(210)))
    assert decision.pulse == 0
    assert predicts(engine.step(Observation(0, busy=hop(211))), 212)


@pytest.mark.parametrize(
    ("pulses", "run"),
    [
        (range(10**9, 10**9 + 8), None),
        (range(8), None),
        (range(200, 208), None),
        (range(210, 218), 1),
        ([2**62, *range(211, 218)], None),
        ([230, *range(211, 218)], None),
    ],
    ids=["long gap", "restart", "restart nearby", "new run", "absurd", "slightly absurd"],
)
def test_after_an_upset_decisions_flow_and_the_phase_is_found(pulses, run):
    engine = trained()
    decisions = [engine.step(Observation(n, run, busy=hop(3 + k))) for k, n in enumerate(pulses)]
    assert None not in decisions[3:]
    assert decisions[-1].pulse == pulses[-1] + 1
    assert predicts(decisions[-1], 3 + len(pulses))


def test_duplicates_and_overtaken_pulses_change_nothing():
    engine, untouched = trained(), trained()
    for pulse in 209, 209, 209, 207:
        assert engine.step(Observation(pulse, busy=np.ones(16))) is None
    assert prints_of(engine, range(210, 220)) == prints_of(untouched, range(210, 220))


@pytest.mark.parametrize(
    "fields",
    [{"busy": [1] * 15}, {"transmitted": [1]}, {"spectrum": [-90.0] * 64}, {"spectrum": [1.0]}],
)
def test_a_refused_observation_changes_nothing(fields):
    engine, untouched = trained(), trained()
    with pytest.raises(ObservationError):
        engine.step(Observation(210, doa_deg=[5.0], **fields))
    assert prints_of(engine, range(210, 220)) == prints_of(untouched, range(210, 220))


def test_a_snapshot_continues_bit_for_bit_and_a_reset_starts_afresh():
    engine, other = Engine(), Engine()
    beginning = prints_of(engine, range(300))
    other.restore(engine.snapshot())
    assert prints_of(other, range(300, 400)) == prints_of(engine, range(300, 400))
    engine.reset()
    assert prints_of(engine, range(300)) == beginning


def test_nothing_of_the_spectra_before_a_restore_is_left():
    engine, fresh, used = Engine(), Engine(), Engine()
    spectra = np.random.default_rng(0).exponential(size=(40, 1024))
    spectra[:, 512] = 1000  # a spike at DC, which is learned for one length
    for pulse, spectrum in enumerate(spectra):
        engine.step(Observation(pulse, spectrum=spectrum))
    used.step(Observation(0, spectrum=np.ones(512)))
    for each in fresh, used:
        each.restore(engine.snapshot())
        each.step(Observation(40, spectrum=np.zeros(512)))
    np.testing.assert_equal(*(e.snapshot().arrays["sensing.spike.excess"] for e in (fresh, used)))


def test_a_snapshot_of_another_size_is_refused():
    with pytest.raises(InputError, match="does not fit"):
        Engine().restore(Engine(Config.parse({"band": {"channels": 5}})).snapshot())


def test_a_later_pulse_does_not_change_a_decision():
    engine = Engine()
    decision = engine.step(Observation(0, **traffic(16, pulses=1)[0]))
    before = fingerprint(decision)
    prints_of(engine, range(1, 50))
    assert fingerprint(decision) == before


def test_one_notch_is_held_over_an_interval():
    engine = trained()
    first = engine.step(Observation(210, busy=hop(210), hold_pulses=3))
    second, third, after = (engine.step(Observation(n, busy=hop(n))) for n in (211, 212, 213))
    assert first.notched.tolist() == (hop(211) | hop(212) | hop(213)).tolist()
    for held in second, third:
        assert held.covers == (211, 213)
        assert "held" in held.flags
        np.testing.assert_array_equal(held.matrix, first.matrix)
    assert after.covers == (214, 214)
    assert after.notched.tolist() == hop(214).tolist()


def test_a_new_waveform_changes_the_setup_and_survives_a_reset():
    engine = Engine()
    before = engine.step(Observation(0))
    samples = np.conj(before.waveform)
    engine.install(prepare(engine.config, Parcel("waveform", {"samples": samples})))
    engine.reset()
    after = engine.step(Observation(0))
    assert after.setup != before.setup
    np.testing.assert_allclose(after.waveform, samples, atol=1e-3)


NO_LATE_COMPILE = """
import gc, itertools, json, sys, numba
from notchcast import Config, Observation
from notchcast.server.warmup import warm_engine

def signatures():
    kernels = [k for k in gc.get_objects() if isinstance(k, numba.core.registry.CPUDispatcher)]
    return {(k.__name__, str(s)) for k in kernels for s in k.signatures}

config = Config.parse(json.loads(sys.argv[1]))
engine = warm_engine(config, lambda done: None)
warm = signatures()
sensed = [{}, {"busy": [None, 1] * 8}, {"spectrum": [1] * 100}, {"spectrum": [9] * 200}]
sensed += [{"spectrum": [1] * 400}, {"spectrum": [0] * 16, "noise_power": 1}]
seen = [{}, {"doa_deg": []}, {"doa_deg": [9], "doa_power": [1]}]
seen += [{"doa_deg": [9], "doa_sigma_deg": [1], "doa_elevation_deg": [2]}]
asked = [{}, {"look_deg": 3}, {"horizon": 1}, {"hold_pulses": 1}, {"transmitted": [1] * 16}]
lowest_hz, highest_hz = config.band.carriers_hz
asked += [{"center_hz": lowest_hz, "next_center_hz": highest_hz, "survey": True, "waveform": 0}]
asked += [{"look_elevation_deg": 3}, {"standby_pulses": 2}]
placed = [{}, {"positions_m": []}, {"positions_m": [[1, 2, 3]], "position_ids": [5]}]
given = set()
for n, (timed, a, b, c, d) in enumerate(itertools.product([0, 1], placed, sensed, seen, asked)):
    now_ns = n * 1000 + n % 7 * 100
    times = {"time_ns": now_ns, "pulse_times_ns": [now_ns + 900], "t_ns": n, "run": 1}
    fields = a | b | c | d | (times if timed else {}) | {"pulse": n + (n > 200) * 2**63}
    decision = engine.step(Observation(**fields))
    decision.matrix, decision.matrix_int16, engine.request(), engine.standby()
    given |= set(fields)
engine.reset()
for n in range(100):
    engine.step(Observation(n, busy=[n % 2] * 16, doa_deg=[n / 10]))
print(signatures() - warm, set(Observation._fields) - given)
"""


@pytest.mark.parametrize(
    "tables",
    [
        {},
        {"sensing": {"noise_spectrum": [1.0] * 64}, "prediction": {"model": "article", "lead": 30}},
        {"band": {"center_hz": 3e9, "bandwidth_hz": 1e8, "tuning_range_hz": [2.9e9, 3.1e9]}},
    ],
    ids=["default", "article, with a given floor", "tuned"],
)
def test_no_pulse_compiles_anything_after_the_warm_up(tables):
    command = [sys.executable, "-c", NO_LATE_COMPILE, json.dumps(tables)]
    assert subprocess.check_output(command, text=True) == "set() set()\n"
