"""OS-ELM-AP as the article gives it: x is the bearing now, y the next one, both in radians."""

import math

from notchcast_kernels import oselm
from notchcast_kernels.arrays import F64
from notchcast_kernels.jit import kernel


@kernel
def feed_back(machine: oselm.OsElm, path_deg: F64, x: F64) -> None:
    """Fill `path_deg` from its first item on, each prediction being the next input."""
    for step in range(1, path_deg.size):
        x[0] = math.radians(path_deg[step - 1])
        oselm.predict(machine, x, x)
        path_deg[step] = math.degrees(x[0])
