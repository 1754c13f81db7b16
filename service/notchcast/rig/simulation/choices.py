"""The simulated radar's carrier and waveform on each pulse, and what it sends without news."""

from typing import NamedTuple

import numpy as np

from notchcast.config import Config
from notchcast.rig.scenarios import Episode
from notchcast_kernels.arrays import C64


class Choice(NamedTuple):
    center_hz: float
    waveform: int


def choice_of(config: Config, episode: Episode, pulse: int) -> Choice:
    """It sends each waveform in turn."""
    return Choice(episode.tuning.center_hz(config.band, pulse), pulse % len(config.matrix_shapes))


class Fallback:
    """A pulse with no matrix repeats the last for its carrier and waveform, or else is silent."""

    def __init__(self, config: Config, episode: Episode, unnotched: list[C64]) -> None:
        self._config, self._episode = config, episode
        self._last = [(config.band.center_hz, matrix) for matrix in unnotched]

    def __call__(self, pulse: int, matrix: C64 | None) -> C64:
        center_hz, index = choice_of(self._config, self._episode, pulse)
        if matrix is not None:
            self._last[index] = center_hz, matrix
        made_for_hz, matrix = self._last[index]
        return matrix if made_for_hz == center_hz else np.zeros_like(matrix)
