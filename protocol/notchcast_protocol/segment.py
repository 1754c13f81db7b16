"""The layout of a shared segment, and its two queues. docs/shared-memory.md describes both.

Semaphores hand every byte from one side to the other, so memory is ordered on any CPU.
"""

import ctypes
import struct
from collections import deque
from collections.abc import Callable, Sequence
from functools import cache, partial
from mmap import mmap
from typing import Any

import numpy as np

MAGIC = b"notchsh1"
TOPICS_AT = 8  # a byte, with a bit for each of DECISION_TOPICS
DEPTH = 512  # messages in a queue
_LINE = 64  # bytes of a cache line, on which samples and each semaphore start
_AREA = struct.Struct("=2Q")  # where a queue's frames lie, and their room
_FILLED_AT, _FREED_AT, _AWAKE_AT, _ENTRIES_AT = range(_LINE, 5 * _LINE, _LINE)
# By its number of frames: where the first lies, that number, and their sizes.
_ENTRIES = [struct.Struct(f"=Q{1 + frames}I{20 - 4 * frames}x") for frames in range(5)]
_ENTRY = _ENTRIES[-1]
_ENTRY_OFFSETS = range(_ENTRIES_AT, _ENTRIES_AT + DEPTH * _ENTRY.size, _ENTRY.size)
_CACHED_BYTES = 2**19  # what a core's own cache can keep of a message
OBSERVATIONS_AT = _LINE
DECISIONS_AT = OBSERVATIONS_AT + _ENTRY_OFFSETS.stop
HEADER_BYTES = DECISIONS_AT + _ENTRY_OFFSETS.stop


@cache
def _libc() -> ctypes.PyDLL:
    return ctypes.PyDLL(None)  # keeps the GIL, since none of these calls waits


def _semaphore(function: str, memory: mmap, at: int) -> Callable[..., int]:
    """The call returns 0 for success. It holds on to the mapping."""
    return partial(getattr(_libc(), function), ctypes.byref(ctypes.c_char.from_buffer(memory, at)))


def lay_out(memory: mmap, observation_bytes: int) -> None:
    """Empty both queues. The decisions get the rest of the room."""
    memory[:_LINE] = MAGIC.ljust(_LINE, b"\0")
    split = HEADER_BYTES + observation_bytes
    for queue, start, end in (
        (OBSERVATIONS_AT, HEADER_BYTES, split),
        (DECISIONS_AT, split, len(memory)),
    ):
        _AREA.pack_into(memory, queue, start, end - start)
        for at, count in (_FILLED_AT, 0), (_FREED_AT, 0), (_AWAKE_AT, 1):
            _semaphore("sem_init", memory, queue + at)(1, count)


class _End:
    def __init__(self, memory: mmap, queue: int) -> None:
        self._memory, self._index = memory, 0  # of the next message's entry
        self._entries_at = [queue + offset for offset in _ENTRY_OFFSETS]
        self._take_awake = _semaphore("sem_trywait", memory, queue + _AWAKE_AT)
        self._give_awake = _semaphore("sem_post", memory, queue + _AWAKE_AT)


class Writer(_End):
    def __init__(self, memory: mmap, queue: int) -> None:
        super().__init__(memory, queue)
        self._start, room = _AREA.unpack_from(memory, queue)
        self._end, self._head = self._start + room, self._start
        self._lent: deque[int] = deque()  # where each message starts that the reader may yet use
        self._lines = np.frombuffer(memory, np.uint8, room, self._start)[:_CACHED_BYTES:_LINE]
        self._fill = _semaphore("sem_post", memory, queue + _FILLED_AT)
        self._take_freed = _semaphore("sem_trywait", memory, queue + _FREED_AT)

    def write(
        self,
        frames: Sequence[Any],
        sample_bytes: int = 0,
        render: Callable[[mmap, int], object] | None = None,
    ) -> bool:
        """One or two frames of bytes, then arrays of at most `sample_bytes`. False for no room.

        In place of arrays, `render` may make exactly that many bytes where they will be read.
        """
        leading = sum(map(len, frames[:2]))
        if not (place := self._place(_LINE + leading + sample_bytes)):
            return False
        memory, start = self._memory, place + -(place + leading) % _LINE
        memory.seek(start)
        sizes = [*map(memory.write, frames)]
        if render:
            render(memory, start + leading)
            sizes.append(sample_bytes)
        count = len(sizes)
        _ENTRIES[count].pack_into(memory, self._entries_at[self._index], start, count, *sizes)
        try:
            self._fill()
        finally:  # Ctrl-C strikes as a call returns, and both sides must still agree on the count
            self._head, self._index = start + sum(sizes), (self._index + 1) % DEPTH
            self._lent.append(place)
        return True

    def make_ready(self) -> None:
        """Between messages: take the last ones' room back from the reader's cache."""
        if self._lent and not self._reclaim():
            self._lines[: (self._head - self._start) // _LINE + 1] = 0

    def reader_sleeps(self) -> bool:
        """If not, the reader will see what has been written before it does sleep."""
        if self._take_awake():
            return True
        self._give_awake()
        return False

    def _place(self, size: int) -> int:
        """A ring that starts over whenever it is empty, to stay in the cache. 0 for no room."""
        if not (self._lent and self._reclaim()):
            return self._start if self._start + size <= self._end else 0
        lent, head = self._lent, self._head
        if len(lent) == DEPTH:
            return 0
        if head > lent[0]:
            if head + size <= self._end:
                return head
            head = self._start
        return head if head + size <= lent[0] else 0

    def _reclaim(self) -> int:
        """Returns how many messages are still lent."""
        lent = self._lent
        while lent and not self._take_freed():
            lent.popleft()
        return len(lent)


class Reader(_End):
    def __init__(self, memory: mmap, queue: int) -> None:
        super().__init__(memory, queue)
        self._take_filled = _semaphore("sem_trywait", memory, queue + _FILLED_AT)
        self._free = _semaphore("sem_post", memory, queue + _FREED_AT)
        self._taken = False

    def ready(self) -> bool:
        self._taken = taken = self._taken or not self._take_filled()
        return taken

    def read(self) -> list[bytes]:
        """Copies of the frames of the message that is `ready`."""
        memory = self._memory
        entry = _ENTRY.unpack_from(memory, self._entries_at[self._index])
        memory.seek(entry[0])
        frames = [*map(memory.read, entry[2 : 2 + entry[1]])]
        self._taken, self._index = False, (self._index + 1) % DEPTH
        self._free()  # last, so that Ctrl-C cannot have it read again once it may be overwritten
        return frames

    def sleep(self, until_rung: Callable[[], object]) -> None:
        """Unless a message waits. Meanwhile, the writer knows to ring."""
        if not self._take_awake():
            try:
                if not self.ready():
                    until_rung()
            finally:
                self._give_awake()
