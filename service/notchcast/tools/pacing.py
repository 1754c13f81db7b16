"""Keeping to a pulse schedule."""

import os
from time import perf_counter_ns, sleep

_OVERSLEEP_NS = 1_000_000


def wait_until(deadline_ns: int) -> None:
    """Return at a `time.perf_counter_ns` time. Sleeping is imprecise, so the end is spun."""
    if (spare_ns := deadline_ns - perf_counter_ns() - _OVERSLEEP_NS) > 0:
        sleep(spare_ns / 1e9)
    while perf_counter_ns() < deadline_ns:
        os.sched_yield()
