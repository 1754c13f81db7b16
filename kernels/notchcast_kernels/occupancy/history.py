"""The last 4096 pulses, as run lengths for look-ups and as packed bits for scanning."""

from typing import Any, NamedTuple

import numba
import numpy as np
from numba.extending import lower_builtin, type_callable
from numpy.typing import NDArray

from notchcast_kernels.arrays import I8, I64
from notchcast_kernels.jit import kernel
from notchcast_kernels.state import Scratch

U32 = NDArray[np.uint32]
I32 = NDArray[np.int32]

DEPTH = 4096  # every lag is scored on each pulse, so this sets the cost of learning
LONGEST_RUN = 127  # the most that int8 holds


class History(NamedTuple):
    now: I64  # the newest pulse; pulse t is row t mod DEPTH
    runs: I8  # (DEPTH, M): n if busy for n pulses, −n if idle for n, 0 if not sensed
    latest: I8  # (M,) the same, as last sensed
    sensed_at: I64  # (M,) and when that was
    bits: U32  # (words, 2·DEPTH) `latest` > 0, newest first and stored twice, so lags never wrap
    sensed: Scratch[U32]  # (words,) the sub-channels that were sensed on the newest pulse


def new_history(channels: int) -> History:
    words = -(-channels // 32)
    return History(
        now=np.zeros(1, np.int64),
        runs=np.zeros((DEPTH, channels), np.int8),
        latest=np.zeros(channels, np.int8),
        sensed_at=np.zeros(channels, np.int64),
        bits=np.zeros((words, 2 * DEPTH), np.uint32),
        sensed=np.zeros(words, np.uint32),
    )


@kernel
def record(history: History, skipped: int, busy: I8) -> bool:
    """Append `skipped` pulses on which nothing was sensed, then `busy`. Was any of that sensed?"""
    runs, latest, bits = history.runs, history.latest, history.bits
    now, anything = history.now[0] + skipped + 1, False
    for pulse in range(history.now[0] + 1, now + 1):
        column = -pulse % DEPTH
        for word in range(bits.shape[0]):
            packed = sensed = 0
            for channel in range(32 * word, min(32 * word + 32, busy.size)):
                run = 0
                if pulse == now and busy[channel] >= 0:
                    sign = 2 * busy[channel] - 1
                    run = sign * min(max(int(sign * latest[channel]), 0) + 1, LONGEST_RUN)
                    latest[channel], history.sensed_at[channel] = run, now
                    sensed |= 1 << channel % 32
                    anything = True
                runs[pulse % DEPTH, channel] = run
                packed |= (latest[channel] > 0) << channel % 32
            bits[word, column] = bits[word, column + DEPTH] = packed
            history.sensed[word] = sensed
    history.now[0] = now
    return anything


@kernel
def best_index(scores: I32, start: int | np.int64, stop: int) -> int:
    """The first index of the highest score in a range. Scores lie within ±2¹⁹."""
    best = np.int32(-(2**31))
    for index in range(np.uint64(start), np.uint64(stop)):  # unsigned, so that it vectorises
        best = max(best, np.int32(scores[index] * DEPTH + (DEPTH - 1 - np.int64(index))))
    return DEPTH - 1 - int(best % DEPTH)


def common_bits(left: Any, right: Any) -> Any:
    """popcount(left & right). Compiled, it is in 32 bits, so that a scan fills the vector lanes."""
    return int(left & right).bit_count()


@type_callable(common_bits)
def _type_common_bits(_: Any) -> Any:
    return lambda left, right: numba.int32(numba.uint32, numba.uint32)


@lower_builtin(common_bits, numba.uint32, numba.uint32)
def _compile_common_bits(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.ctpop(builder.and_(*arguments))
