"""From an observation's bytes to the matrix's, in process, at the reference size."""

import itertools

import msgpack
import pytest

from bench.peers.plain_numpy import ArticleMethod
from bench.wire import SEED, unfinished_frames
from notchcast import Config, Engine
from notchcast.engine import topics
from notchcast.tools.traffic import traffic
from notchcast_protocol import decode_observation


def notchcast():
    engine, pack = Engine(), msgpack.Packer().pack

    def decide(frame):
        decision = engine.decide(decode_observation(frame))
        return pack(topics.header(decision)), decision.matrix

    return decide, engine.learn


def numpy():
    method = ArticleMethod(Config())
    return method.decide, method.learn


def numpy_one_tone():
    method = ArticleMethod(Config(), one_tone=True)
    return method.decide, method.learn


@pytest.mark.parametrize("make", [notchcast, numpy, numpy_one_tone])
@pytest.mark.parametrize("turn", range(3))
@pytest.mark.parametrize("learning", ["not counted", "counted"])
def test_pulse(benchmark, learning, turn, make):
    decide, learn = make()
    frames, pulses = unfinished_frames(traffic(16, seed=SEED + turn)), itertools.count()

    def next_frame():
        learn_later()
        pulse = next(pulses)
        return (frames[pulse % len(frames)] + pulse.to_bytes(8),), {}

    def both(frame):
        decide(frame)
        learn()

    timed, learn_later = (both, lambda: None) if learning == "counted" else (decide, learn)
    both(frames[0] + next(pulses).to_bytes(8))
    benchmark.group = f"Observation bytes to matrix bytes, learning {learning}"
    benchmark.extra_info["who"] = make.__name__
    benchmark.pedantic(timed, setup=next_frame, rounds=4000, warmup_rounds=1000)
