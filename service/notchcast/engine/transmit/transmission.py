"""What the radar is to send on one pulse, and what its notches cost."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from notchcast.config import Config
from notchcast.engine.geometry import convention, element_positions
from notchcast_kernels.arrays import C64, F64, I16, U8
from notchcast_kernels.transmit.flags import PROTECTION_UNMET, ROUNDED_AWAY
from notchcast_kernels.transmit.samples import outer, quantise

if TYPE_CHECKING:
    from notchcast.engine.transmit.gauge import Gauge

_C64, _I16 = np.dtype(np.complex64), np.dtype(np.int16)


def describe(config: Config) -> dict[str, Any]:
    """The conventions that a controller must share, in plain types."""
    array = config.array
    angles, positions = convention(array), element_positions(array)
    path = f"x[q] * {angles.phase}(angle)"
    if array.planar:
        sign = "-" if angles.elevation_sense > 0 else "+"
        path = f"({path} * cos(elevation) {sign} z[q] * sin(elevation))"
    if config.band.tuning_range_hz:  # a decision's own carrier
        path += f" * center_hz / {config.band.center_hz:.12g}"
    return {
        "angles": array.convention,
        "field": f"sum over q of matrix[q, n] * gain[q] * exp(j * 2 * pi * {path})",
        "positions_wavelengths": (positions[:, ::2] if array.planar else positions[:, 0]).tolist(),
        "channels": "equal parts of [-B/2, B/2), index 0 lowest",
        "full_scale": 1.0,
        "full_scale_int16": 32767,
    }


@dataclass(slots=True, eq=False)
class Transmission:
    """Owns its data: no later pulse changes it."""

    notched: U8  # (M,)
    nulled: U8  # (K,)
    valid: bool
    flags: int
    scale: float  # the gain applied to fit full scale
    energy_kept: float  # before the scale, as a share of the pulse with no notch or null
    look_gain: complex  # of the array, before the scale; 1 with no null
    depth_db: float  # the worst point of a notched sub-channel is at least this far down
    weights: C64 | None  # (Q,), or None for a full-rank matrix
    samples: C64  # (N,) with weights, else (Q, N)
    tracks: F64  # those that `nulled` speaks of
    look_deg: float
    look_elevation_deg: float
    center_hz: float
    gauge: "Gauge"
    _rounded: "Transmission | bool" = False  # once known: what int16 can claim, or True for all

    @property
    def waveform(self) -> C64 | None:
        return None if self.weights is None else self.samples

    def matrix(self, out: C64 | None = None) -> C64:
        """The (Q, N) samples, in a fresh array or in `out`."""
        weights, samples = self.weights, self.samples
        shape = samples.shape if weights is None else (len(weights), len(samples))
        if out is None:
            out = np.empty(shape, _C64)
        else:
            _check_room(out, shape, _C64)
        if weights is None:
            out[...] = samples
        else:
            outer(weights, samples, out)
        return out

    def silenced(self, flags: int = 0) -> "Transmission":
        """Zeros in its place, which are valid only if they were asked for."""
        flags |= self.flags
        return replace(
            self,
            notched=np.ones_like(self.notched),
            nulled=np.ones_like(self.nulled),
            valid=not flags & (PROTECTION_UNMET | ROUNDED_AWAY),
            flags=flags,
            scale=0.0,
            energy_kept=0.0,
            look_gain=0j,
            weights=None if self.weights is None else np.zeros_like(self.weights),
            samples=np.zeros_like(self.samples),
        )

    def as_int16(self) -> "Transmission":
        """With only the claims that hold after rounding. Usually that is itself."""
        if not self._rounded:
            rounded = self.gauge.rounded(self)
            self._rounded = rounded is self or rounded
        return self._rounded if isinstance(self._rounded, Transmission) else self

    def matrix_int16(self, out: I16 | None = None) -> I16:
        """(Q, N, 2) I and Q, with full scale at 32767, in a fresh array or in `out`.

        `as_int16` has their claims. They are zeros if rounding would leak into what is protected.
        """
        return self.as_int16().counts(out)

    def counts(self, out: I16 | None = None) -> I16:
        """The rounded samples, unchecked."""
        matrix = self.samples if self.weights is None else self.matrix()
        shape = (*matrix.shape, 2)
        if out is None:
            out = np.empty(shape, _I16)
        else:
            _check_room(out, shape, _I16)
        quantise(matrix.view(np.float32).ravel(), out.ravel())
        return out


def _check_room(out: np.ndarray, shape: tuple[int, ...], dtype: np.dtype) -> None:
    if out.shape != shape or out.dtype != dtype or not out.flags.carray:
        raise ValueError(f"out must be writable and C-contiguous, of {dtype}, with shape {shape}")
