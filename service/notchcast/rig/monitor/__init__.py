"""A live terminal view of a running service."""

from notchcast.rig.monitor.sampler import Sampler, Snapshot
from notchcast.rig.monitor.view import render, waterfall_rows

__all__ = ["Sampler", "Snapshot", "render", "waterfall_rows"]
