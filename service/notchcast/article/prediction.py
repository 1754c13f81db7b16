"""The experiments in frequency and in angle: 90 pulses sensed, then 90 coasted."""

from time import perf_counter
from typing import NamedTuple

import numpy as np

from notchcast.article.forecasters import CHANNELS, new_forecaster
from notchcast.rig.scenarios import SCENARIOS, Scenario
from notchcast.rig.scenarios.paths import Ship, wrapped_deg
from notchcast_kernels.arrays import F64

SENSED, SCORED, COASTED = 90, 45, 90
IN_FREQUENCY = ("markov", "sweep", "stochastic", "barrage")
IN_ANGLE = {"clean": 0.0, "noisy": 0.05}  # the noise on a bearing, in degrees


class Runs(NamedTuple):
    """Of one model on one scenario. The arrays are (seeds, pulses, values)."""

    true: F64  # the last SCORED sensed pulses, then the coasted ones
    predicted: F64
    update_s: float  # the median time to take in a pulse and predict the next

    @property
    def wrong(self) -> np.ndarray:
        return (self.predicted > 0.5) != self.true

    @property
    def error_deg(self) -> F64:
        return np.abs(wrapped_deg(self.predicted - self.true))[..., 0]


def run(model: str, scenario: str, seeds: int) -> Runs:
    truths, predictions, times_s = [], [], []
    for seed in range(seeds):
        true, sensed = _draw(scenario, seed)
        forecaster, rows = new_forecaster(model, scenario in IN_ANGLE, seed), []
        for pulse in range(SENSED):
            started_s = perf_counter()
            forecaster.observe(sensed[pulse])
            if pulse >= SENSED - SCORED - 1:
                rows.append(forecaster.forecast(COASTED if pulse == SENSED - 1 else 1))
                times_s.append(perf_counter() - started_s)
        truths.append(true[SENSED - SCORED :])
        predictions.append(np.concatenate(rows))
    return Runs(np.array(truths), np.array(predictions), float(np.median(times_s)))


def _draw(scenario: str, seed: int) -> tuple[F64, F64]:
    if scenario in IN_ANGLE:
        world = Scenario(bearings=[Ship(noise_deg=IN_ANGLE[scenario])])
        episode = world.draw(SENSED + COASTED, CHANNELS, seed)
        return episode.true_deg, episode.measured_deg
    busy = SCENARIOS[scenario].draw(SENSED + COASTED, CHANNELS, seed).busy.astype(float)
    return busy, busy
