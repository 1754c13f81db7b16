import numpy as np
import pytest
from scipy.signal import get_window

from notchcast.config import Config
from notchcast.engine.decision import Decision
from notchcast.engine.sensing import Sensor
from notchcast_protocol import Observation


class Rig:
    """A sensor, and what it said of each spectrum of the latest `feed`."""

    def __init__(self, channels=16, **sensing):
        self.sensor = Sensor(Config.parse({"band": {"channels": channels}, "sensing": sensing}))

    def feed(self, spectra, noise_power=None):
        busy, self.flags = [], []
        for spectrum in spectra:
            decision = Decision(
                Observation(0, spectrum=spectrum, noise_power=noise_power), 1, 1, ""
            )
            self.sensor.observe(decision)
            self.flags.append(set(decision.flags))
            busy.append(decision.busy)
            self.sensor.learn(decision)
        return np.array(busy)


class Air:
    """Makes samples and spectra. The noise power is 1."""

    def __init__(self):
        self.rng = np.random.default_rng(7)

    def noise(self, *shape):
        return self.rng.normal(size=(*shape, 2)).view(complex)[..., 0] / 2**0.5

    def tones(self, where, channels, inr_db, count=1, bins=1024):
        """A row for each sub-channel in `where`."""
        places = where[:, None, None] + self.rng.uniform(0.2, 0.8, (len(where), count, 1))
        cycles = (places / channels - 0.5) * np.arange(bins) + self.rng.random(places.shape)
        return np.exp(2j * np.pi * cycles).sum(axis=1) * (10 ** (inr_db / 10) / count) ** 0.5

    def spectra(self, samples, window="boxcar"):
        taper = get_window(window, samples.shape[-1])
        return np.abs(np.fft.fftshift(np.fft.fft(samples * taper), -1)) ** 2 / (taper @ taper)

    def floor(self, pulses, bins=1024, averages=1):
        return self.rng.gamma(averages, 1 / averages, (pulses, bins))

    def sweep(self, pulses, channels=16, bins=1024):
        """The true bits, and the same for each bin."""
        busy = np.eye(channels, dtype=bool)[np.arange(pulses) % channels]
        return busy, busy[:, np.arange(bins) * channels // bins]


@pytest.fixture
def rig():
    return Rig


@pytest.fixture
def air():
    return Air()
