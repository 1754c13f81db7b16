"""Messages, codec and client for notchcast. Needs only NumPy, msgpack and pyzmq."""

from notchcast_protocol.errors import ObservationError, ServiceError
from notchcast_protocol.messages import NOT_SENSED, Observation

__all__ = ["NOT_SENSED", "Observation", "ObservationError", "ServiceError"]
