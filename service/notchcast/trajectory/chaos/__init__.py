"""Is a series chaotic, and how fast does it forget? docs/chaos.md explains the methods."""

from notchcast.trajectory.chaos.analysis import analyse
from notchcast.trajectory.chaos.cc import cc_method
from notchcast.trajectory.chaos.embedding import Embedding, embed
from notchcast.trajectory.chaos.reading import read_series
from notchcast.trajectory.chaos.small_data import small_data_exponent

__all__ = ["Embedding", "analyse", "cc_method", "embed", "read_series", "small_data_exponent"]
