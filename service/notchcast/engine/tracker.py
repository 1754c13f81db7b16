"""Bearings in, predicted tracks out."""

import numpy as np

from notchcast.config import Config
from notchcast_kernels.arrays import F64

FLAGS: dict[str, str] = {}


class Tracker:
    """Holds the bearings that were last measured."""

    def __init__(self, config: Config) -> None:
        self.arrays = {"table": np.zeros((8, 4)), "count": np.zeros(1, np.int64)}

    def observe(
        self, elapsed: int, doa_deg: F64 | None, sigma_deg: F64 | None, power: F64 | None
    ) -> F64:
        table, count = self.arrays["table"], self.arrays["count"]
        if doa_deg is not None:
            count[0] = k = min(doa_deg.size, 8)
            table[:k, 0] = range(k)
            table[:k, 1] = doa_deg[:k]
            table[:k, 2] = 0.1 if sigma_deg is None else sigma_deg[:k]
            table[:k, 3] = 1.0 if power is None else power[:k]
        return table[: count[0]].copy()

    def forecast(self, pulses: int) -> F64:
        return np.tile(self.arrays["table"][: self.arrays["count"][0]], (pulses, 1, 1))

    def learn(self) -> None:
        pass
