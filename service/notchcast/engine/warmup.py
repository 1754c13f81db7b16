"""Observations that take every path through the engine, so that no real pulse waits for Numba."""

from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np

from notchcast.config import Config
from notchcast.engine.decision import Decision
from notchcast.engine.engine import stage_types
from notchcast.engine.reference_elm import STARTUP_SAMPLES
from notchcast.engine.stage import Forecast
from notchcast_kernels.tracks import TRACK_COLUMNS
from notchcast_protocol import Observation, decode_observation, encode_observation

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
    yield Observation(9, spectrum=np.append(spectrum, 1.0))  # the FFT's length has changed
    yield Observation(11)
    for pulse in range(12, 12 + 2 * STARTUP_SAMPLES):  # the published models change rule after them
        yield Observation(pulse, busy=some, doa_deg=[30.0])


def exercise_stage(name: str, config: Config) -> None:
    """Run one stage alone, with blanks for the others' parts, so that only its kernels compile."""
    stage, channels = stage_types(config)[name](config), config.band.channels
    for observation in warmup_observations(channels):
        seen = decode_observation(encode_observation(observation))
        decision: Any = Decision(seen, 1, seen.pulse, "")
        decision.center_hz, decision.waveform_index = config.band.center_hz, 0
        decision.busy, decision.p_busy = np.zeros(channels, np.int8), np.zeros(channels)
        decision.tracks = np.zeros((0, TRACK_COLUMNS))
        decision.transmission = SimpleNamespace(notched=np.zeros(channels, np.uint8))
        stage.observe(decision)
        forecast = Forecast(1, decision.timing, decision.center_hz)
        forecast.p_busy, forecast.tracks = decision.p_busy[None], decision.tracks[None]
        stage.forecast(forecast)
        stage.learn(decision)
        stage.request()


def warmup_frames(channels: int) -> Iterator[bytes]:
    """Ordinary pulses, as they come from the wire."""
    seen = next(o for o in warmup_observations(channels) if o.spectrum is not None)
    for pulse in range(_WARMUP_PULSES):
        yield encode_observation(
            seen._replace(pulse=pulse, doa_deg=[30.0], standby_pulses=pulse % 2)
        )
