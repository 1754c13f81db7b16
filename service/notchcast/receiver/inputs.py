"""Checks on what the caller gives."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from notchcast.errors import InputError
from notchcast_kernels.arrays import C64, F64, I64

_UNLIKELY = 1e-6  # a run of zeros this rare is no accident of rounding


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


def heard(echoes: NDArray, sent: NDArray) -> tuple[NDArray[np.bool_], int, int]:
    """The rows, and from which column to which, without the zeros of blanking, padding or loss."""
    filled, window, samples = echoes != 0, echoes.shape[1], sent.shape[1]
    rows, columns = filled.any(axis=1), np.flatnonzero(filled.any(axis=0))
    if not columns.size:
        return rows, 0, window
    if columns[-1] < window - 1 and _noiseless(echoes, sent, columns):
        return rows, 0, window  # their zeros were heard
    before, after = filled.argmax(axis=1), filled[:, ::-1].argmax(axis=1)
    rounded = 1 - np.count_nonzero(filled) / np.sum(window - before - after, where=rows)
    by_chance = np.log(_UNLIKELY) / np.log(max(rounded, _UNLIKELY**2))  # from a coarse converter
    trims: list[int] = []
    for zeros in before, after:
        zeros[zeros < by_chance] = 0
        ordered = np.sort(zeros[rows])
        cells = np.arange(1, len(ordered) + 1) * (window - samples + 1 - sum(trims) - ordered)
        if cells.max() <= 0:
            return np.zeros_like(rows), 0, window  # no row holds a whole pulse
        trims.append(int(ordered[cells.argmax()]))  # keeps the most
        rows &= zeros <= trims[-1]
    return rows, trims[0], window - trims[1]


def _noiseless(echoes: NDArray, sent: NDArray, columns: I64) -> bool:
    """Whether these columns are one echo, or several apart, or begin as the pulses do."""
    span = columns[-1] + 1 - columns[0]
    if span <= sent.shape[1] or len(columns) < span:
        return True
    firsts = echoes[:, columns[0]], sent[:, sent.any(axis=0).argmax()]
    heard, expected = (np.abs(normalised(each[None], 1)[0]) for each in firsts)
    return len(echoes) > 1 and np.allclose(heard, expected)


def busy_bits(busy: ArrayLike, pulses: int) -> NDArray[np.bool_]:
    bits = table("busy", busy, "M", pulses)
    if not np.isin(bits, (-1, 0, 1)).all():
        raise InputError("busy must hold 1 for busy, 0 for free or -1 for not sensed")
    return bits == 1


def intervals(times: ArrayLike | None, pulses: int) -> F64:
    """Each pulse's time from the first, in mean intervals."""
    if times is None:
        return np.arange(pulses, dtype=float)
    try:
        times = np.asarray(times)
    except ValueError:
        times = np.empty(0)  # ragged
    if times.shape != (pulses,) or times.dtype.kind not in "iuf":
        raise InputError(f"pulse_times must be {pulses} numbers, one for each pulse")
    if not (np.isfinite(times).all() and (times[1:] > times[:-1]).all()):
        raise InputError("pulse_times must be finite and increasing")
    wide = times.astype(float if times.dtype.kind == "f" else np.uint64)
    elapsed = (wide - wide[0]).astype(float)  # in that order, so that nanoseconds stay exact
    return elapsed * (pulses - 1) / (elapsed[-1] or 1)
