"""Tracks through the streaming kernels. A sample is a row of time, x, y, z."""

from notchcast_kernels.arrays import C128, F64, I64
from notchcast_kernels.jit import kernel
from notchcast_kernels.positions.features import describe
from notchcast_kernels.positions.forecaster import (
    Forecaster,
    Model,
    bound,
    check_forecasts,
    expected_miss_m,
    locate,
    take,
)
from notchcast_kernels.positions.imm import Imm, extrapolate, restart, update
from notchcast_kernels.positions.platform import USED, Platform, follow, steps_since_fix


@kernel
def advance(
    state: Forecaster, model: Model, time: float, x: float, y: float, z: float, out: F64
) -> int:
    """Take a sample and fill `out`, (K, 4), with x, y, z and the bound. Returns its status."""
    status = take(state, model, time, complex(x, y), z)
    since = 0.0 if state.platform.stopped[0] else steps_since_fix(state.platform, time)
    for k in range(len(model.horizons)):
        point, out[k, 2] = locate(state, model, since + model.horizons[k])
        out[k, 0], out[k, 1] = point.real, point.imag
        out[k, 3] = bound(state, model, k, since + model.horizons[k])
    if status == USED:
        check_forecasts(state, model)
    return status


@kernel
def replay(state: Forecaster, model: Model, samples: F64, statuses: I64, out: F64) -> None:
    for n in range(len(samples)):
        time, x, y, z = samples[n, 0], samples[n, 1], samples[n, 2], samples[n, 3]
        statuses[n] = advance(state, model, time, x, y, z, out[n])


@kernel
def replay_filter(
    platform: Platform, model: Model, samples: F64, statuses: I64, out: F64, seen: F64
) -> None:
    """The filter alone, for training. `out` gets its forecasts and its own idea of their RMS error.

    `seen` gets the features, their horizontal and vertical unit, and the heading's cosine and sine.
    """
    for n in range(len(samples)):
        time, point = samples[n, 0], complex(samples[n, 1], samples[n, 2])
        statuses[n] = follow(platform, model.level, model.height, time, point, samples[n, 3])
        seen[n, -4], seen[n, -3] = describe(platform, seen[n])
        seen[n, -2], seen[n, -1] = platform.level.heading[0].real, platform.level.heading[0].imag
        for k, steps in enumerate(model.horizons):
            point = extrapolate(platform.level, model.level, steps)
            out[n, k, 0], out[n, k, 1] = point.real, point.imag
            out[n, k, 2] = extrapolate(platform.height, model.height, steps).real
            out[n, k, 3] = expected_miss_m(platform, model, steps)


@kernel
def replay_plane(
    imm: Imm, tuning: F64, points: C128, steps: F64, fixes: I64, horizons: F64, out: C128
) -> None:
    """One filter over fixes already judged usable; `fixes` counts them from each restart."""
    for n in range(len(points)):
        if fixes[n] == 0:
            restart(imm, points[n], 0j)
        else:
            update(imm, tuning, points[n], steps[n], fixes[n])
        for k in range(len(horizons)):
            out[n, k] = extrapolate(imm, tuning, horizons[k])
