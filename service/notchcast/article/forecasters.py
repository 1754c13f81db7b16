"""Every model of the comparison behind two verbs: `observe` a pulse, then `forecast` from it."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel

from notchcast.config import Config
from notchcast.engine.bearings import Tracker
from notchcast.engine.occupancy import new_predictor
from notchcast_kernels.arrays import F64
from notchcast_protocol import NOT_SENSED

CHANNELS = 5
LSTM = "LSTM"
_OWN_MODELS = {
    "OS-ELM, the article's": "article",
    "OS-ELM, least squares": "oselm",
    "Sense and react": "react",
    "notchcast": "ensemble",
}
ARTICLE, _, REACT, DEFAULT = _OWN_MODELS
MODELS = (*_OWN_MODELS, "GPR", LSTM)

Predict = Callable[[F64], F64]  # from all inputs so far, a row each, to the next output
Fit = Callable[[F64, F64, int], Predict]  # inputs, targets, seed


class ComparedModel(ABC):
    @abstractmethod
    def observe(self, value: F64) -> None:
        """Busy bits, or one bearing in degrees."""

    @abstractmethod
    def forecast(self, steps: int) -> F64:
        """A row for each of the next `steps` pulses, with nothing more sensed."""


def new_forecaster(name: str, in_angle: bool, seed: int) -> ComparedModel:
    if name in _OWN_MODELS:
        return (_Bearing if in_angle else _Occupancy)(config_of(name, seed))
    if name == LSTM:
        from notchcast.article.lstm import fit_lstm

        return _Refitted(fit_lstm, in_angle, seed)
    return _Refitted(fit_gpr, in_angle, seed)


def config_of(name: str, seed: int = 0, notch: str = "article") -> Config:
    return Config.parse(
        {
            "band": {"channels": CHANNELS},
            "prediction": {"model": _OWN_MODELS[name], "seed": seed},
            "notch": {"method": notch},
        }
    )


def fit_gpr(inputs: F64, targets: F64, seed: int) -> Predict:
    """Signal σ 3.5, length 6.2, noise σ 0.2, about the targets' mean. Outputs are independent."""
    process = GaussianProcessRegressor(
        ConstantKernel(3.5**2) * RBF(6.2), alpha=0.2**2, optimizer=None
    )
    mean = targets.mean(axis=0)
    process.fit(inputs, targets - mean)
    return lambda so_far: mean + process.predict(so_far[-1:])[0]


class _Occupancy(ComparedModel):
    def __init__(self, config: Config) -> None:
        self._predictor, self._started = new_predictor(config), False

    def observe(self, value: F64) -> None:
        if self._started:
            self._predictor.learn()
        unknown = np.full(CHANNELS, NOT_SENSED, np.int8)
        self._predictor.observe(int(self._started), value.astype(np.int8), unknown)
        self._started = True

    def forecast(self, steps: int) -> F64:
        return self._predictor.forecast(steps)


class _Bearing(ComparedModel):
    def __init__(self, config: Config) -> None:
        self._tracker = Tracker(config)

    def observe(self, value: F64) -> None:
        self._tracker.advance()
        self._tracker.track(1, value, None, None)

    def forecast(self, steps: int) -> F64:
        return self._tracker.tables(steps)[:, :1, 1]


class _Refitted(ComparedModel):
    """A batch learner, fitted anew on all samples, with the inputs that the OS-ELM gets."""

    def __init__(self, fit: Fit, in_angle: bool, seed: int) -> None:
        self._fit, self._in_angle, self._seed = fit, in_angle, seed
        self._inputs: list[F64] = []
        self._values: list[F64] = []

    def observe(self, value: F64) -> None:
        self._inputs.append(self._next_input(self._inputs, value))
        self._values.append(value)

    def forecast(self, steps: int) -> F64:
        inputs, rows = list(self._inputs), []
        predict = self._fit(np.array(inputs[:-1]), np.array(self._values[1:]), self._seed)
        for _ in range(steps):
            rows.append(predict(np.array(inputs)))
            inputs.append(self._next_input(inputs, rows[-1]))
        return np.array(rows)

    def _next_input(self, inputs: list[F64], value: F64) -> F64:
        """The bearing itself, or the idle intervals."""
        if self._in_angle:
            return value
        return np.where(value > 0.5, 0.0, 1.0 + (inputs[-1] if inputs else 0.0))
