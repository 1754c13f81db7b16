"""Sense and react: each sub-channel is taken to stay as it was last sensed."""

from notchcast_kernels.arrays import F64, I8
from notchcast_kernels.jit import kernel
from notchcast_kernels.occupancy import COASTING


@kernel
def react(latest: F64, busy: I8) -> int:
    """Copy what was sensed into `latest`. Returns COASTING if that was nothing."""
    flags = COASTING
    for channel in range(busy.size):
        if busy[channel] >= 0:
            latest[channel] = busy[channel]
            flags = 0
    return flags
