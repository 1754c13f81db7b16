"""The detector through receivers' filters, beside FCME and an ordered-statistic CFAR.

White noise goes through each filter, and a converter adds its own. A hopper fills one random
sub-channel, a set ratio over that floor. Each spectrum is a mean of windowed FFTs of the samples.
"""

import functools
import pickle
import subprocess
import sys
import tempfile

import numpy as np
from scipy import fft, signal, stats

from bench import pages
from notchcast.config import Config
from notchcast.engine.decision import Decision
from notchcast.engine.sensing import Sensor
from notchcast_protocol import Observation

CHANNELS, SETTLING, SCORED, SEED = 16, 300, 1000, 2718
FALSE_ALARM_RATE, MARGIN = 1e-4, 10**0.15  # the defaults, which the peers get too
CONVERTER = 10 ** (-50 / 20)  # the amplitude of its noise, which no filter lowers
SIZES = [(256, 1), (1024, 1), (4096, 1), (256, 64), (1024, 8)]  # bins, averages


def _digital(b, a=1):
    return lambda f: signal.freqz(b, a, np.pi * f)[1]


def _db(curve):
    return lambda f: 10 ** (curve(f) / 20)


# Amplitude at f, from −1 to 1 across the band; then the DC spike's dB over the floor, in one bin.
RECEIVERS = {
    "Flat": (_db(lambda f: 0 * f), None),
    "FIR, 49 taps, 70%": (_digital(signal.firwin(49, 0.7)), None),
    "FIR, 127 taps, 90%": (_digital(signal.firwin(127, 0.9)), None),
    "Butterworth, order 5, 75%": (_digital(*signal.butter(5, 0.75)), None),
    "Chebyshev, order 7, 1 dB, 85%": (_digital(*signal.cheby1(7, 1, 0.85)), None),
    "CIC, order 4": (lambda f: (np.sinc(f / 2) / np.sinc(f / 32)) ** 4, None),
    "6 dB tilt": (_db(lambda f: -3 * f), None),
    "8 dB dome": (_db(lambda f: 4 * np.cos(np.pi * f)), None),
    "30 dB DC spike": (_db(lambda f: 0 * f), 30),
    "FIR 80%, 4 dB tilt, DC spike": (
        lambda f: _digital(signal.firwin(81, 0.8))(f) * 10 ** (f / 10),
        30,
    ),
}


class Scene:
    """Spectra of one receiver, for a hopper of any strength."""

    def __init__(self, receiver, bins, averages, window="hann", seed=SEED):
        rng, pulses = np.random.default_rng(seed), SETTLING + SCORED
        response, spike_db = receiver
        size = bins * (averages + 1)  # longer than what is kept, so that the FFTs really leak
        f = fft.fftfreq(size, 0.5)
        gain, taper = response(f).astype(np.complex64), signal.get_window(window, bins)
        taper = (taper / np.linalg.norm(taper)).astype(np.float32)
        offset = 0.0
        if spike_db is not None:
            offset = float(10 ** (spike_db / 20) * abs(gain[0]) / taper.sum())
        self.where = rng.integers(CHANNELS, size=pulses)
        self.terms = np.empty((3, pulses, bins), np.float32)
        for pulse, where in enumerate(self.where):
            white = rng.standard_normal((3, 2 * size), np.float32).view(np.complex64) * 0.5**0.5
            white[1] *= (f + 1) * CHANNELS // 2 == where
            lines = (
                white[0] * gain + white[2] * CONVERTER,
                white[1] * np.hypot(abs(gain), CONVERTER),
            )
            samples = fft.ifft(lines, norm="ortho")[:, bins:].reshape(2, averages, bins)
            samples[0] += offset
            noise, hopper = fft.fftshift(fft.fft(samples * taper), -1)
            terms = abs(noise) ** 2, 2 * (noise * hopper.conj()).real, abs(hopper) ** 2
            self.terms[:, pulse] = np.mean(terms, axis=1)

    def spectra(self, inr_db=-np.inf):
        amplitude = np.float32(10 ** (inr_db / 20))
        return abs(self.terms[0] + amplitude * self.terms[1] + amplitude**2 * self.terms[2])

    def wrong(self, detect, inr_db=-np.inf):
        """The share of the settled pulses with any sub-channel wrong."""
        truth = np.eye(CHANNELS, dtype=bool)[self.where] & (inr_db > -np.inf)
        return (detect(self.spectra(inr_db)) != truth)[SETTLING:].any(axis=1).mean()

    def needs_db(self, detect):
        """The hopper's power over the floor at which 1% of pulses are wrong, to 0.1 dB."""
        low, high = -6.0, 12.0
        while high - low > 0.1:
            middle = (low + high) / 2
            low, high = (middle, high) if self.wrong(detect, middle) > 0.01 else (low, middle)
        return high if self.wrong(detect, high) <= 0.01 else np.inf


def notchcast(spectra, noise_power=None):
    sensor, busy = Sensor(Config()), []
    for spectrum in spectra:
        decision = Decision(Observation(0, spectrum=spectrum, noise_power=noise_power), 1, 1, "")
        sensor.observe(decision)
        sensor.learn(decision)
        busy.append(decision.busy == 1)
    return np.array(busy)


