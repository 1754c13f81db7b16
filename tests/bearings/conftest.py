import numpy as np
import pytest

from notchcast.config import Config
from notchcast.engine.bearings import Tracker


class Driven(Tracker):
    """A tracker that takes plain lists, and learns after each pulse."""

    def __init__(self, model="ensemble", lead=1, **bearings):
        table = {"prediction": {"lead": lead}, "bearings": {"model": model, **bearings}}
        super().__init__(Config.parse(table))

    def see(self, doa, sigma=None, power=None, elapsed=1):
        given = (None if x is None else np.array(x, float, ndmin=1) for x in (doa, sigma, power))
        return self.track(elapsed, *given)

    def step(self, *args, **kwargs):
        table = self.see(*args, **kwargs)
        self.advance()
        return table

    def follow(self, bearings):
        """The first row of each pulse's table."""
        return np.array([self.step(bearing)[0] for bearing in bearings])


@pytest.fixture
def new():
    return Driven


@pytest.fixture
def random():
    return np.random.default_rng(200)
