"""Lists the cells that turned busy lately. Even in a wide band they are few."""

import numpy as np

from notchcast_kernels.arrays import I8
from notchcast_kernels.jit import kernel
from notchcast_kernels.lanes import WORD_BITS, common_bits, lanes, pack
from notchcast_kernels.occupancy.history import I32, row_of, word_span

LONGEST_DWELL = 32  # a sub-channel that stays busy for longer is not moving


def new_cells(channels: int, lags: int) -> I32:
    return np.zeros((lags * channels + 2, 2), np.int32)


@kernel
def list_cells(runs: I8, newest: int, step: int, lags: int, cells: I32) -> int:
    """Write each one's lag and sub-channel, for the pulses newest − lag·step. Returns how many."""
    count, channels = 0, runs.shape[1]
    for lag in range(lags):
        row = row_of(newest - lag * step)
        for word in range((channels + WORD_BITS - 1) >> 5):
            left = 0
            for channel in lanes(*word_span(word, channels)):
                run = runs[row, channel]
                left |= pack((run > 0) & (run <= LONGEST_DWELL), channel)
            while True:
                for _ in range(2):  # with no branch, which random hops would mislead
                    lowest = common_bits(left - 1, ~left)
                    cells[count, 0], cells[count, 1] = lag, WORD_BITS * word + lowest
                    count, left = count + (left != 0), left & left - 1
                if not left:
                    break
    return count
