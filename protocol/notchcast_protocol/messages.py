"""What a controller says."""

import numpy as np
from numpy.typing import NDArray

from notchcast_protocol import fields
from notchcast_protocol.declare import Field, Message, Required
from notchcast_protocol.fields import (
    ANGLE,
    ELEVATION,
    NOISE,
    POWER,
    SPREAD,
    integer,
    number,
    plain_bits,
)
from notchcast_protocol.limits import (
    ANY_64_BITS,
    MAX_HOLD_PULSES,
    MAX_HORIZON_PULSES,
    MAX_STANDBY_PULSES,
    MAX_WAVEFORMS,
    PULSE_MASK,
)

Floats = NDArray[np.float64] | None
Bits = NDArray[np.int8] | None  # 0, 1 or NOT_SENSED


class Observation(Message):
    """What was sensed on one pulse: checked, copied and frozen as it is made.

    docs/protocol.md describes each field. A field that cannot be used raises `ObservationError`.
    Fields may be given by position, so a new one goes last.
    """

    __slots__ = ()

    pulse: Field[int] = Required(integer, 0, PULSE_MASK)
    run: Field[int | None] = Field(integer, *ANY_64_BITS)
    t_ns: Field[int | None] = Field(integer, *ANY_64_BITS)
    spectrum: Field[NDArray[np.float32] | None] = Field(fields.powers, to_wire=memoryview)
    noise_power: Field[float | None] = Field(number, NOISE)
    busy: Field[Bits] = Field(fields.sensed_bits, spectrum, to_wire=plain_bits)
    transmitted: Field[Bits] = Field(fields.bits, to_wire=plain_bits)
    doa_deg: Field[Floats] = Field(fields.numbers, ANGLE)
    doa_sigma_deg: Field[Floats] = Field(fields.one_per_bearing, SPREAD, doa_deg)
    doa_power: Field[Floats] = Field(fields.one_per_bearing, POWER, doa_deg)
    look_deg: Field[float | None] = Field(number, ANGLE)
    # Asks for p_busy of this many pulses after the decided one.
    horizon: Field[int] = Field(integer, 0, MAX_HORIZON_PULSES, absent=0)
    # The decided pulse starts a coherent interval of this length.
    hold_pulses: Field[int] = Field(integer, 0, MAX_HOLD_PULSES, absent=0)
    positions_m: Field[Floats] = Field(fields.points)  # (emitters, 3), in the array's frame
    position_ids: Field[NDArray[np.int64] | None] = Field(fields.point_ids, positions_m)
    time_ns: Field[int | None] = Field(integer, *ANY_64_BITS)  # when this was sensed
    # When the decided pulse will be sent, then those after it.
    pulse_times_ns: Field[tuple[int, ...] | None] = Field(fields.times, *ANY_64_BITS)
    waveform: Field[int | None] = Field(integer, 0, MAX_WAVEFORMS - 1)  # the decided pulse's
    doa_elevation_deg: Field[Floats] = Field(fields.one_per_bearing, ELEVATION, doa_deg)
    look_elevation_deg: Field[float | None] = Field(number, ELEVATION)
    center_hz: Field[float | None] = Field(number, fields.CARRIER)  # at which this was sensed
    next_center_hz: Field[float | None] = Field(number, fields.CARRIER)  # the decided pulse's
    survey: Field[bool | None] = Field(fields.switch)  # asks for p_busy over the tuning range
    # Asks for standby decisions, as far as this many pulses after the decided one.
    standby_pulses: Field[int] = Field(integer, 0, MAX_STANDBY_PULSES, absent=0)
