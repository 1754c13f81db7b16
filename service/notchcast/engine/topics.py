"""The maps that a decision is published with. Each is a pure rendering of the decision."""

from typing import Any

from notchcast.engine.decision import Decision
from notchcast_kernels.tracks import BEARING_DEG, ID, SIGMA_DEG
from notchcast_protocol import NOT_SENSED
from notchcast_protocol.limits import VERSION


def header(decision: Decision, shape: tuple[int, int]) -> dict[str, Any]:
    """The keys that every topic has, so that each can be checked alone."""
    observation, transmission = decision.observation, decision.transmission
    gain = transmission.look_gain
    return {
        "v": VERSION,
        "run": observation.run,
        "pulse": decision.pulse,
        "observed_pulse": observation.pulse,
        "t_ns": observation.t_ns,
        "valid": transmission.valid,
        "flags": decision.flags,
        "setup": decision.setup,
        "covers": decision.covers,
        "shape": shape,
        "scale": transmission.scale,
        "energy_kept": transmission.energy_kept,
        "look_gain": (gain.real, gain.imag),
        "depth_db": transmission.depth_db,
    }


def state(decision: Decision) -> dict[str, Any]:
    """The keys that the `state` topic adds."""
    columns = decision.tracks.T.tolist()
    busy = decision.busy.tolist()
    keys = {
        "p_busy": decision.p_busy.tolist(),
        "notched": decision.transmission.notched.tolist(),
        "busy": [None if b == NOT_SENSED else b for b in busy] if NOT_SENSED in busy else busy,
        "doa_deg": columns[BEARING_DEG],
        "doa_sigma_deg": columns[SIGMA_DEG],
        "track_ids": list(map(int, columns[ID])),
        "nulled": decision.transmission.nulled.tolist(),
    }
    if decision.p_busy_ahead is not None:
        keys["p_busy_ahead"] = decision.p_busy_ahead.tolist()
    if decision.positions_m is not None:
        keys["positions_m"] = decision.positions_m.tolist()
    return keys
