"""Draws the pictures of docs/transmit.md: python docs/images/transmit.py"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

from notchcast.config import Config
from notchcast.engine.geometry import steering
from notchcast.engine.transmit import Transmission, Transmitter, prepare
from notchcast_protocol.receiver import matched_filter

BUSY = [3, 10, 11]
TRACKS = np.array([[0, -38, 0.25, 1], [1, 24, 0.25, 1], [2, 26, 0.25, 1]], float)
MODES = {
    "article": ({"notch": {"method": "article"}}, "#E69F00"),
    "constant modulus": ({"waveform": {"constant_modulus": True}}, "#009E73"),
    "default": ({}, "#0072B2"),
}
ARRAY = Config().array


def send(settings: dict, busy: list[int], tracks: np.ndarray) -> Transmission:
    config, p_busy = Config.parse(settings), np.isin(np.arange(16), busy).astype(float)
    transmitter = Transmitter(config)
    transmitter.decide(p_busy, tracks, None)
    if request := transmitter.request():
        transmitter.install(prepare(config, request))
    return transmitter.decide(p_busy, tracks, None)


def decibels(values: np.ndarray, reference: float = 1.0) -> np.ndarray:
    return 20 * np.log10(np.abs(values) / reference + 1e-12)


def spectrum(axes: Axes) -> None:
    for label, (settings, colour) in MODES.items():
        padded = np.fft.fftshift(np.fft.fft(send(settings, BUSY, TRACKS[:0]).samples, 16384))
        mhz = np.linspace(-50, 50, len(padded), endpoint=False)
        axes.plot(mhz, decibels(padded, 32), colour, lw=0.6, label=label)
    for channel in BUSY:
        axes.axvspan(channel * 6.25 - 50, channel * 6.25 - 43.75, color="0.9", lw=0)
    axes.set(title="Spectrum, three sub-channels notched", xlabel="MHz from the carrier")
    axes.set(ylabel="dB from the plain chirp", xlim=(-50, 50), ylim=(-130, 12))
    axes.legend(loc=(0.29, 0.03), fontsize=8)


def pattern(axes: Axes) -> None:
    angles = np.linspace(-60, 60, 12001)
    for label in "article", "default":
        settings, colour = MODES[label]
        field = steering(ARRAY, angles) @ send(settings, [], TRACKS).weights
        axes.plot(angles, decibels(field, 16), colour, lw=0.9, label=label)
    axes.plot(TRACKS[:, 1], [0] * len(TRACKS), "kv", label="tracks")
    axes.set(title="Beam pattern, σ = 0.25°", xlabel="degrees from broadside")
    axes.set(ylabel="dB from the plain beam", xlim=(-60, 60), ylim=(-130, 12))
    axes.legend(loc="lower center", fontsize=8)


def sidelobes(axes: Axes) -> None:
    cases = {
        "constant modulus": (MODES["constant modulus"][0], BUSY, MODES["constant modulus"][1]),
        "default": ({}, BUSY, MODES["default"][1]),
        "no notch": ({}, [], "0.3"),
    }
    for label, (settings, busy, colour) in cases.items():
        sent = send(settings, busy, TRACKS[:0])
        response = np.fft.fft(sent.samples, 2048) * np.fft.fft(matched_filter(sent), 2048)
        fine = np.fft.ifft(np.fft.fftshift(response), 8 * 2048)[8 * 1023 : 8 * 2047] * 8
        envelope = np.abs(fine).reshape(-1, 8).max(axis=1)[1:]
        axes.semilogx(np.arange(1, 1024), decibels(envelope), colour, lw=0.8, label=label)
    axes.set(title="Range sidelobes after the matched filter", xlabel="delay, samples")
    axes.set(ylabel="dB from the peak", xlim=(1, 1023), ylim=(-70, 0))
    axes.legend(loc="lower left", fontsize=8)


def calibration(axes: Axes) -> None:
    rng, weights = np.random.default_rng(0), send({}, [], TRACKS[:1]).weights
    a, errors_deg = steering(ARRAY, [0, TRACKS[0, 1]]), np.geomspace(0.01, 10, 13)
    for gain_db, colour in (0.5, "#D55E00"), (0.1, "#CC79A7"), (0.0, "#0072B2"):
        levels = []
        for error_deg in errors_deg:
            size, phase = rng.normal(0, [[[gain_db]], [[error_deg]]], (2, 2000, 16))
            played = weights * 10 ** (size / 20) * np.exp(1j * np.radians(phase))
            look, null = np.sqrt(np.mean(np.abs(played @ a.T) ** 2, axis=0))
            levels.append(decibels(null, look))
        axes.semilogx(errors_deg, levels, colour, label=f"{gain_db:g} dB rms gain error")
    axes.set(title="Calibration limits a null, Q = 16", xlabel="rms phase error, degrees")
    axes.set(ylabel="mean level in the null, dB", xlim=(0.01, 10))
    axes.legend(loc="lower right", fontsize=8)


def main() -> None:
    for name, panels in ("notches", (spectrum, pattern)), ("receiver", (sidelobes, calibration)):
        figure, pair = plt.subplots(1, 2, figsize=(10, 3.6), layout="constrained")
        for draw, axes in zip(panels, pair, strict=True):
            draw(axes)
            axes.grid(alpha=0.3)
        figure.savefig(Path(__file__).with_name(f"transmit-{name}.png"), dpi=90)


if __name__ == "__main__":
    main()
