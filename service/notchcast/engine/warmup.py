"""Observations that take every path through the engine, so that no real pulse waits for Numba."""

from collections.abc import Iterator

import numpy as np

from notchcast_protocol import Observation, encode_observation

_WARMUP_PULSES = 32  # Python specialises code within a few runs


def warmup_observations(channels: int) -> Iterator[Observation]:
    spectrum = np.ones(8 * channels)
    spectrum[:8] = 1e4
    some = np.arange(channels) == 0
    point = [[1e3, 1e4, 1e3]]
    yield Observation(0)
    yield Observation(1, spectrum=spectrum)
    yield Observation(2, spectrum=spectrum, noise_power=1.0, transmitted=~some)
    yield Observation(3, busy=some, doa_deg=[30.0], look_deg=1.0)
    yield Observation(4, doa_deg=[30.0], doa_sigma_deg=[0.1], doa_power=[1.0])
    yield Observation(5, doa_deg=[30.0], horizon=2, hold_pulses=2)
    yield Observation(7, positions_m=point)
    yield Observation(8, positions_m=point, position_ids=[0], hold_pulses=2)
    yield Observation(10)


def warmup_frames(channels: int) -> Iterator[bytes]:
    """Ordinary pulses, as they come from the wire."""
    seen = next(o for o in warmup_observations(channels) if o.spectrum is not None)
    for pulse in range(_WARMUP_PULSES):
        yield encode_observation(
            seen._replace(pulse=pulse, doa_deg=[30.0], standby_pulses=pulse % 2)
        )
