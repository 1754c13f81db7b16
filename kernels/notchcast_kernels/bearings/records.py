"""The tracker's state: one record a track, made of float64 fields alone.

A kernel reaches a record's fields at fixed offsets, which is far cheaper than an array for each.
Bearings are in degrees and unwrapped. A *round* is a track's usual time between measurements.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from notchcast_kernels.arrays import F64, I64
from notchcast_kernels.oselm import OsElm, new_oselm

MAX_SHOWN = 8
SLOTS = 16  # the spare ones hold candidates, so a false bearing never needs a shown track's place
MAX_BEARINGS = 64
MAX_LEAD, MAX_FORECAST = 64, 1024
UNKNOWN_MOTION_VARIANCE = 0.1**2  # a pulse, of an emitter that has been seen only once
TINY = 1e-12  # keeps a fading average from reaching the slow denormal numbers
STATES = 5
SAMPLES = 8
KNOWING_AGE = 12  # measurements, before which a track does not know what is ordinary
# The blocks behind the learner's inputs, in rounds before now.
BLOCK_EDGES = (0, 1, 2, 3, 4, 6, 8, 11, 14, 18, 23, 29, 37, 48, 64)
HISTORY = BLOCK_EDGES[-1]
INPUTS = len(BLOCK_EDGES) - 2
HIDDEN = 4
FEATURES = HIDDEN + INPUTS + 1

STILL, STEADY, TURNING, ROAMING, PASSING, WEAVING = range(6)
_SIZES = {STILL: 1, STEADY: 2, TURNING: 3, ROAMING: 2, PASSING: 3, WEAVING: 5}


class Model(NamedTuple):
    """One motion model of the filter bank."""

    family: int
    agility: float  # process noise a round, over the measurement variance
    spread: float = 0.0  # standard deviation, at its start, of the family's own states
    frequency: float = 0.0  # of a weave, in radians a round
    noise_share: float = 1.0  # how much of the measured noise it takes for noise, not motion


MODELS = (
    *(Model(STILL, agility) for agility in (0.0, 1e-2, 1.0)),
    Model(STILL, 10.0, noise_share=0.01),
    *(Model(STEADY, agility) for agility in (0.0, 1e-6, 1e-4, 1e-2, 1.0)),
    *(Model(ROAMING, agility, noise_share=0.01) for agility in (3.0, 15.0, 200.0)),
    Model(TURNING, 0.0, 5e-4),
    Model(TURNING, 1e-8, 5e-3),
    Model(TURNING, 1e-5, 5e-2),
    *(Model(PASSING, 1e-10, spread) for spread in (0.003, 0.03)),
    *(Model(WEAVING, 1e-8, 5.0, 2 * np.pi / period) for period in (16, 36, 80, 180, 400)),
)
FILTERS = len(MODELS)

# Records, which mypy cannot look into.
Filter: TypeAlias = Any
Outlook: TypeAlias = Any
Scratch: TypeAlias = Any
Track: TypeAlias = Any


def _record(scalars: str, **others: Any) -> np.dtype:
    return np.dtype([*((name, "f8") for name in scalars.split()), *others.items()])


FILTER = _record(
    "family size agility spread frequency noise_share weight age",
    mean=("f8", STATES),
    covariance=("f8", (STATES, STATES)),
)
SAMPLE = _record("time bearing relative_noise")
# Where a track will be. `coasted` holds if the next pulse does not see it; if that pulse does,
# the answer is `measured + gain · innovation`.
OUTLOOK = _record("coasted coasted_variance measured measured_variance gain")
TRACK = _record(
    # Who it is. A slot with no hits is free. The odds are those of its being a real emitter.
    "id hits misses odds confirmed power "
    # What the next pulse should measure, the variance of that, and of an ordinary innovation.
    "expected expected_variance ordinary_variance "
    # What the latest pulse did measure, and the share of the innovation that is believed.
    "seen innovation stated_variance surprised belief "
    # The variance of a measurement, and what its estimate is made from.
    "noise noise_count quiet_count quiet_sum usual_stated_variance resolution mean_square "
    # The last innovation, the samples held back, and the track's record of surprises.
    "doubt held smoothness wariness surprise_share resumed "
    # Pulses since birth, and measurements since it last had to learn its noise afresh.
    "clock age round_pulses sample_count "
    # The learner: its odds against the bank, when its history ends, and both their predictions.
    "learner_odds learner_clock learner_next bank_next learner_updates learner_unit",
    outlook=OUTLOOK,
    samples=(SAMPLE, SAMPLES),  # newest first
    filters=(FILTER, FILTERS),
    history=("f8", HISTORY),  # oldest first
    features=("f8", FEATURES),
    readout=("f8", FEATURES),
    readout_covariance=("f8", (FEATURES, FEATURES)),
)
SCENE = _record("births rounds clutter arrivals")  # a round: false bearings, and new emitters
SCRATCH = _record(
    "",
    moved=("f8", STATES),
    jacobian=("f8", (STATES, STATES)),
    product=("f8", (STATES, STATES)),
    outlook=OUTLOOK,
    paths=(
        "f8",
        (2, HISTORY + MAX_LEAD + MAX_FORECAST + 4),
    ),  # the learner's history, then its forecast
    taken=("f8", MAX_BEARINGS),  # which bearings have found a track
    match=("f8", SLOTS),  # the bearing that each track has found, or -1
    fit=("f8", SLOTS),  # how well, while the bearing may still go to another track
)


class Tracks(NamedTuple):
    slots: np.ndarray  # of TRACK
    scene: np.ndarray  # one SCENE
    shown: I64  # the slot behind each row of the table
    scratch: np.ndarray  # one SCRATCH
    table: F64  # rows of id, bearing, its standard deviation, power
    machine: OsElm  # the hidden layer of every track's learner, and scratch for its updates
    inputs: F64  # scratch
    target: F64  # scratch
    lead: int
    drop_after_misses: int


def new_tracks(lead: int, drop_after_misses: int) -> Tracks:
    slots = np.zeros(SLOTS, TRACK)
    for name, values in zip(Model._fields, zip(*MODELS, strict=True), strict=True):
        slots["filters"][name] = values
    slots["filters"]["size"] = [_SIZES[model.family] for model in MODELS]
    return Tracks(
        slots=slots,
        scene=np.zeros(1, SCENE),
        shown=np.zeros(MAX_SHOWN, np.int64),
        scratch=np.zeros(1, SCRATCH),
        table=np.zeros((MAX_SHOWN, 4)),
        machine=new_oselm(
            INPUTS, HIDDEN, 1, direct_links=True, forgetting=0.998, ridge=50.0, weight_scale=0.3
        ),
        inputs=np.zeros(INPUTS),
        target=np.zeros(1),
        lead=lead,
        drop_after_misses=drop_after_misses,
    )
