"""What a controller says."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from notchcast_protocol import fields
from notchcast_protocol.errors import ObservationError
from notchcast_protocol.fields import ANGLE, NOISE, POWER, SPREAD, integer, number, one_per_bearing
from notchcast_protocol.limits import MAX_HOLD_PULSES, MAX_HORIZON_PULSES, PULSE_MASK

_INT64_MIN = -(2**63)


class _Fields(NamedTuple):
    pulse: int
    run: int | None
    t_ns: int | None
    spectrum: NDArray[np.float32] | None
    noise_power: float | None
    busy: NDArray[np.int8] | None  # 0, 1 or NOT_SENSED
    transmitted: NDArray[np.int8] | None
    doa_deg: NDArray[np.float64] | None
    doa_sigma_deg: NDArray[np.float64] | None
    doa_power: NDArray[np.float64] | None
    look_deg: float | None
    horizon: int  # asks for p_busy of this many pulses after the decided one
    hold_pulses: int  # the decided pulse starts a coherent interval of this length
    positions_m: NDArray[np.float64] | None  # (emitters, 3), in the array's frame
    position_ids: NDArray[np.int64] | None


class Observation(_Fields):
    """What was sensed on one pulse: checked, copied and frozen as it is made.

    docs/protocol.md describes each field. A field that cannot be used raises `ObservationError`.
    """

    __slots__ = ()

    def __new__(
        cls,
        pulse: int,
        run: int | None = None,
        t_ns: int | None = None,
        spectrum: ArrayLike | None = None,
        noise_power: float | None = None,
        busy: Iterable[Any] | None = None,
        transmitted: Iterable[Any] | None = None,
        doa_deg: ArrayLike | None = None,
        doa_sigma_deg: ArrayLike | None = None,
        doa_power: ArrayLike | None = None,
        look_deg: float | None = None,
        horizon: int | None = None,
        hold_pulses: int | None = None,
        positions_m: ArrayLike | None = None,
        position_ids: ArrayLike | None = None,
    ) -> Self:
        if spectrum is not None and busy is not None:
            raise ObservationError("value", "give spectrum or busy, not both")
        if doa_deg is not None:
            doa_deg = fields.numbers("doa_deg", doa_deg, ANGLE)
        if doa_sigma_deg is not None:
            doa_sigma_deg = one_per_bearing("doa_sigma_deg", doa_sigma_deg, SPREAD, doa_deg)
        if doa_power is not None:
            doa_power = one_per_bearing("doa_power", doa_power, POWER, doa_deg)
        if positions_m is not None:
            positions_m = fields.points(positions_m)
        checked = (
            integer("pulse", pulse, 0, PULSE_MASK),
            None if run is None else integer("run", run, _INT64_MIN, PULSE_MASK),
            None if t_ns is None else integer("t_ns", t_ns, _INT64_MIN, PULSE_MASK),
            None if spectrum is None else fields.powers(spectrum),
            None if noise_power is None else number("noise_power", noise_power, NOISE),
            None if busy is None else fields.bits("busy", busy),
            None if transmitted is None else fields.bits("transmitted", transmitted),
            doa_deg,
            doa_sigma_deg,
            doa_power,
            None if look_deg is None else number("look_deg", look_deg, ANGLE),
            0 if horizon is None else integer("horizon", horizon, 0, MAX_HORIZON_PULSES),
            0 if hold_pulses is None else integer("hold_pulses", hold_pulses, 0, MAX_HOLD_PULSES),
            positions_m,
            None if position_ids is None else fields.point_ids(position_ids, positions_m),
        )
        return tuple.__new__(cls, checked)

    @classmethod
    def _make(cls, values: Iterable[Any]) -> Self:  # type: ignore[override]
        return cls(*values)  # so that `_replace` checks too
