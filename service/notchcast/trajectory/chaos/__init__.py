"""Is a series chaotic, and how fast does it forget? docs/chaos.md explains the methods."""

from notchcast.trajectory.chaos.analysis import Analysis, Evidence, analyse
from notchcast.trajectory.chaos.cc import CcCurves, cc_method
from notchcast.trajectory.chaos.embedding import Embedding, embed
from notchcast.trajectory.chaos.reading import Series, read_series
from notchcast.trajectory.chaos.small_data import Divergence, small_data_exponent

__all__ = [
    "Analysis",
    "CcCurves",
    "Divergence",
    "Embedding",
    "Evidence",
    "Series",
    "analyse",
    "cc_method",
    "embed",
    "read_series",
    "small_data_exponent",
]
