"""How long ago the service last spoke, though its words may have waited in any queue since."""

import math
from collections import deque
from time import monotonic
from typing import Any

import msgpack
import zmq

from notchcast_protocol.limits import HEARTBEAT_INTERVAL_S
from notchcast_protocol.sockets import waiting

_DRIFT = 1e-3  # between two machines' clocks: twice what NTP will slew
_READINGS = 20  # two seconds' worth, after which a clock that was paused is believed again


class ServiceClock:
    """Places the service's uptime on this machine's clock, by bounding when the service started."""

    def __init__(self) -> None:
        self._earliest_start_s = -math.inf
        self._readings: deque[tuple[float, float]] = deque(maxlen=_READINGS)  # when, latest start

    def sent_s(self, uptimes_s: tuple[float, float], looked_s: float, now_s: float) -> float:
        """When the newest was sent, given the oldest and newest that came since `looked_s`."""
        oldest_s, newest_s = uptimes_s
        # Right if the service was stopped. If this process was, they may still have been in transit
        # when it looked, and only earlier readings show how late they are.
        self._earliest_start_s = max(self._earliest_start_s, looked_s - oldest_s)
        readings = self._readings
        if not readings or now_s - readings[-1][0] >= HEARTBEAT_INTERVAL_S:  # a backlog counts once
            readings.append((now_s, now_s - newest_s))
        latest_start_s = min(start_s + _DRIFT * (now_s - read_s) for read_s, start_s in readings)
        return min(now_s, newest_s + min(self._earliest_start_s, latest_start_s))


class Heartbeats:
    def __init__(self, socket: zmq.Socket) -> None:
        self._socket, self._hangups = socket, socket.get_monitor_socket(zmq.EVENT_DISCONNECTED)
        self._hangups.rcvhwm = 0  # at a limit, ZeroMQ's thread would wait, and every socket with it
        self._capacity, self._clock = socket.rcvhwm, ServiceClock()
        self._latest: dict[str, Any] | None = None
        self._sent_s, self.looked_s = -math.inf, monotonic()
        self._overflowed = False
        self.hangups = 0

    def latest(self, within_s: float, patience_s: float = 0.0) -> dict[str, Any] | None:
        """A full queue hides the newest heartbeats. Only then is `patience_s` spent on them."""
        self.read()
        deadline_s = self.looked_s + patience_s
        while monotonic() - self._sent_s >= within_s:
            if not self._overflowed or (left_s := deadline_s - monotonic()) <= 0:
                self._overflowed &= not patience_s
                return None
            self._socket.poll(math.ceil(1000 * left_s))
            self.read()
        self._overflowed = False
        return self._latest

    def read(self) -> None:
        hung_up, bodies = list(waiting(self._hangups)), list(waiting(self._socket))
        looked_s, self.looked_s = self.looked_s, monotonic()
        if hung_up:  # the heartbeats just read may be from before it
            self._clock, self._sent_s, self._overflowed = ServiceClock(), -math.inf, False
            self.hangups += 1
        elif bodies:
            oldest, newest = msgpack.unpackb(bodies[0]), msgpack.unpackb(bodies[-1])
            uptimes_s = oldest.get("uptime_s", looked_s), newest.get("uptime_s", self.looked_s)
            self._latest = newest
            self._sent_s = self._clock.sent_s(uptimes_s, looked_s, self.looked_s)
            self._overflowed |= len(bodies) >= self._capacity

    def close(self) -> None:
        self._socket.disable_monitor()
