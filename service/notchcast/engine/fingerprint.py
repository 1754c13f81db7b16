"""Enough of a decision to tell whether a replay gives the same one, bit for bit."""

import zlib
from typing import Any

from notchcast.engine import topics
from notchcast.engine.decision import Decision


def fingerprint(decision: Decision) -> dict[str, Any]:
    """The `state` topic's map, and a checksum of the samples."""
    weights, waveform = decision.weights, decision.waveform
    if weights is None:
        checksum = zlib.crc32(decision.matrix.data)
    else:
        checksum = zlib.crc32(waveform, zlib.crc32(weights))
    keys = topics.header(decision) | topics.state(decision) | {"samples_crc32": checksum}
    del keys["center_hz"], keys["waveform_index"]  # they only repeat the observation
    if not decision.doa_elevation_deg.any():  # as in captures from before there were elevations
        del keys["doa_elevation_deg"]
    return keys
