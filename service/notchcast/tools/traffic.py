"""Observations that change on every pulse, made ahead of time so that sending them is cheap."""

from typing import Any

import numpy as np


def traffic(
    channels: int, bins: int = 1024, emitters: int = 2, pulses: int = 2048, seed: int = 0
) -> list[dict[str, Any]]:
    """The fields of `pulses` observations, which can be sent round and round.

    Half of the emitters follow hop lists and the rest hop at random. All of them weave in bearing.
    """
    random = np.random.default_rng(seed)
    hops = random.integers(channels, size=(pulses, emitters))
    for emitter in range(0, emitters, 2):
        hops[:, emitter] = np.resize(hops[: random.integers(5, 60), emitter], pulses)
    busy = np.zeros((pulses, channels))
    np.put_along_axis(busy, hops, 1.0, axis=1)
    level = 1.0 + 1e3 * busy[:, np.arange(bins) * channels // bins]
    spectra = (level * random.exponential(size=(pulses, bins))).astype("<f4")
    sides = np.where(np.arange(emitters) % 2, -1.0, 1.0)
    centres_deg = sides * np.linspace(20.0, 55.0, emitters)
    phases = 2 * np.pi * (np.arange(pulses)[:, None] / pulses + random.random(emitters))
    bearings_deg = centres_deg + 3.0 * np.sin(phases) + random.normal(0.0, 0.05, phases.shape)
    return [
        {"spectrum": spectrum.tobytes(), "doa_deg": doa_deg}
        for spectrum, doa_deg in zip(spectra, bearings_deg.tolist(), strict=True)
    ]
