"""Choosing which of the observations that have piled up are still worth the time."""

from collections.abc import Iterator
from enum import Enum, auto

from notchcast.engine.timeline import Timeline
from notchcast_protocol import Observation, ObservationError, decode_observation

_LEARNED_PULSES = 8  # of those too old to publish: more would delay the newest

Arrival = tuple[bytes, Observation | ObservationError]


class Fate(Enum):
    PUBLISH = auto()
    LEARN = auto()
    DROP = auto()
    STALE = auto()  # a duplicate, or overtaken


def decode(frame: bytes | None) -> Arrival:
    """None stands for a message of several frames."""
    if frame is None:
        return b"", ObservationError("frames", "an observation is one frame")
    try:
        return frame, decode_observation(frame)
    except ObservationError as error:
        return frame, error


def triage(arrivals: list[Arrival], timeline: Timeline, in_time: int) -> Iterator[Fate]:
    """A pulse is of use behind `in_time` newer ones."""
    newer = sum(isinstance(decoded, Observation) for _, decoded in arrivals)
    dropped = None  # the engine never sees it, so it cannot tell what is stale beside it
    for _, decoded in arrivals:
        fate = Fate.PUBLISH
        if isinstance(decoded, Observation):
            newer -= 1
            too_old = newer > in_time + _LEARNED_PULSES and not decoded.hold_pulses
            if (dropped or too_old) and (dropped or timeline).is_late(decoded.pulse, decoded.run):
                fate = Fate.STALE
            elif too_old:
                fate, dropped = Fate.DROP, Timeline(decoded.pulse, decoded.run)
            elif newer > in_time:
                fate = Fate.LEARN
        yield fate
