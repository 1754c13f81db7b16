"""Waiting, and ZeroMQ's calls without pyzmq's conveniences, which cost more than they do."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from select import select
from time import perf_counter_ns, sleep

import zmq
from zmq.backend import Socket as _Socket

get_option = _Socket.get
receive = _Socket.recv
send = _Socket.send
_yield_core = getattr(os, "sched_yield", lambda: sleep(0))  # the latter is how Windows yields

EVENTS, POLLIN, RCVMORE = int(zmq.EVENTS), int(zmq.POLLIN), int(zmq.RCVMORE)
NOBLOCK, SNDMORE = int(zmq.NOBLOCK), int(zmq.SNDMORE)


_LOST_CORE_NS = 500_000  # far longer than ZeroMQ's thread needs, and less than a time slice
_QUIET_NS = 5_000_000  # of polling undisturbed, after which the core no longer counts as crowded
_LONGEST_BACKOFF_NS = 10**9  # so a core that has become free is noticed within a second
_OVERSLEEP_NS = 80_000  # Linux's timer slack, and a wake-up
FD_SETSIZE = 1024  # `select` takes no higher descriptor


def readable(socket: zmq.Socket) -> bool:
    return bool(get_option(socket, EVENTS) & POLLIN)  # type: ignore[operator]


def waiting(socket: zmq.Socket) -> Iterator[bytes]:
    """The last frame of each message that has come."""
    while readable(socket):
        frame = receive(socket)
        if not get_option(socket, RCVMORE):
            yield frame


def discard_rest(socket: zmq.Socket) -> bool:
    """Free a message's remaining frames one by one, uncopied. Returns whether it had any."""
    had_more = bool(get_option(socket, RCVMORE))
    while get_option(socket, RCVMORE):
        receive(socket, 0, False)
    return had_more


class Waiter:
    """Waits for a message by polling, since waking a thread takes longer than deciding a pulse.

    It yields between polls, so that ZeroMQ's own thread can share the core. But a busy process
    takes milliseconds at each yield, whereas a sleeper that wakes goes before it. So on a crowded
    core the waiter sleeps, and tries polling again less and less often.
    """

    def __init__(
        self, ready: Callable[[], bool], sleep: Callable[[float], object] | None, keep_ns: int = 0
    ) -> None:
        """`sleep` takes seconds, and ends early for a message. No wait yields before `keep_ns`."""
        self._ready, self._sleep, self._keep_ns = ready, sleep, keep_ns
        self._crowded_until_ns = self._backoff_ns = 0

    def wait(self, deadline_ns: int, spin_ns: int = 2**62) -> bool:
        """Whether a message came by this `perf_counter_ns`. After `spin_ns` it sleeps anyway."""
        ready, sleep = self._ready, self._sleep
        start_ns = now_ns = perf_counter_ns()
        while not ready():
            if now_ns >= deadline_ns:
                return False
            before_ns = now_ns
            if now_ns - start_ns < self._keep_ns:
                now_ns = perf_counter_ns()
            elif sleep and (now_ns < self._crowded_until_ns or now_ns - start_ns > spin_ns):
                if (sleep_ns := deadline_ns - now_ns - _OVERSLEEP_NS) > 0:
                    sleep(sleep_ns / 1e9)
                now_ns = perf_counter_ns()
            else:
                _yield_core()
                if (now_ns := perf_counter_ns()) - before_ns > _LOST_CORE_NS:
                    self._back_off(before_ns, now_ns)
        return True

    def _back_off(self, lost_at_ns: int, now_ns: int) -> None:
        again = lost_at_ns - self._crowded_until_ns < _QUIET_NS
        self._backoff_ns = (
            min(4 * self._backoff_ns + _QUIET_NS, _LONGEST_BACKOFF_NS) if again else 0
        )
        self._crowded_until_ns = now_ns + self._backoff_ns


def socket_waiter(socket: zmq.Socket) -> Waiter:
    signal = socket.fileno()
    sleep = partial(select, [signal], (), ())  # ZeroMQ's poll counts in ms
    return Waiter(partial(readable, socket), sleep if signal < FD_SETSIZE else None)
