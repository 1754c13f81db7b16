import json
import os
import subprocess
import sys

import numpy as np

PULSES = """
import json
from notchcast import Config, Engine, Observation
from notchcast.tools.traffic import traffic

small = {"band": {"channels": 5}, "array": {"elements": 8}, "waveform": {"samples": 256}}
engine = Engine(Config.parse(small))
for pulse, fields in enumerate(traffic(5, bins=80, pulses=2048)[:24]):
    more = {"positions_m": [[3e3 + pulse, 4e3, 0]], "horizon": 1, "hold_pulses": 2 * (pulse == 20)}
    decision = engine.step(Observation(pulse, **fields, **more))
matrix = decision.matrix.view("f4").ravel()
print(json.dumps([*decision.p_busy, *decision.doa_deg, *matrix.tolist()]))
"""


def decide(**environment):
    command = [sys.executable, "-c", PULSES]
    return json.loads(subprocess.check_output(command, env=os.environ | environment))


def test_the_engine_decides_the_same_as_plain_python():
    np.testing.assert_allclose(decide(NUMBA_DISABLE_JIT="1"), decide(), atol=1e-3)
