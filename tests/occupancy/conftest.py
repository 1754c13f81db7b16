import numpy as np
import pytest

from notchcast.config import Config
from notchcast.engine.occupancy import new_predictor
from notchcast.rig.scenarios import Scenario


class Driver:
    """A predictor, fed as the engine feeds it."""

    def __init__(self, channels, **prediction):
        config = Config.parse({"band": {"channels": channels}, "prediction": prediction})
        self.predictor, self.lead = new_predictor(config), config.prediction.lead
        self.unknown = np.full(channels, -1, np.int8)

    def step(self, busy, elapsed=1, transmitted=None):
        sent = self.unknown if transmitted is None else transmitted
        self.flags = self.predictor.observe(elapsed, busy, sent)
        p_busy = self.predictor.p_busy.copy()
        self.predictor.learn()
        return p_busy

    def run(self, sensed, lost=None, first_elapsed=1):
        """Row n is the prediction for pulse n, or NaN if there was none."""
        p_busy = np.full((len(sensed) + self.lead, sensed.shape[1]), np.nan)
        pulses = np.arange(len(sensed)) if lost is None else np.flatnonzero(~lost)
        for pulse, elapsed in zip(pulses, [first_elapsed, *np.diff(pulses).tolist()], strict=True):
            p_busy[pulse + self.lead] = self.step(sensed[pulse], elapsed)
        return p_busy[: len(sensed)]


@pytest.fixture
def driver():
    return Driver


@pytest.fixture
def draw():
    def episode(emitters, pulses, channels, **faults):
        return Scenario.parse({"emitters": emitters, **faults}).draw(pulses, channels, seed=77)

    return episode
