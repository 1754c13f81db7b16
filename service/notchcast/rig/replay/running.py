"""Running figures whose memory does not grow with the recording."""

import math

import numpy as np

from notchcast_kernels.arrays import F64

FEWEST_PULSES = 30  # for a verdict
LEAST_GAIN = 0.05
_SIGMAS = 3.0


class PairedLosses:
    """Prediction against a rival, by their losses on the same pulses."""

    def __init__(self) -> None:
        self._own = self._squared_lead = self.rival_loss = 0.0

    def add(self, own: F64, rival: F64) -> None:
        self._own += float(own.sum())
        self.rival_loss += float(rival.sum())
        self._squared_lead += float(np.square(rival - own).sum())

    @property
    def gain(self) -> float:
        """The share of the rival's loss that prediction saves."""
        return 1 - self._own / self.rival_loss if self.rival_loss else -math.inf

    @property
    def significant(self) -> bool:
        """Whether prediction leads by a useful amount, and by more than chance would give."""
        lead = self.rival_loss - self._own
        return self.gain >= LEAST_GAIN and lead > _SIGMAS * math.sqrt(self._squared_lead)


class ThinnedSeries:
    """Evenly spaced rows of a series of any length: when there are too many, every other goes."""

    def __init__(self, width: int, most: int = 2048) -> None:
        self.rows = np.empty((0, width))
        self._most, self._stride, self._seen = most, 1, 0

    def add(self, rows: F64) -> None:
        self.rows = np.concatenate((self.rows, rows[-self._seen % self._stride :: self._stride]))
        self._seen += len(rows)
        while len(self.rows) > self._most:
            self.rows, self._stride = self.rows[::2], 2 * self._stride
