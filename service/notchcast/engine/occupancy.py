"""Predictors of busy sub-channels, behind one interface."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from notchcast.config import Config
from notchcast.engine.decision import Decision
from notchcast.engine.stage import Forecast, Stage
from notchcast_kernels import oselm
from notchcast_kernels.arrays import F64, I8
from notchcast_kernels.jit import specialised
from notchcast_kernels.occupancy import FLAGS, ensemble, idle
from notchcast_kernels.occupancy.react import react
from notchcast_kernels.state import learned_arrays, view
from notchcast_protocol import NOT_SENSED


class Predictor(ABC):
    """Each pulse: `observe`, read `p_busy` or `forecast`, then `learn`."""

    arrays: dict[str, np.ndarray]
    """All mutable state, live."""

    p_busy: F64
    """For the observed pulse + lead. Overwritten by `observe`."""

    @abstractmethod
    def observe(self, elapsed: int, busy: I8, transmitted: I8) -> int:
        """Take in a pulse, and return flags. -1 in either array means unknown.

        `elapsed` counts the pulses since the previous observation, and is 0 if that is unknown.
        """

    @abstractmethod
    def forecast(self, pulses: int) -> F64:
        """A fresh row for each of `pulses` pulses. The first equals `p_busy`."""

    @abstractmethod
    def learn(self) -> None:
        """Do the work that the decision did not have to wait for."""


class React(Predictor):
    """Sense and react, the baseline."""

    def __init__(self, config: Config) -> None:
        self.p_busy = np.zeros(config.band.channels)
        self.arrays = {"p_busy": self.p_busy}

    def observe(self, elapsed: int, busy: I8, transmitted: I8) -> int:
        return react(self.p_busy, busy)

    def forecast(self, pulses: int) -> F64:
        return np.tile(self.p_busy, (pulses, 1))

    def learn(self) -> None:
        """There is nothing to learn."""


class PlainOsElm(Predictor):
    """OS-ELM-FP with the recursive least squares of Liang et al. (2006)."""

    def __init__(self, config: Config) -> None:
        channels = config.band.channels
        self._lead = config.prediction.lead
        self._state = idle.new_idle_model(self._new_elm(channels, config.prediction.seed))
        self._model, self._elm = view(self._state), view(self._state.elm)
        self._scratch = np.zeros(channels)
        self._decided = np.zeros((1, channels))
        self.p_busy = self._decided[0]
        self.arrays = learned_arrays(self._state)

    def observe(self, elapsed: int, busy: I8, transmitted: I8) -> int:
        flags = idle.observe(self._model, elapsed, busy)
        idle.roll_out(self._model, self._lead, self._scratch, self._decided)
        return flags

    def forecast(self, pulses: int) -> F64:
        rows = np.empty((pulses, self.p_busy.size))
        idle.roll_out(self._model, self._lead, self._scratch, rows)
        return rows

    def learn(self) -> None:
        if self._state.pending[0]:
            self._update(self._state.features, self._state.target)
            self._state.samples[0] += 1
        self._state.target.fill(0.0)  # so that the state is all finite

    def _new_elm(self, channels: int, seed: int) -> oselm.OsElm:
        hidden = min(4 * channels + 10, 128)
        scale = channels**-0.5
        return oselm.new_oselm(
            channels, hidden, channels, forgetting=0.999, weight_scale=scale, seed=seed
        )

    def _update(self, features: F64, target: F64) -> None:
        oselm.update(self._elm, features, target)


class Article(PlainOsElm):
    """The article's method: 10 hidden units, β = Y·H⁺ on 10 samples, then projection steps."""

    HIDDEN_UNITS = 10

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self._features = np.zeros((idle.STARTUP_SAMPLES, self.HIDDEN_UNITS))
        self._targets = np.zeros((idle.STARTUP_SAMPLES, config.band.channels))
        self.arrays |= {"startup_features": self._features, "startup_targets": self._targets}

    def _new_elm(self, channels: int, seed: int) -> oselm.OsElm:
        return oselm.new_oselm(channels, self.HIDDEN_UNITS, channels, seed=seed)

    def _update(self, features: F64, target: F64) -> None:
        sample = self._state.samples[0]
        if sample >= idle.STARTUP_SAMPLES:
            oselm.project(self._elm, features, target)
            return
        self._features[sample], self._targets[sample] = features, self._state.latest
        if sample == idle.STARTUP_SAMPLES - 1:
            self._state.elm.readout[:] = (np.linalg.pinv(self._features) @ self._targets).T


class Ensemble(Predictor):
    """An OS-ELM among experts on cycles, repeats, motion and Markov chains."""

    def __init__(self, config: Config) -> None:
        lead, seed = config.prediction.lead, config.prediction.seed
        notch_above = 1 / (1 + config.notch.collision_cost)
        state = ensemble.new_ensemble(config.band.channels, lead, notch_above, seed)
        self._model = view(state)
        bits = np.zeros(0, np.int8)
        self._observe = specialised(ensemble.observe, self._model, 1, bits, bits)
        self.p_busy = state.p_busy
        self.arrays = learned_arrays(state)
        for name in ensemble.FORECAST_SCRATCH:
            del self.arrays[name]

    def observe(self, elapsed: int, busy: I8, transmitted: I8) -> int:
        return self._observe(self._model, elapsed, busy, transmitted)

    def forecast(self, pulses: int) -> F64:
        rows = np.tile(self.p_busy, (pulses, 1))
        ensemble.forecast(self._model, rows)
        return rows

    def learn(self) -> None:
        ensemble.learn(self._model)


MODELS: dict[str, Callable[[Config], Predictor]] = {
    "ensemble": Ensemble,
    "oselm": PlainOsElm,
    "article": Article,
    "react": React,
}


def new_predictor(config: Config) -> Predictor:
    return MODELS[config.prediction.model](config)


class Occupancy(Stage):
    FLAGS = FLAGS

    def __init__(self, config: Config) -> None:
        self._predictor = new_predictor(config)
        self._unknown = np.full(config.band.channels, NOT_SENSED, np.int8)
        self.arrays = self._predictor.arrays

    def observe(self, decision: Decision) -> None:
        predictor, seen = self._predictor, decision.observation
        transmitted = self._unknown if seen.transmitted is None else seen.transmitted
        if bits := predictor.observe(decision.elapsed, decision.busy, transmitted):
            decision.flags += FLAGS.names(bits)
        decision.p_busy = predictor.p_busy.copy()
        if seen.horizon:
            decision.p_busy_ahead = predictor.forecast(1 + seen.horizon)[1:]

    def forecast(self, forecast: Forecast) -> None:
        forecast.p_busy = self._predictor.forecast(forecast.pulses)

    def learn(self, decision: Decision) -> None:
        self._predictor.learn()
