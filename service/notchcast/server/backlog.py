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


def by_count(arrivals: list[Arrival], served: Timeline) -> Iterator[list[Arrival]]:
    """Each count's own, the `served` one's first.

    Senders' queues are read in turn, so a dead run's messages lie among its successor's.
    """
    turns: list[tuple[Timeline, list[Arrival]]] = [(Timeline(served.pulse, served.run), [])]
    latest, own = turns[0], None
    for arrival in arrivals:
        if isinstance(observation := arrival[1], Observation):
            pulse, run = observation.pulse, observation.run
            if not latest[0].is_near(pulse, run):
                if not (near := [each for each in turns if each[0].is_near(pulse, run)]):
                    turns.append((Timeline(), []))
                latest = (near or turns)[-1]
            latest[0].accept(pulse, run)
            latest[1].append(arrival)
            own = latest if run == served.run else own
        else:  # most likely the served run's, where it explains a gap
            (own or latest)[1].append(arrival)
    return (turn for _, turn in turns if turn)


def triage(arrivals: list[Arrival], timeline: Timeline, in_time: int) -> Iterator[Fate]:
    """A pulse is of use behind `in_time` newer ones."""
    readable = [decoded for _, decoded in arrivals if isinstance(decoded, Observation)]
    newer = len(readable)
    looks = (o for o in reversed(readable) if (o.look_deg, o.look_elevation_deg) != (None, None))
    last_look = next(looks, None)
    dropped = None  # the engine never sees it, so it cannot tell what is stale beside it
    for _, decoded in arrivals:
        fate = Fate.PUBLISH
        if isinstance(decoded, Observation):
            newer -= 1
            lasting = decoded.hold_pulses or decoded is last_look  # a look may wait for a hold
            too_old = newer > in_time + _LEARNED_PULSES and not lasting
            if (dropped or too_old) and (dropped or timeline).is_late(decoded.pulse, decoded.run):
                fate = Fate.STALE
            elif too_old:
                fate, dropped = Fate.DROP, Timeline(decoded.pulse, decoded.run)
            elif newer > in_time:
                fate = Fate.LEARN
        yield fate
