"""What prediction would have done on a recording."""

from notchcast.rig.replay.playback import Job, Replay, replay, warm_start

__all__ = ["Job", "Replay", "replay", "warm_start"]
