import numpy as np
import pytest
from scipy.signal import lfilter

from notchcast.trajectory.model import TrackModel
from notchcast.trajectory.track import Track


def _fly(count, seed=0, noise_m=3.0):
    """Turns and climbs of random length at 150 m/s, sampled each second."""
    rng = np.random.default_rng(seed)
    legs = np.repeat(np.arange(count), rng.integers(10, 40, count))[:count]
    turn, climb = (rng.normal(0, size, count) * (rng.random(count) < 0.6) for size in (0.08, 8))
    heading = np.cumsum(lfilter([0.3], [1, -0.7], turn[legs]))
    velocity = [
        150 * np.cos(heading),
        150 * np.sin(heading),
        lfilter([0.2], [1, -0.8], climb[legs]),
    ]
    path = np.cumsum(velocity, axis=1).T
    return Track.of(np.arange(count), path + rng.normal(0, noise_m, path.shape))


@pytest.fixture(scope="session")
def fly():
    return _fly


@pytest.fixture(scope="session")
def flight():
    return _fly(2000)


@pytest.fixture(scope="session")
def model(flight):
    return TrackModel.train(flight[:1200])
