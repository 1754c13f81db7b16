"""Observations that take every path through the engine, so that no real pulse waits for Numba."""

from collections.abc import Iterator

import numpy as np

from notchcast_protocol import Observation


def rehearsal(channels: int) -> Iterator[tuple[str, Observation]]:
    """Each observation comes with the name of what it is the first to need."""
    spectrum = np.ones(8 * channels)
    spectrum[:8] = 1e4
    some = np.arange(channels) == 0
    point = [[1e3, 1e4, 1e3]]
    yield "prediction and notches", Observation(0)
    yield "sensing", Observation(1, spectrum=spectrum)
    yield "sensing", Observation(2, spectrum=spectrum, noise_power=1.0, transmitted=~some)
    yield "bearings", Observation(3, busy=some, doa_deg=[30.0], look_deg=1.0)
    yield "bearings", Observation(4, doa_deg=[30.0], doa_sigma_deg=[0.1], doa_power=[1.0])
    yield "forecasts", Observation(5, doa_deg=[30.0], horizon=2, hold_pulses=2)
    yield "positions", Observation(7, positions_m=point)
    yield "positions", Observation(8, positions_m=point, position_ids=[0], hold_pulses=2)
    yield "positions", Observation(10)
