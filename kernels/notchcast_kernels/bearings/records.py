"""The tracker's state: one record a track, made of float64 fields alone.

A kernel reaches a record's fields at fixed offsets, which is far cheaper than an array for each.
Bearings are in degrees and unwrapped. A *round* is a track's usual time between measurements.
Time is in pulses or, with timestamps, in the ticks of `engine/timing.py`.

A `TRACK` filters one angle. An emitter that has left the level has a second, its *rise*. The two
angles are then its longitude and latitude on a globe of its own: see `sphere`.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from notchcast_kernels.arrays import F64, I64
from notchcast_kernels.oselm import OsElm, new_oselm
from notchcast_kernels.state import Fixed, Scratch, aligned
from notchcast_kernels.tracks import TRACK_COLUMNS

SLOTS = 16  # for tracks and candidates; a decision lists every track
UNKNOWN_MOTION_VARIANCE = 0.1**2  # a pulse, of an emitter that has been seen only once
TINY = 1e-12  # keeps a fading average from reaching the slow denormal numbers
STATES = 5  # of the largest family
SAMPLES = 8  # the latest measurements, from which the filters can be started again
SETTLED_AGE = 12  # measurements, before which a track's noise is too rough to gate by
ERROR_ROUNDS = 16  # in the mean square innovation: few, so that it follows a manoeuvre
# The blocks behind the learner's inputs, in rounds before now: fine detail only where it is new.
BLOCK_EDGES = (0, 1, 2, 3, 4, 6, 8, 11, 14, 18, 23, 29, 37, 48, 64)
HISTORY = BLOCK_EDGES[-1]
INPUTS = len(BLOCK_EDGES) - 2
HIDDEN = 4  # few: smooth motion is nearly linear in the inputs, which have direct links
FEATURES = HIDDEN + INPUTS + 1

STILL, STEADY, TURNING, ROAMING, PASSING, WEAVING = range(6)
_STATES = {STILL: 1, STEADY: 2, TURNING: 3, ROAMING: 2, PASSING: 3, WEAVING: 5}


class MotionModel(NamedTuple):
    family: int
    process_noise: float  # a round, over the measurement variance
    spread: float = 0.0  # standard deviation, at its start, of the family's own states
    frequency: float = 0.0  # of a weave, in radians a round
    noise_share: float = 1.0  # how much of the measured noise it takes for noise, not motion


# Each family is a ladder, so that some filter is near any emitter.
MODELS = (
    *(MotionModel(STILL, process_noise) for process_noise in (0.0, 1e-2, 1.0)),
    MotionModel(STILL, 10.0, noise_share=0.01),
    *(MotionModel(STEADY, process_noise) for process_noise in (0.0, 1e-6, 1e-4, 1e-2, 1.0)),
    *(
        MotionModel(ROAMING, process_noise, noise_share=0.01)
        for process_noise in (3.0, 15.0, 200.0)
    ),
    MotionModel(TURNING, 0.0, 5e-4),
    MotionModel(TURNING, 1e-8, 5e-3),
    MotionModel(TURNING, 1e-5, 5e-2),
    *(MotionModel(PASSING, 1e-10, spread) for spread in (0.003, 0.03)),
    *(MotionModel(WEAVING, 1e-8, 5.0, 2 * np.pi / period) for period in (16, 36, 80, 180, 400)),
)
FILTERS = len(MODELS)
# A bank's last axis has a lane for each filter, so that one instruction serves several. Spare
# lanes, which have no weight, make up whole cache lines.
LANES = -(-FILTERS // 8) * 8

# Records, which mypy cannot look into.
Bank: TypeAlias = Any
Globe: TypeAlias = Any
Models: TypeAlias = Any
Outlook: TypeAlias = Any
Workspace: TypeAlias = Any
Track: TypeAlias = Any


def _record(scalars: str, **others: Any) -> np.dtype:
    return np.dtype([*others.items(), *((name, "f8") for name in scalars.split())])


def _in_whole_lines(record: np.dtype) -> np.dtype:
    """So that in an array of them, no load of a bank's lanes straddles two cache lines."""
    return np.dtype([*record.descr, ("spare", "f8", (-record.itemsize % 64 // 8,))])


_VECTORS, _MATRICES = ("f8", (STATES, LANES)), ("f8", (STATES, STATES, LANES))
MODEL_LANES = np.dtype([(name, "f8", LANES) for name in (*MotionModel._fields, "states")])
BANK = _record("", weight=("f8", LANES), age=("f8", LANES), state=_VECTORS, covariance=_MATRICES)
SAMPLE = _record("time bearing relative_noise")
# Where a track will be. `coasted` holds if the next pulse does not see it; if that pulse does,
# the answer is `measured + gain · innovation`. Its `rate` there is in degrees a round.
OUTLOOK = _record("coasted coasted_variance measured measured_variance gain rate")
TRACK = _record(
    # Who it is. A slot with no hits is free. The odds are those of its being a real emitter.
    "id hits misses odds confirmed power "
    # What the next pulse should measure, the variance of that, and of an ordinary innovation.
    "expected expected_variance ordinary_variance "
    # Its rate then, and how far that has taken it past `expected`, if the pulse is not on time.
    "rate slid_deg "
    # What the latest pulse did measure, and the share of the innovation that is accepted.
    "seen innovation stated_variance outside_gate acceptance "
    # The variance of a measurement, and what its estimate is made from.
    "noise noise_count quiet_count quiet_sum usual_stated_variance resolution mean_square "
    # The gate: the samples held back, and what says whether to follow one that falls outside.
    "last_innovation held smoothness outlier_timer outside_share resumed "
    # Pulses since birth, and measurements since it last had to learn its noise afresh.
    "clock age round_pulses sample_count "
    # The learner: its odds against the bank, when its history ends, and both their predictions.
    "learner_odds learner_clock learner_next bank_next learner_updates learner_unit",
    filters=BANK,
    history=("f8", HISTORY),  # oldest first
    features=("f8", FEATURES),
    readout=("f8", (1, FEATURES)),
    readout_covariance=("f8", (FEATURES, FEATURES)),
    samples=(SAMPLE, SAMPLES),  # newest first
    outlook=OUTLOOK,
)
# Its axes in the user's frame, and the latest measurement there.
GLOBE = _record("turned bearing elevation", axes=("f8", (3, 3)))
# Clutter and arrivals are false bearings and new emitters, a round.
# The plans are for a pulse `step` after the last, and for a decided pulse `ahead` of that. The
# latest pulse came `late`. All slots after the first `slots_used` are free.
SCENE = _record("births rounds clutter arrivals overfull step ahead late slots_used")
WORKSPACE = _record(
    "",
    moved=BANK,
    jacobian=_MATRICES,  # a family writes only where it differs from the identity
    wander=("f8", (3, 3, LANES)),  # and where its process covariance is not 0
    outlook=OUTLOOK,
    match=("f8", SLOTS),  # the bearing that each track has found, or -1
    likelihood=("f8", SLOTS),  # of that bearing
    fit=("f8", SLOTS),  # the track's claim to it, while it may still go to another
)


class Tracks(NamedTuple):
    slots: np.ndarray  # of TRACK
    rises: np.ndarray  # of TRACK, one for each slot; with no hits while that is level
    globes: np.ndarray  # of GLOBE, one for each slot
    scene: np.ndarray  # one SCENE
    models: Fixed[np.ndarray]  # one MODEL_LANES
    slopes: Fixed[F64]  # the learner's inputs are this matrix times its history
    lead: Fixed[int]
    drop_after_misses: Fixed[int]
    table: Scratch[F64]
    shown: Scratch[I64]  # the slot behind each row of the table
    work: Scratch[np.ndarray]  # one WORKSPACE
    taken: Scratch[F64]  # which bearings have found a track
    machine: Scratch[OsElm]  # its hidden layer is fixed, and each track lends it the rest
    inputs: Scratch[F64]
    target: Scratch[F64]
    paths: Scratch[F64]  # two rows of the learner's history, then its forecast


def _slopes() -> F64:
    """A row for the slope from the mean of each block to that of the next newer one."""
    ages, edges = np.arange(HISTORY)[::-1], np.array(BLOCK_EDGES)[:, np.newaxis]
    means = ((edges[:-1] <= ages) & (ages < edges[1:])) / (edges[1:] - edges[:-1])
    return (means[:-1] - means[1:]) * 2 / (edges[2:] - edges[:-2])


def new_tracks(lead: int, drop_after_misses: int, max_bearings: int, max_forecast: int) -> Tracks:
    work = aligned(np.zeros(1, WORKSPACE))
    work["jacobian"] = np.eye(STATES)[..., np.newaxis]
    models = [(*model, _STATES[model.family]) for model in MODELS + MODELS[:1] * (LANES - FILTERS)]
    return Tracks(
        slots=aligned(np.zeros(SLOTS, _in_whole_lines(TRACK))),
        rises=aligned(np.zeros(SLOTS, _in_whole_lines(TRACK))),
        globes=np.array([(np.eye(3), 0, 0, 0)] * SLOTS, GLOBE),
        scene=np.zeros(1, SCENE),
        models=aligned(np.array([tuple(np.transpose(models))], MODEL_LANES)),
        slopes=aligned(_slopes()),
        lead=lead,
        drop_after_misses=drop_after_misses,
        table=np.zeros((SLOTS, TRACK_COLUMNS)),
        shown=np.zeros(SLOTS, np.int64),
        work=work,
        taken=np.zeros(max_bearings),
        # It remembers 500 rounds. The ridge is strong, since inputs are in units of the noise.
        machine=new_oselm(
            INPUTS, HIDDEN, 1, direct_links=True, forgetting=0.998, ridge=50.0, weight_scale=0.3
        ),
        inputs=np.zeros(INPUTS),
        target=np.zeros(1),
        paths=np.zeros((2, HISTORY + lead + max_forecast + 4)),  # a roll runs a little past its end
    )
