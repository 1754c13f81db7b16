"""The tracker on noisy drifting emitters. Each half is timed with the other run between rounds."""

import itertools

import numpy as np
import pytest

from notchcast.config import Config
from notchcast.engine.bearings import Tracker


@pytest.mark.parametrize("emitters", [2, 8])
@pytest.mark.parametrize("half", ["track", "advance"])
def test_tracker(benchmark, half, emitters):
    tracker, random, pulses = Tracker(Config()), np.random.default_rng(0), itertools.count()

    def arguments():
        return 1, random.normal(20 * np.arange(emitters) + 0.01 * next(pulses), 0.1), None, None

    def next_pulse():
        tracker.advance()
        return arguments(), {}

    def next_decision():
        tracker.track(*arguments())

    setup = next_pulse if half == "track" else next_decision
    benchmark.pedantic(getattr(tracker, half), setup=setup, rounds=5000, warmup_rounds=200)
