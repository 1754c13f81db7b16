"""The sensing stage at the reference size: 16 sub-channels, 1024 bins, one 50 dB interferer."""

import numpy as np
import pytest
from scipy.signal import get_window

from notchcast.config import Config
from notchcast.engine.decision import Decision
from notchcast.engine.sensing import Sensor
from notchcast_protocol import Observation


def settled(window):
    noise = np.random.default_rng(0).normal(size=2048).view(complex) / 2**0.5
    samples = noise + 10**2.5 * np.exp(2j * np.pi * 0.2202 * np.arange(1024))
    power = np.abs(np.fft.fftshift(np.fft.fft(samples * get_window(window, 1024)))) ** 2
    sensor, decision = Sensor(Config()), Decision(Observation(0, spectrum=power), 1, 1, "")
    for _ in range(64):
        sensor.observe(decision)
        sensor.learn(decision)
    return sensor, decision


@pytest.mark.parametrize("window", ["blackmanharris", "boxcar"])
def test_sense(benchmark, window):
    sensor, decision = settled(window)
    benchmark(sensor.observe, decision)
    assert sensor.busy.sum() == 1


def test_learn(benchmark):
    sensor, decision = settled("blackmanharris")
    benchmark(sensor.learn, decision)
