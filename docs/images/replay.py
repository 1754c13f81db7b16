"""Draws the picture of docs/replay.md: python docs/images/replay.py"""

import tempfile
from pathlib import Path

import numpy as np

from notchcast import Config
from notchcast.rig.replay import Job, replay
from notchcast.rig.report import figures
from notchcast.rig.scenarios import Scenario

emitters = [{"kind": "hops", "period": 23, "dwell": 3}]
busy = Scenario.parse({"emitters": emitters}).draw(2000, 16, 0).busy
noise = np.random.default_rng(0).gamma(4, 1 / 4, busy.shape)
with tempfile.TemporaryDirectory() as folder:
    path = Path(folder) / "hops.npy"
    np.save(path, 10 * np.log10(noise + 300.0 * busy) - 95)
    summary, spectrum, _ = replay(Job(path), Config())
figures.waterfall(spectrum, summary).savefig(Path(__file__).with_suffix(".png"), dpi=80)
