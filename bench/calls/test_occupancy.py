"""The default predictor on two patterns and random bursts, a half at a time."""

import itertools

import numpy as np
import pytest

from notchcast.config import Config
from notchcast.engine.occupancy import new_predictor
from notchcast.rig.scenarios import Scenario

EMITTERS = [{"kind": "sweep"}, {"kind": "hops", "period": 37}, {"kind": "markov", "p_on": 0.01}]


@pytest.mark.parametrize("channels", [5, 16, 64])
@pytest.mark.parametrize("half", ["observe", "learn"])
def test_predictor(benchmark, half, channels):
    predictor = new_predictor(Config.parse({"band": {"channels": channels}}))
    rows = itertools.cycle(Scenario.parse({"emitters": EMITTERS}).draw(7000, channels).sensed())
    unknown = np.full(channels, -1, np.int8)
    predictor.observe_masks(0, next(rows), unknown)

    def other_half():
        if half == "learn":
            predictor.observe_masks(1, next(rows), unknown)
            return (), {}
        predictor.learn()
        return (1, next(rows), unknown), {}

    benchmark.pedantic(getattr(predictor, half), setup=other_half, rounds=5000, warmup_rounds=1000)
