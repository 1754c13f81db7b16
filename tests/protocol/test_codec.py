import pickle
import subprocess
import sys

import msgpack
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from notchcast_protocol import Observation, ObservationError, decode_observation, encode_observation

FULL = Observation(
    pulse=2**64 - 1,
    run=-3,
    t_ns=2**63,
    spectrum=np.arange(32.0),
    noise_power=2,
    transmitted=[1, 0, None],
    doa_deg=[1, -2.5],
    doa_sigma_deg=[0, 0.5],
    doa_power=[3, 4],
    doa_elevation_deg=[90, -4],
    look_deg=-7,
    look_elevation_deg=12,
    horizon=3,
    hold_pulses=8,
    positions_m=[[1, 2, 3]],
    position_ids=[9],
)


def packed(**keys):
    return msgpack.packb({"v": 1, "pulse": 5} | keys)


def test_every_field_survives_the_wire():
    np.testing.assert_equal(tuple(decode_observation(encode_observation(FULL))), tuple(FULL))


def test_other_languages_spellings_are_taken():
    frame = packed(v=1.0, pulse=5.0, busy=[True, 0.0, None], doa_deg=[3], run=None, other={"a": 1})
    observation = decode_observation(frame)
    assert (observation.pulse, observation.run) == (5, None)
    assert type(observation.pulse) is int
    assert observation.busy.tolist() == [1, 0, -1]
    assert observation.doa_deg.dtype == np.float64


def test_an_observation_keeps_no_reference_to_the_callers_buffer():
    spectrum = np.ones(8, np.float32)
    observation = Observation(0, spectrum=spectrum)
    spectrum[:] = 5
    assert observation.spectrum.tolist() == [1] * 8
    with pytest.raises(ObservationError):
        observation._replace(pulse=-1)


@pytest.mark.parametrize(
    ("frame", "reason", "words"),
    [
        (b"", "msgpack", "whole"),
        (packed()[:-1], "msgpack", "whole"),
        (packed() * 2, "msgpack", "whole"),
        (b"\x91" * 100_000, "msgpack", "whole"),
        (msgpack.packb([1]), "type", "map"),
        (packed(v=2), "version", "v must be 1"),
        (packed(pulse=None), "type", "pulse"),
        (packed(pulse=True), "type", "pulse"),
        (packed(pulse=1.5), "type", "pulse"),
        (packed(pulse=float("inf")), "type", "pulse"),
        (packed(pulse=-1), "value", "pulse"),
        (packed(spectrum=[1.0] * 16), "type", "bin"),
        (packed(spectrum=b"12345"), "length", "float32"),
        (packed(spectrum=b"1234", busy=[0]), "value", "not both"),
        (packed(spectrum=bytes(4 * 2**20 + 4)), "size", "bins"),
        (packed(padding=bytes(6 * 2**20)), "size", "limit"),
        (packed(noise_power=-95.0), "value", "dB"),
        (packed(busy=[2]), "value", "busy"),
        (packed(busy=[-1]), "value", "busy"),
        (packed(busy=[[0]]), "value", "busy"),
        (packed(doa_deg=[float("nan")]), "value", "doa_deg"),
        (packed(doa_deg=["1"]), "type", "doa_deg"),
        (packed(doa_deg=[0] * 65), "size", "64"),
        (packed(doa_deg=[0] * 10**6), "size", "4096"),
        (packed(doa_deg=[0], doa_power=[1, 1]), "length", "doa_power"),
        (packed(doa_sigma_deg=[1]), "length", "doa_sigma_deg"),
        (packed(doa_deg=[1], doa_elevation_deg=[]), "length", "doa_elevation_deg"),
        (packed(doa_deg=[1], doa_elevation_deg=[91]), "value", "±90"),
        (packed(look_elevation_deg=-90.5), "value", "look_elevation_deg"),
        (packed(look_deg=float("-inf")), "value", "look_deg"),
        (packed(positions_m=[[1, 2]]), "length", "x, y, z"),
        (packed(positions_m=[[1, 2, 3]] * 2, position_ids=[4, 4]), "length", "its own"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_message_is_refused_with_its_cause(frame, reason, words):
    with pytest.raises(ObservationError, match=words) as refusal:
        decode_observation(frame)
    assert refusal.value.reason == reason


def decodes_or_is_refused(frame):
    try:
        observation = decode_observation(frame)
    except ObservationError as refusal:
        return len(str(refusal)) < 200
    again = encode_observation(observation)
    return encode_observation(decode_observation(again)) == again


VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(2**63), 2**64 - 1)
    | st.floats()
    | st.binary()
    | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=8,
)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.dictionaries(st.sampled_from(Observation._fields), VALUES, max_size=2))
def test_any_values_decode_or_are_refused(keys):
    assert decodes_or_is_refused(packed(**keys))


def test_any_damage_decodes_or_is_refused():
    frame, random = np.frombuffer(encode_observation(FULL), np.uint8), np.random.default_rng(0)
    for _ in range(5000):
        damaged = frame.copy()
        damaged[random.integers(len(frame), size=2)] = random.integers(256, size=2)
        assert decodes_or_is_refused(damaged.tobytes())


def test_a_controller_does_not_import_the_service():
    program = (
        "import sys, notchcast_protocol; print({'numba', 'scipy', 'notchcast'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


def test_the_client_waits_where_there_is_no_sched_yield_as_on_windows():
    program = (
        "import os; del os.sched_yield; from notchcast_protocol import Client\n"
        "with Client('inproc://a', 'inproc://b', 'inproc://c') as c: print(c.decision(1, 0.01))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "None\n"


def test_an_observation_is_a_named_tuple_that_needs_its_pulse():
    copied = pickle.loads(pickle.dumps(Observation(1, 2, look_deg=3)))
    assert (copied[:2], copied.look_deg, copied.horizon) == ((1, 2), 3.0, 0)
    assert repr(copied).startswith("Observation(pulse=1, run=2, t_ns=None")
    with pytest.raises(TypeError, match="pulse"):
        Observation(run=2)
