"""A live terminal view of a running service."""

from notchcast.tools.monitor.sampler import Frame, Sampler
from notchcast.tools.monitor.view import render, waterfall_rows

__all__ = ["Frame", "Sampler", "render", "waterfall_rows"]
