"""A live terminal view of a running service."""

from notchcast.tools.monitor.sampler import Sampler, Snapshot
from notchcast.tools.monitor.view import render, waterfall_rows

__all__ = ["Sampler", "Snapshot", "render", "waterfall_rows"]
