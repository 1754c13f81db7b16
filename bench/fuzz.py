"""Coverage-guided fuzzing of the decoder, and of the engine with whatever it lets through.

pip install atheris && python -m bench.fuzz -max_total_time=120
"""

import sys
import tempfile
from pathlib import Path

import atheris
import numpy as np

with atheris.instrument_imports(include=["notchcast_protocol"]):
    from notchcast_protocol import ObservationError, decode_observation, encode_observation

from notchcast import Engine
from notchcast.engine.warmup import warmup_observations

engine = Engine()


def feed(frame):
    try:
        decision = engine.step(decode_observation(frame))
    except ObservationError:
        return
    if decision is not None:
        assert np.abs(decision.matrix).max() <= 1
        assert ((decision.p_busy >= 0) & (decision.p_busy <= 1)).all()
        assert np.isfinite(decision.tracks).all()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as corpus:
        for index, observation in enumerate(warmup_observations(16)):
            feed(frame := encode_observation(observation))
            Path(corpus, str(index)).write_bytes(frame)
        atheris.Setup([*sys.argv, corpus], feed)
        atheris.Fuzz()
