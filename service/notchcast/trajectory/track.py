"""A platform's positions in time."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from notchcast.errors import InputError
from notchcast_kernels.arrays import F64, I64
from notchcast_kernels.positions.forecaster import BRIDGE_STEPS, NEAR_STEPS

FARTHEST_M = 1e12  # beyond any platform, and its squares stay finite


@dataclass(frozen=True)
class Track:
    time_s: F64  # (N,) rising
    position_m: F64  # (N, 3), z up
    rows: I64  # (N,) each sample's 0-based data row in its file
    file_rows: int  # usable or not
    anchor: tuple[float, float] | None = None  # the latitude and longitude of x = y = 0
    notes: tuple[str, ...] = ()  # what its reader assumed and left out

    @classmethod
    def of(cls, time_s: ArrayLike, position_m: ArrayLike) -> Self:
        times, positions = np.array(time_s, float), np.array(position_m, float)
        if times.ndim != 1 or positions.shape != (len(times), 3):
            raise InputError(f"a track is N times and N × 3 positions, not {positions.shape}")
        if not (np.isfinite(times).all() and (np.abs(positions) < FARTHEST_M).all()):
            raise InputError(f"times must be finite, and positions within {FARTHEST_M:g} m")
        if (np.diff(times) <= 0).any():
            raise InputError("a track's times must rise")
        return cls(times, positions, np.arange(len(times)), len(times))

    def __len__(self) -> int:
        return len(self.time_s)

    def __getitem__(self, part: slice | np.ndarray) -> Self:
        return replace(
            self, time_s=self.time_s[part], position_m=self.position_m[part], rows=self.rows[part]
        )

    @property
    def step_s(self) -> float:
        """The usual time between samples: the unit of a horizon."""
        intervals = np.diff(self.time_s)
        median = np.quantile(intervals, 0.5, method="lower")
        usual = intervals[np.abs(intervals / median - 1) < 0.08]  # times may have been rounded
        return float(f"{usual.mean():.9g}")

    @property
    def samples(self) -> F64:
        """(N, 4): time, x, y, z."""
        return np.column_stack([self.time_s, self.position_m])

    def require_step(self, step_s: float) -> None:
        if len(self) < 2:
            raise InputError("the track is too short: it has one sample")
        if not 0.75 < self.step_s / step_s < 1.33:  # beyond, horizons mean other times
            raise InputError(
                f"the track's samples are {self.step_s:g} s apart; the model's are {step_s:g} s"
            )

    def at(self, time_s: F64, step_s: float) -> F64:
        """Positions to score against: linear between samples, NaN in a gap or past either end."""
        after = np.searchsorted(self.time_s, time_s).clip(1, len(self) - 1)
        early, late = time_s - self.time_s[after - 1], self.time_s[after] - time_s
        between = (early >= 0) & (late >= 0) & (early + late < BRIDGE_STEPS * step_s)
        known = between | (np.minimum(np.abs(early), np.abs(late)) < NEAR_STEPS * step_s)
        found = np.stack([np.interp(time_s, self.time_s, axis) for axis in self.position_m.T], -1)
        return np.where(known[..., None], found, np.nan)
