"""Takes decisions in short bursts, so that the service's work for it is bounded at any rate."""

from collections import deque
from time import monotonic, sleep
from typing import Any, NamedTuple

import msgpack

from notchcast_protocol import Client
from notchcast_protocol.limits import pulses_between
from notchcast_protocol.standby import STANDBY

FRAME_S = 0.25
_KEPT = 256  # the tallest waterfall and the longest lead
_RATE_FRAMES = 8

Fields = dict[str, Any]


class Frame(NamedTuple):
    states: list[Fields]  # of one run, oldest first
    status: Fields | None  # None while the service is silent
    pulses_per_s: float | None


class Sampler:
    def __init__(self, client: Client) -> None:
        self._client, self._socket = client, client.listen()
        self._subscribed = False
        self._states: deque[Fields] = deque(maxlen=_KEPT)
        self._counts: deque[tuple[float, int]] = deque(maxlen=_RATE_FRAMES)

    def frame(self, rows: int) -> Frame:
        """Listen for one frame's time, or only until there are `rows` new pulses to show.

        Consecutive pulses show a hop pattern, which every n-th pulse would alias.
        """
        end_s, taken = monotonic() + FRAME_S, 0
        self._listen(True)
        while (left_s := end_s - monotonic()) > 0 and self._socket.poll(int(1000 * left_s) + 1):
            if (state := self._take()) is None:
                continue
            taken += 1
            # A row also needs the decision that was made for its pulse, `lead` pulses before.
            if taken >= rows + pulses_between(state["observed_pulse"], state["pulse"]):
                self._listen(False)
                sleep(max(0.0, end_s - monotonic()))
                break
        status = self._client.heartbeat
        return Frame(list(self._states), status, self._rate(status))

    def _listen(self, wanted: bool) -> None:
        if wanted and not self._subscribed:
            self._socket.poll(0)  # while unsubscribed, this discards what was still on its way
            self._socket.subscribe("state")
        elif self._subscribed and not wanted:
            self._socket.unsubscribe("state")
            self._socket.poll(0)
        self._subscribed = wanted

    def _take(self) -> Fields | None:
        state = msgpack.unpackb(self._socket.recv_multipart()[1])
        if STANDBY in state["flags"]:
            return None
        if self._states and any(state[key] != self._states[-1][key] for key in ("run", "setup")):
            self._states.clear()
        self._states.append(state)
        return state

    def _rate(self, status: Fields | None) -> float | None:
        counts = self._counts
        count = sum(status["pulses"][kind] for kind in ("decided", "skipped")) if status else -1
        if counts and count < counts[-1][1]:  # the service stopped or restarted
            counts.clear()
        if status:
            counts.append((monotonic(), count))
        if len(counts) < 2:
            return None
        return (count - counts[0][1]) / (counts[-1][0] - counts[0][0])
