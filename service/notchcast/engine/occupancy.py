"""Predictors of busy sub-channels, behind one interface."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from notchcast.config import Config
from notchcast.engine.decision import Decision
from notchcast.engine.parcel import Parcel
from notchcast.engine.reference_elm import (
    HIDDEN_UNITS,
    STARTUP_SAMPLES,
    ArticleRule,
    RecursiveLeastSquares,
)
from notchcast.engine.stage import Forecast, Stage
from notchcast.engine.timetables import Timetables
from notchcast.engine.timing import Timing
from notchcast.engine.transmit import notch_mask
from notchcast_kernels import oselm
from notchcast_kernels.arrays import F64, I8, U8
from notchcast_kernels.jit import specialised
from notchcast_kernels.occupancy import FLAGS, ensemble, idle
from notchcast_kernels.occupancy.react import react
from notchcast_kernels.state import learned_arrays, view
from notchcast_protocol import NOT_SENSED
from notchcast_protocol.fields import bits


class Predictor(ABC):
    """Each pulse: `observe`, read `p_busy` or `forecast`, then `learn`."""

    arrays: dict[str, np.ndarray]
    """All that it has learned, live."""

    p_busy: F64
    """For the observed pulse + lead. Overwritten by `observe`."""

    def observe(self, elapsed: int, busy: ArrayLike, transmitted: ArrayLike) -> int:
        """Take in a pulse, and return flags. -1 in either array means unknown.

        `elapsed` counts the pulses since the previous observation, and is 0 if that is unknown.
        """
        masks = bits("busy", np.asarray(busy)), bits("transmitted", np.asarray(transmitted))
        if any(mask.shape != self.p_busy.shape for mask in masks):
            raise ValueError(f"busy and transmitted must each have {self.p_busy.size} values")
        return self.observe_masks(int(elapsed), *masks)

    @abstractmethod
    def observe_masks(
        self, elapsed: int, busy: I8, transmitted: I8, timing: Timing | None = None
    ) -> int:
        """`observe` without its checks, for contiguous int8 arrays of M values.

        Without `timing`, a pulse's time is its count.
        """

    @abstractmethod
    def forecast(self, pulses: int, first: int = 0) -> F64:
        """A fresh row for each of `pulses` pulses, from row `first`. Row 0 equals `p_busy`."""

    @abstractmethod
    def learn(self) -> None:
        """Do the work that the decision did not have to wait for."""

    def learn_from(self, notched: U8, held_pulses: int) -> None:
        """`learn`, given the engine's own mask, which also covers `held_pulses` further pulses."""
        self.learn()

    timetables: Timetables | None = None
    """If it has them, they ask for slow work as a stage does."""


class React(Predictor):
    """Sense and react, the baseline."""

    def __init__(self, config: Config) -> None:
        self.p_busy = np.zeros(config.band.channels)
        self.arrays = {"p_busy": self.p_busy}

    def observe_masks(
        self, elapsed: int, busy: I8, transmitted: I8, timing: Timing | None = None
    ) -> int:
        return react(self.p_busy, busy)

    def forecast(self, pulses: int, first: int = 0) -> F64:
        return self.p_busy[np.newaxis].repeat(pulses - first, axis=0)

    def learn(self) -> None:
        """There is nothing to learn."""


class IdleIntervals(Predictor):
    """OS-ELM-FP, under either of its published training rules."""

    def __init__(self, config: Config, rule: RecursiveLeastSquares) -> None:
        channels = config.band.channels
        self._lead, self._rule = config.prediction.lead, rule
        self._state = idle.new_idle_model(rule.states[0], rule.samples, STARTUP_SAMPLES)
        self._model = view(self._state)
        self._scratch = np.zeros(channels)
        self._decided = np.zeros((1, channels))
        self.p_busy = self._decided[0]
        batch = {name: slots[0] for name, slots in rule.arrays.items() if "startup" in name}
        self.arrays = learned_arrays(self._state) | batch

    def observe_masks(
        self, elapsed: int, busy: I8, transmitted: I8, timing: Timing | None = None
    ) -> int:
        flags = idle.observe(self._model, elapsed, busy)
        idle.roll_out(self._model, self._lead, self._scratch, self._decided)
        return flags

    def forecast(self, pulses: int, first: int = 0) -> F64:
        rows = np.empty((pulses, self.p_busy.size))
        idle.roll_out(self._model, self._lead, self._scratch, rows)
        return rows[first:]

    def learn(self) -> None:
        state = self._state
        if state.pending[0]:
            target = state.latest if self._rule.is_collecting(0) else state.target
            self._rule.learn(0, state.features, target)


