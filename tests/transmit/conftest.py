"""Measures a published matrix from its samples alone."""

import json
from functools import cache

import numpy as np
import pytest
from scipy.signal import fftconvolve, resample

from notchcast.config import Config
from notchcast.engine.parcel import Parcel
from notchcast.engine.transmit import Transmitter, prepare

SIZES = {"small": (5, 8, 256), "reference": (16, 16, 1024), "large": (64, 64, 4096)}


class Bench:
    def __init__(self, size="reference", **sections):
        channels, elements, samples = SIZES.get(size, size)
        table = {
            "band": {"channels": channels},
            "array": {"elements": elements},
            "waveform": {"samples": samples},
        }
        self.config = Config.parse(table | {k: table.get(k, {}) | v for k, v in sections.items()})
        self.transmitter = Transmitter(self.config)
        self.channels, self.elements, self.samples = channels, elements, samples
        pairs = sections.get("array", {}).get("positions_wavelengths")
        self.places = pairs or [(q / 2, 0) for q in range(elements)]

    def install(self, samples):
        self.transmitter.install(prepare(self.config, Parcel("waveform", {"samples": samples})))
        return self

    def send(self, busy=(), bearings=(), sigma=0.25, power=1.0, look=None, up=0.0, look_up=0.0):
        p_busy = np.zeros(self.channels)
        p_busy[list(busy)] = 1
        return self.transmitter.decide(
            p_busy, self.tracks(bearings, sigma, power, up), look, look_up
        )

    @staticmethod
    def tracks(bearings, sigma=0.25, power=1.0, up=0.0):
        columns = np.broadcast_arrays(np.arange(len(bearings)), bearings, sigma, power, up)
        return np.column_stack(columns).astype(float)

    @staticmethod
    def flags(sent):
        return set(Transmitter.FLAGS.names(sent.flags))

    def a_fifth(self, rng):
        return rng.choice(self.channels, round(self.channels / 5), replace=False)

    def spectrum(self, row):
        """Frequencies in sub-channels from the band's lower edge, and the power at each."""
        band, points = self.config.band, 16 * len(row)
        place = np.fft.fftfreq(points, band.bandwidth_hz / band.sample_rate_hz) + 0.5
        return place * self.channels, np.abs(np.fft.fft(row.astype(complex), points)) ** 2

    @staticmethod
    def true_peak(matrix):
        """Between the samples, by the sum of sincs, and as a loop."""
        row = np.atleast_2d(matrix)[np.abs(np.atleast_2d(matrix)).max(axis=1).argmax()]
        lags = np.arange(-len(row) - 8, len(row) + 8)
        alone = [fftconvolve(row, np.sinc(lags + part)) for part in np.arange(8) / 8]
        return max(np.abs(alone).max(), np.abs(resample(row, 16 * len(row))).max())

    def serve(self):
        """Do the worker's part. Returns the parcels."""
        parcels = []
        while request := self.transmitter.request():
            parcels.append(prepare(self.config, request))
            self.transmitter.install(parcels[-1])
        return parcels

    def depth_db(self, row, notched, of=np.max, only=None):
        place, power = self.spectrum(row)
        inside = (place >= 0) & (place < self.channels)
        channel, power = place[inside].astype(int), power[inside]
        stop = np.asarray(notched, bool)[channel]
        measured = stop if only is None else np.isin(channel, only)
        return 10 * np.log10(power[~stop].mean() / of(power[measured]))

    def field(self, matrix, angles_deg, frequency=1.0, up=0.0):
        """The root-mean-square field of an ideal array, by the contract's formula."""
        around, up = (np.radians(a).ravel() for a in np.broadcast_arrays(angles_deg, up))
        x, z = np.transpose(self.places)
        paths = np.outer(np.cos(up) * np.sin(around), x) + np.outer(np.sin(up), z)
        a = np.exp(-2j * np.pi * frequency * paths)
        return np.sqrt(np.mean(np.abs(a @ matrix) ** 2, axis=1))

    def null_db(self, sent, angles_deg, look=0.0, frequency=1.0):
        matrix = sent.matrix()
        worst = self.field(matrix, angles_deg, frequency).max(initial=1e-30)
        return 20 * np.log10(self.field(matrix, look)[0] / worst)


@pytest.fixture(scope="session")
def bench():
    return Bench


@pytest.fixture(scope="session")
def shared():
    """Like `bench`, but built once for each set of arguments, and reset."""
    build = cache(lambda size, sections: Bench(size, **json.loads(sections)))

    def reset(size="reference", **sections):
        found = build(size, json.dumps(sections))
        for array in found.transmitter.arrays.values():
            array[...] = 0
        return found

    return reset


@pytest.fixture(params=SIZES, scope="session")
def size(request):
    return request.param


@pytest.fixture
def code():
    """Random phases of this shape."""
    return lambda *shape: np.exp(2j * np.pi * np.random.default_rng(7).random(shape))
