"""From the echoes of pulses that differ to a range-Doppler map, and from the map to targets."""

from notchcast.receiver.cfar import Detection, detect
from notchcast.receiver.processing import range_doppler

__all__ = ["Detection", "detect", "range_doppler"]
