"""Recognises decibels that are all positive. Noise power leans upward, and its logarithm down."""

import math
from typing import NamedTuple

import numpy as np

from notchcast_kernels.arrays import F32, F64
from notchcast_kernels.jit import kernel

_PROBES = 32  # bins, each compared with itself on the two pulses before
_MOST_DB, _MOST_SPREAD = 250.0, 0.5  # no reading in dB is higher, or swings by more of itself
_MEMORY = 1 - 1 / 32768  # 64 averages lean so little that it takes 20,000 samples to see
_CERTAIN = 3.5  # times √samples: six standard deviations


class Decibels(NamedTuple):
    earlier: F64
    lean: F64  # summed over the samples: +1 if the middle of three is at the top, −1 at the bottom
    samples: F64


def new_decibels() -> Decibels:
    return Decibels(np.zeros((2, _PROBES)), np.zeros(1), np.zeros(1))


@kernel
def suspect(decibels: Decibels, spectrum: F32) -> bool:
    """Learn from one more spectrum, and say whether they look like decibels."""
    lean, samples, earlier = decibels.lean[0], decibels.samples[0], decibels.earlier
    for probe in range(_PROBES):
        a: float = np.float64(spectrum[(2 * probe + 1) * spectrum.size // (2 * _PROBES)])
        b, c = earlier[0, probe], earlier[1, probe]
        if not a < _MOST_DB or a < 0:
            a = 0.0
        earlier[0, probe], earlier[1, probe] = a, b
        low, high = min(a, min(b, c)), max(a, max(b, c))
        if a != b and b != c and a != c and probe < spectrum.size:
            narrow = high - low < _MOST_SPREAD * high
            leaning = (2 * (a + b + c) - 3 * (low + high)) / (high - low) if narrow else -0.1
            lean, samples = _MEMORY * lean + leaning, _MEMORY * samples + 1
    decibels.lean[0], decibels.samples[0] = lean, samples
    return lean > _CERTAIN * math.sqrt(samples)
