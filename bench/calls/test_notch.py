"""Notching with a fresh mask and fresh bearings on every pulse, beside NumPy's FFT notch."""

from itertools import cycle

import numpy as np
import pytest

from bench.notches import SIZES, configure, fft_notch, pulses
from notchcast.engine.parcel import Parcel
from notchcast.engine.transmit import Transmitter, prepare

pytestmark = pytest.mark.parametrize("size", SIZES)


@pytest.mark.parametrize("output", ["factors", "matrix", "int16", "mimo"])
def test_notch(benchmark, size, output):
    config, inputs = configure(size), cycle(pulses(size))
    transmitter = Transmitter(config)
    if output == "mimo":
        shape = config.array.elements, config.waveform.samples
        samples = np.exp(2j * np.pi * np.random.default_rng(0).random(shape))
        transmitter.install(prepare(config, Parcel("waveform", {"samples": samples})))

    def notch():
        sent = transmitter.decide(*next(inputs), None)
        if output == "factors":
            return sent.waveform
        return sent.matrix_int16() if output == "int16" else sent.matrix()

    benchmark.group = f"Notching to `{output}`, {size} size"
    benchmark.extra_info["who"] = "notchcast"
    assert benchmark(notch).any()


def test_numpy_fft_notch(benchmark, size):
    inputs = cycle(pulses(size))
    matrix = Transmitter(configure(size)).decide(*next(inputs), None).matrix()
    benchmark.group = f"Notching to `matrix`, {size} size"
    benchmark.extra_info["who"] = "NumPy FFT"
    assert benchmark(lambda: fft_notch(matrix, next(inputs)[0])).any()
