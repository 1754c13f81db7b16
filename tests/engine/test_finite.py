"""No observation that is accepted makes a published value NaN or infinite."""

import numpy as np
import pytest

from notchcast import Config, Engine, Observation
from notchcast.engine import topics

SETTINGS = {
    **{
        model: {"prediction": {"model": model, "lead": 8}}
        for model in ("oselm", "article", "react")
    },
    "default": {},
    "article's notch": {"notch": {"method": "article", "backoff_db": 3}},
    "steady": {"notch": {"backoff_db": 6, "protected_sectors_deg": [[40, 45]]}},
    "modulus": {"waveform": {"samples": 128, "constant_modulus": True}},
}


def wild_observation(rng, pulse):
    def each(count, *extremes):
        return rng.choice(np.array(extremes, float), count)

    count = rng.choice([1, 1, 3, 20])
    keys = {
        "spectrum": each(64, 0, 1e-38, 1, 1, 1, 3e38, np.inf, np.nan).astype(np.float32),
        "look_deg": rng.choice([0.0, 42, 90, -720]),
        "positions_m": each((2, 3), 0, 1e-300, 1, 1e9, -1e9),
        "horizon": 3,
        "hold_pulses": 2,
    }
    keys = {name: value for name, value in keys.items() if rng.random() < 0.4}
    bearings = each(count, 0, 0, 1e-300, 90, -720, 720, rng.normal(), 10 + pulse % 50)
    if rng.random() < 0.5:
        keys |= {
            "doa_sigma_deg": each(count, 0, 1e-300, 1, 360),
            "doa_power": each(count, 0, 1e300),
        }
    return Observation(pulse, doa_deg=bearings, **keys)


@pytest.mark.parametrize("name", SETTINGS)
def test_every_published_value_is_finite(name):
    small = {"band": {"channels": 4}, "waveform": {"samples": 128}}
    engine, rng, pulse = Engine(Config.parse(small | SETTINGS[name])), np.random.default_rng(5), 0
    for _ in range(400):
        pulse += int(rng.choice([1, 2, 300, 2**40], p=[0.9, 0.05, 0.04, 0.01]))
        decision = engine.step(wild_observation(rng, pulse))
        keys = topics.header(decision.as_int16()) | topics.state(decision)
        for key in keys.keys() - {"run", "t_ns", "flags", "setup", "busy"}:
            assert np.isfinite(keys[key]).all(), key
        assert np.abs(decision.matrix).max() <= 1
