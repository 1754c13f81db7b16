"""Reading observations that have piled up, and choosing which are still worth the time."""

from collections.abc import Iterator
from enum import Enum, auto

import zmq

from notchcast.engine.timeline import REORDER_PULSES
from notchcast_protocol import Observation, ObservationError, decode_observation
from notchcast_protocol.limits import pulses_between
from notchcast_protocol.sockets import RCVMORE, get_option, readable, receive

QUEUE_OBSERVATIONS = 128  # from each sender
_LEARNED_PULSES = 8  # of those too old to publish

Decoded = Observation | ObservationError
Arrival = tuple[bytes, Decoded]


class Fate(Enum):
    PUBLISH = auto()
    LEARN = auto()
    DROP = auto()
    STALE = auto()  # a duplicate, or overtaken


def decode(frame: bytes) -> Decoded:
    try:
        return decode_observation(frame)
    except ObservationError as error:
        return error


def read_backlog(socket: zmq.Socket, frame: bytes) -> list[Arrival]:
    """From `frame` on. It stops at a limit, so that a flood cannot keep it from deciding."""
    arrivals: list[Arrival] = []
    while True:
        if get_option(socket, RCVMORE):
            socket.recv_multipart(copy=False)
            arrivals.append((b"", ObservationError("frames", "an observation is one frame")))
        else:
            arrivals.append((frame, decode(frame)))
        if len(arrivals) == 2 * QUEUE_OBSERVATIONS or not readable(socket):
            return arrivals
        frame = receive(socket)


def triage(
    arrivals: list[Arrival], latest: Observation | None, in_time: int
) -> Iterator[tuple[Fate, bytes, Decoded]]:
    """`latest` is the last that the engine took. A pulse is of use behind `in_time` newer ones."""
    newer = sum(isinstance(decoded, Observation) for _, decoded in arrivals)
    dropped = None  # the engine never sees it, so it cannot tell what is stale beside it
    for frame, decoded in arrivals:
        fate = Fate.PUBLISH
        if isinstance(decoded, Observation):
            newer -= 1
            too_old = newer > in_time + _LEARNED_PULSES and not decoded.hold_pulses
            if _is_stale(decoded, dropped or (latest if too_old else None)):
                fate = Fate.STALE
            elif too_old:
                fate, dropped = Fate.DROP, decoded
            elif newer > in_time:
                fate = Fate.LEARN
        yield fate, frame, decoded


def _is_stale(observation: Observation, earlier: Observation | None) -> bool:
    if earlier is None or observation.run != earlier.run:
        return False
    return 0 <= pulses_between(observation.pulse, earlier.pulse) <= REORDER_PULSES
