"""Messages, codec and client for notchcast. Needs only NumPy, msgpack and pyzmq."""

from notchcast_protocol.client import Client, Keys
from notchcast_protocol.codec import decode_observation, encode_observation
from notchcast_protocol.decision import Decision
from notchcast_protocol.errors import ObservationError, ServiceError
from notchcast_protocol.fields import NOT_SENSED
from notchcast_protocol.messages import Observation
from notchcast_protocol.receiver import matched_filter

__all__ = [
    "NOT_SENSED",
    "Client",
    "Decision",
    "Keys",
    "Observation",
    "ObservationError",
    "ServiceError",
    "decode_observation",
    "encode_observation",
    "matched_filter",
]
