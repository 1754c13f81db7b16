"""What a controller says."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

NOT_SENSED = -1


class Observation(NamedTuple):
    """What was sensed on one pulse. docs/protocol.md describes each field."""

    pulse: int
    run: int | None = None
    t_ns: int | None = None
    spectrum: NDArray[np.float32] | None = None
    noise_power: float | None = None
    busy: NDArray[np.int8] | None = None  # 0, 1 or NOT_SENSED
    transmitted: NDArray[np.int8] | None = None
    doa_deg: NDArray[np.float64] | None = None
    doa_sigma_deg: NDArray[np.float64] | None = None
    doa_power: NDArray[np.float64] | None = None
    look_deg: float | None = None
    horizon: int = 0  # ask for p_busy of this many pulses after the decided one
    hold_pulses: int = 0  # the decided pulse starts a coherent interval of this length
    positions_m: NDArray[np.float64] | None = None  # (emitters, 3), in the array's frame
    position_ids: NDArray[np.int64] | None = None
