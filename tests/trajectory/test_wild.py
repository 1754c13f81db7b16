"""No positions, however wild, make a published value NaN or infinite."""

import numpy as np
import pytest

from notchcast import Config, Engine, Observation, prepare
from notchcast.engine.parcel import Parcel
from notchcast.engine.positions import horizons
from notchcast_kernels.positions.forecaster import untrained_model

SMALL = {"band": {"channels": 4}, "waveform": {"samples": 64}}


def wild_fixes(seed):
    """Yields (pulses since the last, position): jumps, new speeds and silences of any size."""
    rng = np.random.default_rng(seed)
    position, velocity = np.zeros(3), rng.normal(size=3)
    p_jump, p_gap, p_turn = rng.choice([0, 0.03, 0.1, 0.3], 3)
    least, gap, axes = rng.integers(-9, 8), rng.choice([3, 40, 1e4, 1e9]), rng.random(3) < 0.8
    for _ in range(rng.choice([100, 100, 400])):
        if rng.random() < p_jump:
            position = rng.normal(size=3) * 10.0 ** rng.integers(least, 10)
        if rng.random() < p_turn:
            velocity = rng.normal(size=3) * 10.0 ** rng.integers(least, 10)
        position = (position + velocity).clip(-1e9, 1e9) * axes
        yield int(rng.integers(1, gap)) if rng.random() < p_gap else 1, position


def assert_finite(decision):
    for values in decision.tracks, decision.positions_m, decision.matrix:
        assert np.isfinite(values).all()


@pytest.mark.parametrize("seed", [11, 33, 229, 277])  # 33 breaks the filter; the others, training
def test_wild_positions_leave_models_and_decisions_finite(seed):
    config = Config.parse(SMALL | {"prediction": {"lead": (1, 16, 64)[seed % 3]}})
    engine, pulse = Engine(config), 0
    for elapsed, position in wild_fixes(seed):
        assert_finite(engine.step(Observation(pulse := pulse + elapsed, positions_m=[position])))
        if request := engine.request():
            trained = prepare(config, request)
            assert all(np.isfinite(array).all() for array in trained.arrays.values())
            engine.install(trained)


def test_a_model_that_is_not_finite_is_not_used():
    engine = Engine(Config.parse(SMALL))
    model = untrained_model(horizons(engine.config))
    model.width[:] = np.nan
    engine.install(Parcel("positions0", model._asdict() | {"id": np.array([0])}))
    for pulse in range(20):
        assert_finite(engine.step(Observation(pulse, positions_m=[[pulse * 3.0, 9e3, 100]])))
