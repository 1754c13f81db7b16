"""One streaming forecast of 1, 2, 4 and 6 steps, beside one step of filterpy's smallest IMM."""

from itertools import count

import numpy as np
import pytest

from bench.forecast import new_filterpy
from notchcast.config import Config
from notchcast.engine.decision import Decision
from notchcast.engine.positions import PositionTracker
from notchcast.trajectory.baselines import IMM_FILTERS, Settings, Textbook
from notchcast.trajectory.live import prepare
from notchcast.trajectory.model import TrackModel
from notchcast.trajectory.track import Track
from notchcast_protocol import Observation

GROUP = "A streaming trajectory forecast of 1, 2, 4 and 6 steps"
LAP = 1000
_ANGLES = 2 * np.pi * np.arange(LAP) / LAP
FIXES = 5e3 * np.column_stack([np.sin(2 * _ANGLES), 9 + np.cos(3 * _ANGLES), np.sin(_ANGLES) / 9])
FIXES += np.random.default_rng(0).normal(0, 3, FIXES.shape)


def test_streaming_forecast(benchmark):
    stream, clock = TrackModel.train(Track.of(np.arange(LAP), FIXES)).stream(), count()
    fixes = FIXES.tolist()
    stream.push(-1, *fixes[-1])
    benchmark.group, benchmark.extra_info["who"] = GROUP, "notchcast"
    benchmark(lambda: stream.push(n := next(clock), *fixes[n % LAP]))


def test_filterpy_imm_step(benchmark):
    peer = Textbook(IMM_FILTERS[0], Settings(9, 9, 1, 1, 1, 1, 0.1, 0.1, 1, 0.1, 0.03), 1.0)
    estimator, clock = new_filterpy(peer, FIXES[0]), count(1)
    (transitions,), (process_noises,) = peer.matrices(np.ones(1))
    for each, move, process_noise in zip(
        estimator.filters, transitions, process_noises, strict=True
    ):
        each.F, each.Q = move, process_noise

    def step():
        estimator.predict()
        estimator.update(FIXES[next(clock) % LAP])

    benchmark.group, benchmark.extra_info["who"] = GROUP, "a step of filterpy's IMM"
    benchmark(step)


@pytest.mark.parametrize("reported", [True, False], ids=["reported", "coasting"])
def test_live_pulse_with_two_emitters(benchmark, reported):
    config = Config.parse({"positions": {"coast_pulses": 10**9}})
    tracker, clock = PositionTracker(config), count()
    reports = [Observation(0, positions_m=pair) for pair in np.stack([FIXES, FIXES[::-1]], axis=1)]
    silence, no_tracks = Observation(0), np.zeros((0, 5))

    def pulse(reported):
        decision = Decision(reports[next(clock) % LAP] if reported else silence, 1, 0, "")
        decision.tracks = no_tracks
        tracker.observe(decision)
        tracker.learn(decision)

    for _ in range(300):
        pulse(True)
        if parcel := tracker.request():
            tracker.install(prepare(config, parcel))
    benchmark(pulse, reported)
