"""What was sensed in this count, kept for the search. No decision rests on it, so it is not stored.

A full page goes to the worker once and comes back. The service can send an array that came from
the worker again without copying it, so no request copies more than one page.
"""

import numpy as np

from notchcast_kernels.arrays import U64
from notchcast_kernels.timetables.records import WORD_CHANNELS

_PAGE_BYTES = 2**19  # about as much as a checkpoint copies
_MOST_PULSES = 2**19  # four periods of 12 s at 10 kHz
_MOST_CELLS = 2**25  # so beyond 64 sub-channels there are fewer, which bounds the search's memory


class PulseLog:
    def __init__(self, channels: int) -> None:
        columns = 1 + -(-channels // WORD_CHANNELS)
        self.page_rows = _PAGE_BYTES // (8 * columns)
        self.capacity = min(_MOST_PULSES, _MOST_CELLS // channels)
        self.page = np.empty((self.page_rows, columns), np.uint64)
        self.row = 0  # the next to be written
        self._turned = 0  # pages, which numbers them
        self._full: dict[int, U64] = {}
        self._returned: set[int] = set()

    def __len__(self) -> int:
        return len(self._full) * self.page_rows + self.row

    @property
    def written(self) -> int:
        return self._turned * self.page_rows + self.row

    def onset_rate(self, pulses: int) -> float:
        """Cells that turned busy, on each of up to so many of the latest pulses."""
        words = self.page[max(self.row - pulses, 0) : self.row, 1:]
        onsets = words[1:] & ~words[:-1] & (2**WORD_CHANNELS - 1)
        return np.bitwise_count(onsets).sum().item() / max(len(onsets), 1)

    def clear(self) -> None:
        self._full, self._returned, self.row, self._turned = {}, set(), 0, 0

    def turn_page(self) -> None:
        self._full[self._turned], self.page, self.row = self.page, np.empty_like(self.page), 0
        self._turned += 1
        if len(self) - self.page_rows >= self.capacity:
            self._returned.discard(oldest := min(self._full))
            del self._full[oldest]

    def unsent(self) -> dict[str, np.ndarray] | None:
        waiting = self._full.keys() - self._returned
        return {"number": np.array(n := min(waiting)), "page": self._full[n]} if waiting else None

    def take_back(self, arrays: dict[str, np.ndarray]) -> None:
        number, page = int(arrays["number"]), arrays["page"]
        if number in self._full and np.array_equal(page[-64:], self._full[number][-64:]):
            self._full[number] = page
            self._returned.add(number)

    def pages(self, pulses: int) -> dict[str, np.ndarray]:
        """In order, with at least the latest `pulses`."""
        needed = -(-max(pulses - self.row, 0) // self.page_rows)
        pages = [*[*self._full.values()][len(self._full) - needed :], self.page[: self.row].copy()]
        return {f"page{index}": page for index, page in enumerate(pages)}
