"""Does the series predict itself better than noise of the same spectrum and values would?"""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from notchcast.trajectory.chaos.embedding import Embedding, prediction_error
from notchcast.trajectory.chaos.series import exclusion
from notchcast_kernels.arrays import F64

SURROGATES = 19
_ITERATIONS = 20


@dataclass(frozen=True)
class Predictability:
    error: float  # of nearest-neighbour prediction one delay ahead, in standard deviations
    surrogate_errors: F64

    @property
    def ratio(self) -> float:
        """The error over that of the most predictable surrogate."""
        floor = 1e-9  # exact repeats predict perfectly, and so do their surrogates
        return (self.error + floor) / (float(self.surrogate_errors.min()) + floor)


def iaaft(x: F64, random: np.random.Generator) -> F64:
    """A shuffle of `x` with nearly its spectrum (Schreiber and Schmitz, 1996)."""
    amplitudes, ordered = np.abs(fft.rfft(x)), np.sort(x)
    surrogate = random.permutation(x)
    for _ in range(_ITERATIONS):
        spectrum = fft.rfft(surrogate)
        shaped = fft.irfft(spectrum * (amplitudes / (np.abs(spectrum) + 1e-200)), x.size)
        surrogate[np.argsort(shaped)] = ordered
    return surrogate


def predictability(x: F64, embedding: Embedding) -> Predictability:
    excluded, random = exclusion(x), np.random.default_rng(0)
    x = x[: _seamless_length(x)]
    errors = [
        prediction_error(each, embedding, embedding.delay, excluded)
        for each in (x, *(iaaft(x, random) for _ in range(SURROGATES)))
    ]
    return Predictability(errors[0], np.array(errors[1:]))


def _seamless_length(x: F64) -> int:
    """Where to cut so that the end runs on into the start: a jump would roughen the surrogates."""
    lengths = np.arange(x.size * 4 // 5, x.size - 1)
    return int(lengths[np.argmin((x[lengths] - x[0]) ** 2 + (x[lengths + 1] - x[1]) ** 2)])
