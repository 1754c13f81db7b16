"""Checks on what the caller gives."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from notchcast.errors import InputError
from notchcast_kernels.arrays import C64, F64


def table(name: str, value: ArrayLike, columns: str, pulses: int | None = None) -> NDArray:
    """Finite numbers, with a row for each pulse."""
    try:
        array = np.asarray(value)
    except ValueError:
        cure = "cut them to the shortest" if name == "echoes" else "pad them with zeros"
        raise InputError(f"the rows of {name} differ in length; {cure}") from None
    if array.dtype.kind not in "biufc":
        raise InputError(f"{name} must hold numbers, not {array.dtype}")
    if array.ndim != 2 or not array.size:
        raise InputError(f"{name} must have shape (pulses, {columns}), not {array.shape}")
    if pulses is not None and len(array) != pulses:
        raise InputError(
            f"{name} has {len(array)} rows, but echoes has {pulses}: one for each pulse"
        )
    if not (finite := np.isfinite(array)).all():
        row, column = np.argwhere(~finite)[0]
        raise InputError(f"{name}[{row}, {column}] is {array[row, column]}")
    return array


def normalised(samples: NDArray, count: int) -> tuple[C64, float]:
    """With an energy of `count`, in single precision whatever their unit; and the unit."""
    samples = samples.astype(np.result_type(samples, np.complex64), order="C", copy=False)
    parts = samples.view(samples.real.dtype)
    if not (peak := max(float(parts.max()), -float(parts.min()))):
        return samples.astype(np.complex64), 0.0
    scaled = (parts / peak).astype(np.float32, copy=False)
    rms = (float(np.vecdot(scaled, scaled).sum()) / count) ** 0.5
    scaled /= rms
    return scaled.view(np.complex64), peak * rms


def blanked(echoes: NDArray, samples: int) -> int:
    """The zeros that begin the rows, from a receiver that is off while it transmits."""
    if not echoes[:, -1].any():  # echoes without noise, whose zeros were heard
        return 0
    zeros = int((echoes != 0).argmax(axis=1).max())
    return zeros if echoes.shape[1] - zeros > samples else 0


def busy_bits(busy: ArrayLike, pulses: int) -> NDArray[np.bool_]:
    bits = table("busy", busy, "M", pulses)
    if not np.isin(bits, (-1, 0, 1)).all():
        raise InputError("busy must hold 1 for busy, 0 for free or -1 for not sensed")
    return bits == 1


def intervals(times: ArrayLike | None, pulses: int) -> F64:
    """Each pulse's time from the first, in mean intervals."""
    if times is None:
        return np.arange(pulses, dtype=float)
    times = np.asarray(times)
    if times.shape != (pulses,) or times.dtype.kind not in "iuf":
        raise InputError(f"pulse_times must be {pulses} numbers, one for each pulse")
    if not (np.isfinite(times).all() and (times[1:] > times[:-1]).all()):
        raise InputError("pulse_times must be finite and increasing")
    elapsed = (times - times[0]).astype(float)  # in that order, so that nanoseconds stay exact
    return elapsed * (pulses - 1) / (elapsed[-1] or 1)
