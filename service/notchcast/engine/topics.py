"""The messages that a decision is published as, whichever transport carries them."""

from collections.abc import Callable, Container
from typing import Any

import msgspec
import numpy as np

from notchcast.engine.decision import Decision
from notchcast_kernels.tracks import BEARING_DEG, ELEVATION_DEG, ID, SIGMA_DEG
from notchcast_protocol.fields import plain_bits
from notchcast_protocol.limits import VERSION

Frames = tuple[Any, ...]  # the topic, its map, and its payloads
# Renders samples into a frame, given their topic and the length of a row.
Fill = Callable[[tuple[str, int], Callable[[Any], object]], Any]

_pack = msgspec.msgpack.Encoder(enc_hook=np.generic.item).encode  # in a third of msgpack's time


def messages(decision: Decision, wanted: Container[str], fill: Fill) -> list[Frames]:
    keys, sent, shape = header(decision), decision.transmission, decision.shape
    made: list[Frames] = []
    if "state" in wanted:
        made.append((b"state", _pack(keys | state(decision))))
    if "factors" in wanted:
        if sent.weights is None:  # a full-rank matrix has none
            zeros = (bytes(8 * length) for length in shape)
            made.append((b"factors", _pack(keys | {"valid": False}), *zeros))
        else:
            made.append((b"factors", _pack(keys), sent.weights, sent.samples))
    if "matrix" in wanted:
        made.append((b"matrix", _pack(keys), fill(("matrix", shape[1]), sent.matrix)))
    if "int16" in wanted:
        if (rounded := decision.as_int16()) is not decision:
            keys = header(rounded)
        made.append((b"int16", _pack(keys), fill(("int16", shape[1]), sent.matrix_int16)))
    return made


def notice(topic: str, keys: dict[str, Any]) -> Frames:
    """A message that is no decision."""
    return topic.encode(), _pack({"v": VERSION} | keys)


def header(decision: Decision) -> dict[str, Any]:
    """The keys that every topic has, so that each can be checked alone."""
    observation, transmission = decision.observation, decision.transmission
    gain = transmission.look_gain
    keys: dict[str, Any] = {
        "v": VERSION,
        "run": observation.run,
        "pulse": decision.pulse,
        "observed_pulse": observation.pulse,
        "t_ns": observation.t_ns,
        "valid": transmission.valid,
        "flags": decision.flags,
        "setup": decision.setup,
        "covers": decision.covers,
        "center_hz": decision.center_hz,
        "waveform_index": decision.waveform_index,
        "shape": decision.shape,
        "scale": transmission.scale,
        "energy_kept": transmission.energy_kept,
        "look_gain": (gain.real, gain.imag),
        "depth_db": transmission.depth_db,
    }
    if decision.made_for:
        keys["made_for"] = decision.made_for
    return keys


def state(decision: Decision) -> dict[str, Any]:
    """The keys that the `state` topic adds."""
    columns = decision.tracks.T.tolist()
    keys = {
        "p_busy": decision.p_busy.tolist(),
        "notched": decision.transmission.notched.tolist(),
        "busy": plain_bits(decision.busy),
        "doa_deg": columns[BEARING_DEG],
        "doa_elevation_deg": columns[ELEVATION_DEG],
        "doa_sigma_deg": columns[SIGMA_DEG],
        "track_ids": list(map(int, columns[ID])),
        "nulled": decision.transmission.nulled.tolist(),
    }
    if decision.p_busy_ahead is not None:
        keys["p_busy_ahead"] = decision.p_busy_ahead.tolist()
    if decision.observation.survey and not decision.made_for:
        # A fixed carrier's range is its band.
        cells = decision.p_busy if decision.p_busy_range is None else decision.p_busy_range
        keys["p_busy_range"] = cells.tolist()
    if decision.positions_m is not None:
        keys["positions_m"] = decision.positions_m.tolist()
    return keys
