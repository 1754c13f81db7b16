"""From each version of the bearings stage's stored state to the next, starting at version 1."""

import math

import numpy as np

from notchcast.config import Config
from notchcast.store.migrations.migration import Fields, Migration

# Version 1 stored records as bare floats. These are their fields in order, by version 2's names.
_SCALARS = """id hits misses odds confirmed power expected expected_variance ordinary_variance
    seen innovation stated_variance outside_gate acceptance noise noise_count quiet_count quiet_sum
    usual_stated_variance resolution mean_square last_innovation held smoothness outlier_timer
    outside_share resumed clock age round_pulses sample_count learner_odds learner_clock
    learner_next bank_next learner_updates learner_unit outlook.coasted outlook.coasted_variance
    outlook.measured outlook.measured_variance outlook.gain"""
_ARRAYS = {"samples": (8, 3), "filters": (22, 38), "history": (64,), "features": (18,)}
_ARRAYS |= {"readout": (1, 18), "readout_covariance": (18, 18)}


def _name_the_fields(old: Fields, _: Config) -> Fields:
    new = dict(old)

    def split(record: str, scalars: str, **arrays: tuple[int, ...]) -> None:
        floats, start = new.pop(record), 0
        for name, shape in (dict.fromkeys(scalars.split(), ()) | arrays).items():
            part = floats[..., start : (start := start + math.prod(shape))]
            new[f"{record}.{name}"] = part.reshape(floats.shape[:-1] + shape)

    new["scene"], new["slots"] = old["scene"].reshape(1, -1), old["slots"].reshape(16, -1)
    split("scene", "births rounds clutter arrivals")
    split("slots", _SCALARS, **_ARRAYS)
    split("slots.samples", "time bearing relative_noise")
    new["slots.filters"] = new["slots.filters"][..., 6:]  # the first six were its model's constants
    split("slots.filters", "weight age", state=(5,), covariance=(5, 5))
    for name in [name for name in new if name.startswith("slots.filters.")]:
        lanes = np.moveaxis(new[name], 1, -1)  # a lane for each filter, and two spare
        new[name] = np.concatenate((lanes, np.zeros_like(lanes[..., :2])), axis=-1)
    return new | {"scene.slots_used": np.array([16.0])}


MIGRATIONS = [Migration(_name_the_fields)]
