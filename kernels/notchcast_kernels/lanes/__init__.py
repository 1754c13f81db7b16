"""Loops that take a vector register's worth of indices on each turn.

    for channel in lanes(out.size):
        out[channel] = where(busy[channel] > 0, 1.0, 0.5 * out[channel])

In Python, this is a loop over `range`. Compiled, `channel` is 16 neighbours at once (8 without
AVX-512), and so is whatever is worked out from it. LLVM vectorises a plain loop for hundreds of
turns, and checks first whether its arrays overlap. On a short row, that costs more than the work.

- Turns must not depend on each other. A sum or a maximum is kept lane by lane, and is read after
  the loop by `total` or `greatest`.
- Lanes past the end are not written, and read as 0. They still join a sum or a maximum, so what is
  made of those zeros must leave it alone.
- Arrays are C-contiguous and hold numbers. The index goes last, perhaps plus an offset. No index,
  nor operand of `%`, may be negative.
- A scalar takes the type of the lanes that it meets, unless it is of a higher kind: truth, integer,
  float, complex. Integers wrap at their lanes' width, so `convert` narrow ones first.
- In place of `if` there is `where`. Complex lanes have `+`, `-`, `*`, `.real` and `.imag`. The
  operators for other lanes are listed in `arithmetic.py`. Any other fails to compile.

This file is all that a kernel imports. The others in its folder teach it to Numba.
"""

from typing import Any

MOST_LANES, WORD_BITS = 16, 32


def lanes(start: Any, stop: Any = None) -> Any:
    return range(start) if stop is None else range(start, stop)


def where(condition: Any, if_true: Any, if_false: Any) -> Any:
    return if_true if condition else if_false


def convert(value: Any, kind: Any) -> Any:
    """To a NumPy type. An index becomes its lanes' numbers."""
    return kind(value)


def total(value: Any) -> Any:
    """Over the lanes. Truths are counted."""
    return value.item() if hasattr(value, "item") else value


def greatest(value: Any) -> Any:
    return value


def pack(condition: Any, index: Any) -> int:
    """As bit `index` mod 32 of a word. The loop must have started at a multiple of 32."""
    return int(condition) << index % WORD_BITS


def unpack(word: Any, index: Any) -> Any:
    """The reverse of `pack`."""
    return bool(int(word) >> index % WORD_BITS & 1)


def first_where(condition: Any, index: Any) -> int:
    """The lowest index at which it holds, or −1."""
    return index if condition else -1


def common_bits(left: Any, right: Any) -> Any:
    """popcount(left & right), of 32-bit words or lanes of them."""
    return (int(left) & int(right)).bit_count()
