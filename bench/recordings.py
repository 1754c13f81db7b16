"""Prediction on real recordings, beside gradient-boosted trees and context-tree weighting."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from bench.occupancy import baselines, judge, read, read_as_waterfall
from bench.pages import main, table
from bench.peers import context_tree, trees
from notchcast import Config, Engine, InlineEngine, Observation
from notchcast.recordings import Hints, open_recording
from notchcast_kernels.arrays import F64, I8

TRAINING_SHARE = 0.75
WAVEFORM = {"samples": 2048, "redesign": False}  # room for 100 notches, and no time on designs
SIZES = {
    "insectt_periodic1.csv": (1,),
    "insectt_ble42.csv": (1,),
    "ath9k_rfelten_dump.csv": (5, 16),
    "tdlte_strong.sigmf-meta": (16,),
    "tdlte_weak.sigmf-meta": (16,),
    "rtl_power_fm_90sweeps.csv": (64,),
    "rtl_power_nonfinite.csv.gz": (16, 64),
}


def readings(data: Path) -> Iterator[tuple[str, I8, list[Observation]]]:
    """What was sensed, and the same as `replay` sends it, with the file's times."""
    for name, sizes in SIZES.items():
        for channels in sizes:
            with open_recording(data / name, Hints(channels=channels)) as recording:
                observations = list(recording.observations())
            yield name, read(data / name, channels), observations
        if name.startswith("insectt"):
            frames = read_as_waterfall(data / name)
            sensed = np.flatnonzero((frames >= 0).any(axis=1)).tolist()
            yield name, frames, [Observation(pulse, busy=frames[pulse]) for pulse in sensed]


def predict(kind: type[Engine], sensed: I8, observations: list[Observation]) -> F64:
    """Row n is the prediction for pulse n, or NaN if nothing was sensed on the one before."""
    settings = {"band": {"channels": sensed.shape[1]}, "waveform": WAVEFORM}
    engine = kind(Config.parse(settings))
    p_busy = np.full((len(sensed) + 1, sensed.shape[1]), np.nan)
    for observation in observations:
        p_busy[observation.pulse - observations[0].pulse + 1] = engine.step(observation).p_busy
    p_busy[1:][(sensed < 0).all(axis=1)] = np.nan
    return p_busy[:-1]


def peers(data: Path) -> str:
    rows, ratios = [], []
    for name, sensed, observations in readings(data):
        split = int(TRAINING_SHARE * len(sensed))
        ours = [predict(kind, sensed, observations) for kind in (InlineEngine, Engine)]
        scored = 0 * ours[0]  # NaN on the pulses that are left out
        best = min(judge(p_busy + scored, sensed, split).brier for p_busy in baselines(sensed))
        if not best:  # nothing changes in the last part
            continue
        theirs = trees.predict(sensed, split), context_tree.predict(sensed)
        ratios.append([judge(p + scored, sensed, split).brier / best for p in (*ours, *theirs)])
        rows.append([name, sensed.shape[1], f"{best:.5f}", *(f"{r:.3f}" for r in ratios[-1])])
    rows.append(["geometric mean", "", "", *(f"{r:.3f}" for r in np.exp(np.log(ratios).mean(0)))])
    header = ["recording", "M", "best baseline", "notchcast", "`Engine.step` alone", "trees", "CTW"]
    return table(header, rows)


if __name__ == "__main__":
    main("recordings", peers)