def _plain_oselm(config: Config) -> Predictor:
    channels, seed = config.band.channels, config.prediction.seed
    hidden = min(4 * channels + 10, 128)  # capped, since an update costs its square
    scale = channels**-0.5  # keeps a unit's input alike at any M
    elm = oselm.new_oselm(
        channels, hidden, channels, forgetting=0.999, weight_scale=scale, seed=seed
    )
    return IdleIntervals(config, RecursiveLeastSquares(elm))


def _article(config: Config) -> Predictor:
    channels = config.band.channels
    elm = oselm.new_oselm(channels, HIDDEN_UNITS, channels, seed=config.prediction.seed)
    return IdleIntervals(config, ArticleRule(elm, solve=lambda h, y: np.linalg.pinv(h) @ y))


class Ensemble(Predictor):
    """An OS-ELM among experts on cycles, repeats, sweeps and Markov chains."""

    timetables: Timetables

    def __init__(self, config: Config) -> None:
        lead, seed = config.prediction.lead, config.prediction.seed
        self._collision_cost = config.notch.collision_cost
        state = ensemble.new_ensemble(config.band.channels, lead, seed)
        self._model = view(state)
        mask = np.zeros(0, np.int8)
        self._prepared = state.prepared.data  # quicker to read than the array
        self._prepare = specialised(ensemble.prepare, self._model, 1)
        self._observe = specialised(ensemble.observe, self._model, mask, mask)
        self._learn = specialised(ensemble.learn, self._model, mask.view(np.uint8), 0)
        self.p_busy = state.p_busy
        self.timetables = Timetables(lead, state.scene.history.latest, state.p_busy)
        own = {f"timetables.{name}": array for name, array in self.timetables.arrays.items()}
        self.arrays = ensemble.stored_arrays(state) | own

    def observe_masks(
        self, elapsed: int, busy: I8, transmitted: I8, timing: Timing | None = None
    ) -> int:
        if elapsed != 1 or not self._prepared[0]:
            self._prepare(self._model, elapsed)
        flags = self._observe(self._model, busy, transmitted)
        self.timetables.observe(elapsed, busy, timing)
        return flags

    def forecast(self, pulses: int, first: int = 0) -> F64:
        rows = self.p_busy[np.newaxis].repeat(pulses - first, axis=0)
        ensemble.forecast(self._model, first, rows)
        self.timetables.forecast(rows, first)
        return rows

    def learn(self) -> None:
        """With no decision to go by, the radar is taken to follow the plain rule."""
        self.learn_from(notch_mask(self.p_busy, self._collision_cost).view(np.uint8), 0)

    def learn_from(self, notched: U8, held_pulses: int) -> None:
        self._learn(self._model, notched, held_pulses)
        self.timetables.learn()
        self._prepare(self._model, 1)


MODELS: dict[str, Callable[[Config], Predictor]] = {
    "ensemble": Ensemble,
    "oselm": _plain_oselm,
    "article": _article,
    "react": React,
}


def new_predictor(config: Config) -> Predictor:
    return MODELS[config.prediction.model](config)


class Occupancy(Stage):
    FLAGS = FLAGS

    def __init__(self, config: Config) -> None:
        self._predictor = new_predictor(config)
        self._unknown = np.full(config.band.channels, NOT_SENSED, np.int8)
        self.arrays, self._timetables = self._predictor.arrays, self._predictor.timetables

    def observe(self, decision: Decision) -> None:
        predictor, seen = self._predictor, decision.observation
        transmitted = self._unknown if seen.transmitted is None else seen.transmitted
        raised = predictor.observe_masks(
            decision.elapsed, decision.busy, transmitted, decision.timing
        )
        if raised:
            decision.flags += FLAGS.names(raised)
        decision.p_busy = predictor.p_busy.copy()
        if seen.horizon:
            decision.p_busy_ahead = predictor.forecast(1 + seen.horizon)[1:]

    def forecast(self, forecast: Forecast) -> None:
        forecast.p_busy = self._predictor.forecast(forecast.pulses, forecast.first)

    def learn(self, decision: Decision) -> None:
        self._predictor.learn_from(decision.transmission.notched, decision.held_pulses)

    def request(self) -> Parcel | None:
        return self._timetables.request() if self._timetables else None

    def pulses_to_search(self) -> int | None:
        return self._timetables.pulses_to_search() if self._timetables else None

    def install(self, parcel: Parcel) -> None:
        if self._timetables:
            self._timetables.install(parcel)

    def before_restore(self) -> None:
        if self._timetables:
            self._timetables.forget_log()
