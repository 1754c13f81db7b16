"""Every bearing gets a null, or a flag."""

import numpy as np
import pytest

from notchcast import Config, Engine, Observation

ROOMY = {"array": {"elements": 128}, "band": {"channels": 4}, "waveform": {"samples": 64}}


def spread(count):
    return np.linspace(8, 60, count) * (-1) ** np.arange(count)


@pytest.mark.parametrize(("bearings", "positions"), [(10, 0), (16, 0), (16, 8)])
def test_every_track_is_nulled(bearings, positions):
    engine, angles = Engine(Config.parse(ROOMY)), np.radians(spread(bearings + positions))
    points_m = 9e3 * np.column_stack([np.sin(angles), np.cos(angles), 0 * angles])[bearings:]
    for pulse in range(20):
        seen = Observation(pulse, doa_deg=np.degrees(angles[:bearings]), positions_m=points_m)
        decision = engine.step(seen)
    assert decision.nulled.tolist() == [1] * len(angles)
    assert "untracked_bearings" not in decision.flags
    a = np.exp(-1j * np.pi * np.outer(np.sin(angles), np.arange(128)))
    assert np.abs(a @ decision.weights).max() < 1e-3 * abs(decision.weights.sum())


@pytest.mark.parametrize("count", [17, 40])
def test_bearings_beyond_the_tracks_are_flagged_until_they_go(count):
    engine, bearings = Engine(Config.parse(ROOMY)), spread(count)
    for pulse in range(40):
        decision = engine.step(Observation(pulse, doa_deg=None if pulse % 4 else bearings))
        assert "untracked_bearings" in decision.flags
    assert len(decision.doa_deg) == 16
    assert "untracked_bearings" not in engine.step(Observation(40, doa_deg=bearings[:3])).flags
