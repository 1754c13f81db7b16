"""The interface of an expert, and the scene that all of them read."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numba

from notchcast_kernels.arrays import F32, F64, I8, I64
from notchcast_kernels.occupancy.chains import Chains
from notchcast_kernels.occupancy.cycles import Cycles
from notchcast_kernels.occupancy.history import I32, History
from notchcast_kernels.state import Scratch

# For a kernel that does little but call others. As a `kernel`, it would compile them all once more.
inlined = numba.njit(inline="always")


class Scene(NamedTuple):
    history: History
    chains: Chains
    cycles: Cycles
    sent: I8  # (pulses, M), a ring: 1 where the radar transmitted, or is going to
    restarted_at: I64  # the first pulse sensed since the time was last in doubt
    best_lag: I64  # the slow repeat's
    tooth_lags: I64  # the comb's
    tooth_weights: F32
    lag_gains: Scratch[I32]  # (DEPTH,) how well each lag foretold the newest pulse
    density: F64  # the share of the band that is busy
    hop_width: F64  # how many sub-channels turn busy at once
    moved: Scratch[I32]  # the cells that were moving `lead` pulses and more before the newest
    moved_count: Scratch[I64]
    scheduled: Scratch[F64]  # (M,) the chance that a template is on, on the pulse being predicted


class Stateless(NamedTuple):
    """The state of an expert that only reads the scene."""


class Expert(NamedTuple):
    """`predict(state, scene, ahead, prior, out)` writes a chance for each sub-channel to `out`.

    `learn(state, scene, judged)` follows each sensed pulse. `judged` says whether `predict` was
    asked about that pulse, `lead` pulses before.

    `prepare(state, scene, now)` comes before `predict`, while pulse `now` is still awaited, and
    does what needs only earlier ones. It may come again, or in vain. A snapshot may fall between
    the two, so what it leaves is not `Scratch`. All three are kernels.
    """

    name: str  # its state and its weights are stored under this
    predict: Callable[[Any, Scene, int, Any, F64], None]
    learn: Callable[[Any, Scene, bool], None] | None = None
    new: Callable[[int, int, int], Any] = lambda channels, lead, seed: Stateless()
    prior: str = "chain"  # the earlier expert that it falls back on; several names give it a tuple
    prepare: Callable[[Any, Scene, int], None] | None = None
