"""The default model: train it, forecast with it, save and load it.

model = TrackModel.train(track[:3000], horizons=(1, 2, 4, 6))
forecast = model.forecast(track, start=2999)
"""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from notchcast.errors import InputError
from notchcast.store.archive import read_archive, write_archive
from notchcast.trajectory.track import FARTHEST_M, Track
from notchcast_kernels.arrays import F64, I64
from notchcast_kernels.positions.forecaster import Model, new_forecaster, untrained_model
from notchcast_kernels.positions.replay import advance, replay
from notchcast_kernels.state import view

KIND, VERSION = "track model", 1
HORIZONS = (1, 2, 4, 6)
MAX_HORIZONS, MAX_HORIZON = 32, 1000  # these bound the memory of forecasts that await checking


class Forecast(NamedTuple):
    position_m: F64  # (origins, horizons, 3)
    radius_m: F64  # (origins, horizons): the position lies within it nine times in ten
    statuses: I64  # (origins,) of each origin's own sample; see positions.platform


@dataclass(frozen=True)
class TrackModel:
    step_s: float  # the unit of its horizons
    weights: Model

    @property
    def horizons(self) -> tuple[int, ...]:
        return tuple(map(int, self.weights.horizons))

    @classmethod
    def train(
        cls,
        track: Track,
        horizons: Sequence[int] = HORIZONS,
        others: Sequence[Track] = (),
        progress: Callable[[float], None] = lambda share: None,
    ) -> Self:
        """`others` are further tracks of the same kind and step, to learn from as well."""
        from notchcast.trajectory.training import fit, join, require_trainable

        horizons = checked_horizons(horizons)
        require_trainable(track, horizons)
        for other in others:
            other.require_step(track.step_s)
        with ThreadPoolExecutor(os.cpu_count()) as pool:  # the result is that of one thread
            weights = fit(join(others, track), track.step_s, horizons, progress, pool.map)
        return cls(track.step_s, weights)

    def forecast(self, track: Track, start: int = 0) -> Forecast:
        """From each sample, `start` and later. Earlier ones only settle the filter."""
        state, model = new_forecaster(self.horizons, self.step_s), view(self.weights)
        samples, statuses = track.samples, np.empty(len(track), np.int64)
        out = np.empty((len(track), len(self.horizons), 4))
        replay(view(state), model, samples[:start], statuses[:start], out[:start])
        # The model has seen those samples, so its success on them says nothing.
        state.extra_trust[:], state.extra_width[:], state.checked[:] = 0.0, 1.0, state.filed
        replay(view(state), model, samples[start:], statuses[start:], out[start:])
        return Forecast(out[start:, :, :3], out[start:, :, 3], statuses[start:])

    def stream(self) -> "Stream":
        return Stream(self)

    def save(self, path: Path | str) -> None:
        write_archive(Path(path), KIND, VERSION, {"step_s": self.step_s}, self.weights._asdict())

    @classmethod
    def load(cls, path: Path | str) -> Self:
        meta, arrays = read_archive(Path(path), KIND, VERSION)
        try:
            weights, step_s = Model(**arrays), float(meta["step_s"])
            blank = untrained_model(checked_horizons(weights.horizons.astype(int).tolist()))
            fits = 0 < step_s < np.inf and np.array_equal(weights.horizons, blank.horizons)
        except (KeyError, TypeError, ValueError):
            fits = False
        # Kernels do not check their indices.
        if not fits or not all(map(_is_like, weights, blank)):
            raise InputError(f"{path}: its arrays are not those of a {KIND}")
        return cls(step_s, Model(*map(np.ascontiguousarray, weights)))


class Stream:
    """The same forecasts, a sample at a time."""

    def __init__(self, model: TrackModel) -> None:
        self._state = view(new_forecaster(model.horizons, model.step_s))
        self._model = view(model.weights)
        self._shape = (len(model.horizons), 4)
        self._time_s = -np.inf

    def push(self, time_s: float, x: float, y: float, z: float) -> F64:
        """(horizons, 4): x, y, z and the radius of the 90% bound."""
        if not (self._time_s < time_s < np.inf and abs(x) + abs(y) + abs(z) < FARTHEST_M):
            raise InputError("a sample must be finite, and later than the one before")
        self._time_s, out = time_s, np.empty(self._shape)
        advance(self._state, self._model, float(time_s), float(x), float(y), float(z), out)
        return out


def checked_horizons(horizons: Sequence[int]) -> tuple[int, ...]:
    distinct = sorted(set(horizons))
    whole = all(horizon == int(horizon) and 1 <= horizon <= MAX_HORIZON for horizon in distinct)
    if not (whole and 1 <= len(distinct) <= MAX_HORIZONS):
        raise InputError(
            f"horizons are 1 to {MAX_HORIZONS} whole numbers of steps, each from 1 to {MAX_HORIZON}"
        )
    return tuple(map(int, distinct))


def _is_like(array: Any, blank: Any) -> bool:
    same = (array.shape, array.dtype) == (blank.shape, blank.dtype)
    return same and bool(np.isfinite(array).all())