_RELEASED = """
import pickle, sys
sys.path[:0] = ["kernels", "protocol", "service"]
from notchcast.config import Config
from notchcast.engine.sensing import Sensor
while sys.stdin.buffer.peek(1):
    sensor, busy = Sensor(Config()), []
    for spectrum in pickle.load(sys.stdin.buffer):
        sensor.sense(spectrum, None)
        sensor.learn()
        busy.append(sensor.busy == 1)
    pickle.dump(busy, sys.stdout.buffer)
    sys.stdout.flush()
"""


@functools.cache
def _released_process():
    """Version 0.1.0, from the repository's history. It has one level for the whole band."""
    folder = tempfile.TemporaryDirectory()
    tree = subprocess.check_output(["git", "archive", "7157a07"], cwd=pages.DOCS.parent)
    subprocess.run(["tar", "x"], input=tree, cwd=folder.name, check=True)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen([sys.executable, "-c", _RELEASED], cwd=folder.name, **pipes), folder


def released(spectra):
    process, _ = _released_process()
    pickle.dump(spectra, process.stdin)
    process.stdin.flush()
    return np.array(pickle.load(process.stdout))


def _means(spectra):
    return spectra.reshape(len(spectra), CHANNELS, -1).mean(axis=2)


def fcme(means, threshold):
    """Forward consecutive mean excision: from the lowest quarter, add each next one that fits."""
    ordered = np.sort(means, axis=1)
    level = ordered.cumsum(axis=1) / np.arange(1, CHANNELS + 1)
    stops = np.c_[ordered[:, 1:] > threshold * level[:, :-1], np.ones(len(means), bool)]
    clean = CHANNELS // 4 - 1 + stops[:, CHANNELS // 4 - 1 :].argmax(axis=1)
    return means > threshold * level[np.arange(len(means)), clean, None]


def os_cfar(means, threshold):
    """Against the 6th lowest of the 8 nearest other sub-channels."""
    distance = abs(np.subtract.outer(np.arange(CHANNELS), np.arange(CHANNELS)))
    nearest = distance.argsort(axis=1, kind="stable")[:, 1:9]
    return means > threshold * np.sort(means[:, nearest], axis=2)[..., 5]


def calibrated(peer, flat):
    """The peer, told the true scatter, with the least threshold that meets the false-alarm rate."""
    samples = 1 / _means(flat.spectra()).var()
    means = stats.gamma.rvs(samples, size=(40_000, CHANNELS), random_state=1)
    low, high = 1.0, 10.0
    for _ in range(12):
        middle = (low + high) / 2
        low, high = (
            (middle, high) if peer(means, middle).mean() > FALSE_ALARM_RATE else (low, middle)
        )
    return lambda spectra: peer(_means(spectra), max(high, MARGIN))


@functools.cache
def _flat(size):
    scene = Scene(RECEIVERS["Flat"], *size)
    peers = {"FCME": calibrated(fcme, scene), "OS-CFAR": calibrated(os_cfar, scene)}
    return scene, {"notchcast": notchcast, "0.1.0": released} | peers, scene.needs_db(notchcast)


def sensitivity():
    rows = []
    for size in SIZES:
        scene, detectors, _ = _flat(size)
        cells = [f"{scene.needs_db(d):.1f} ({scene.wrong(d):.1%})" for d in detectors.values()]
        rows.append(["{} × {}".format(*size), *cells])
    return pages.table(["Bins × averages", *detectors], rows)


def receivers():
    rows = []
    for name, receiver in RECEIVERS.items():
        wrong = []
        for size in SIZES:
            scene, (_, detectors, flat_db) = Scene(receiver, *size), _flat(size)
            detect = [functools.partial(notchcast, noise_power=1.0), *detectors.values()]
            wrong.append([[scene.wrong(d), scene.wrong(d, flat_db + 3)] for d in detect])
        rows.append([name, *(f"{a:.1%} / {b:.1%}" for a, b in np.max(wrong, axis=0))])
    return pages.table(["Receiver", "notchcast, level stated", *detectors], rows)


def recovery():
    events = {  # the pulses affected, and by how many dB
        "First spectrum 10 dB low": (0, 1, -10),
        "First 5 spectra 30 dB low": (0, 5, -30),
        "Dip of 10 dB for 5 pulses": (300, 305, -10),
        "Dip of 30 dB for 50 pulses": (300, 350, -30),
        "Gain up 3 dB": (300, None, 3),
        "Gain up 10 dB": (300, None, 10),
        "Gain down 10 dB": (300, None, -10),
    }
    pulses, held = {name: [] for name in events}, []
    for size in SIZES[:3]:
        for receiver in RECEIVERS.values():
            empty = Scene(receiver, *size).spectra()
            for name, (first, stop, change_db) in events.items():
                spectra = empty.copy()
                spectra[first:stop] *= 10 ** (change_db / 10)
                wrong = notchcast(spectra)[stop or first :].any(axis=1)
                runs = np.flatnonzero(np.convolve(wrong, np.ones(10)) >= 3)
                pulses[name].append(runs[-1] - 6 if runs.size else 0)
        barrage = (1e3 * empty[pulse % len(empty)] for pulse in range(20_000))
        held.append(notchcast([*empty[:SETTLING], *barrage])[-SCORED:].mean())
    rows = [[name, max(found)] for name, found in pulses.items()]
    return (
        pages.table(["In an empty band", "Pulses until it reads idle"], rows)
        + f"\n\nAfter 20,000 pulses of a 30 dB barrage, {min(held):.1%} of sub-channels read busy."
    )


if __name__ == "__main__":
    pages.main("sensing", sensitivity, receivers, recovery)
