"""The article's method as a careful NumPy programmer would serve it.

Whatever does not change between pulses is computed once, samples are single precision, and it
learns after it has published. By default the spectrum notch removes every DFT tone of a busy
sub-channel, by FFT. With "one-tone" it removes only the centre's, which is quicker but no notch.
"""

import os

import msgpack
import numpy as np
import scipy.fft
from scipy.special import expit, gammainccinv

from bench.peers.loop import run
from notchcast_protocol.sockets import SNDMORE, send


class Elm:
    """Ten hidden units, updated by the article's projection. A row of `x` is one learner."""

    def __init__(self, learners, inputs):
        random = np.random.default_rng(0)
        self.weights, self.bias = random.uniform(-1, 1, (inputs, 10)), random.uniform(-1, 1, 10)
        self.readout = np.zeros((learners, inputs, 10))
        self.hidden = self.previous = np.ones((learners, 10, 1))

    def predict(self, x):
        self.previous, self.hidden = self.hidden, expit(x @ self.weights + self.bias)[..., None]
        return (self.readout @ self.hidden)[..., 0]

    def learn(self, y):
        h, h_row = self.previous, self.previous.transpose(0, 2, 1)
        self.readout += (y[..., None] - self.readout @ h) * (h_row / (h_row @ h))


class ArticleMethod:
    def __init__(self, config, one_tone=False, bins=1024, emitters=2):
        channels, elements = config.band.channels, config.array.elements
        samples = config.waveform.samples
        self.channels, self.one_tone = channels, one_tone
        self.threshold = gammainccinv(bins // channels, 1e-4)
        self.idle = np.zeros(channels)
        self.frequency, self.angle = Elm(1, channels), Elm(emitters, 1)
        time = np.arange(samples)
        chirp = np.exp(1j * np.pi * (time - samples / 2) ** 2 / samples)
        self.matrix = np.tile(chirp, (elements, 1)).astype(np.complex64)
        self.spectra = scipy.fft.fft(self.matrix)
        self.channel_of_bin = np.fft.ifftshift(time * channels // samples)
        centres = (np.arange(channels) + 0.5) / channels - 0.5
        self.tones = np.exp(2j * np.pi * np.outer(centres, time)).astype(np.complex64)
        self.tone_shares = self.matrix @ self.tones.conj().T / samples
        self.phase_steps = -2j * np.pi * config.array.spacing_wavelengths * np.arange(elements)

    def decide(self, frame):
        observation = msgpack.unpackb(frame)
        spectrum = np.frombuffer(observation["spectrum"], "<f4")
        self.busy = spectrum.reshape(self.channels, -1).sum(axis=1) > self.threshold
        self.idle = np.where(self.busy, 0.0, self.idle + 1.0)
        self.bearings = np.radians(observation["doa_deg"])[:, None]
        self.frequency.predict(self.idle[None])
        # The learned mask is not used for the notch: on this traffic it is often empty, and the
        # peer would then skip work that notchcast does.
        matrix = self.notch(self.busy, self.angle.predict(self.bearings))
        pulse = observation["pulse"]
        header = {"v": 1, "pulse": pulse + 1, "observed_pulse": pulse, "shape": matrix.shape}
        return msgpack.packb(header), matrix

    def notch(self, busy, bearings):
        if self.one_tone:
            matrix = self.matrix - self.tone_shares[:, busy] @ self.tones[busy]
        else:
            kept = (~busy).astype(np.complex64)[self.channel_of_bin]
            matrix = scipy.fft.ifft(self.spectra * kept, overwrite_x=True)
        steering = np.exp(np.sin(bearings) * self.phase_steps).astype(np.complex64)
        matrix -= (steering.conj().T / len(matrix)) @ (steering @ self.matrix)
        return matrix

    def learn(self):
        self.frequency.learn(self.busy[None])
        self.angle.learn(self.bearings)


def make_handler(config, decisions, arguments):
    method = ArticleMethod(config, one_tone="one-tone" in arguments)

    def handle(frame):
        header, matrix = method.decide(frame)
        send(decisions, b"matrix", SNDMORE)
        send(decisions, header, SNDMORE)
        send(decisions, matrix)
        os.sched_yield()  # for ZeroMQ's thread, as notchcast does
        method.learn()

    return handle


if __name__ == "__main__":
    run(make_handler)
