"""Draws receiver.png. From the repository's root: python -m docs.images.receiver"""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from bench.receiver import decibels, matched_filter, transmit
from notchcast.receiver import detect, range_doppler

pulses = transmit("Hopping")
places = (600.3, 14.4, 60), (620.3, 14.4, 20), (1500, -20, 18), (2600.5, 8, 25)
echoes = pulses.echoes([pulses.target(*place) for place in places], np.random.default_rng(0))
maps = {
    "Matched filter and FFT": matched_filter(echoes, pulses.sent) / pulses.energy,
    "range_doppler": range_doppler(echoes, pulses.sent, pulses.busy),
}
figure = Figure(figsize=(10, 3.6), layout="constrained")
for axes, (title, cells) in zip(figure.subplots(1, 2, sharey=True), maps.items(), strict=True):
    powers = np.fft.fftshift(np.abs(cells[:, :-1]) ** 2 * pulses.energy, axes=0)
    shown = decibels(powers.reshape(len(cells), -1, 16).max(axis=2))  # so that no peak is lost
    image = axes.imshow(
        shown, vmin=0, vmax=60, origin="lower", aspect="auto", extent=(0, 3072, -0.508, 0.492)
    )
    axes.set(title=title, xlabel="Delay, samples")
for target in detect(cells):
    axes.plot(target.delay, target.doppler, "o", ms=12, mfc="none", color="white")
figure.axes[0].set_ylabel("Doppler over the pulse rate")
figure.colorbar(image, label="dB over the noise")
figure.savefig(Path(__file__).with_suffix(".png"), dpi=90)
