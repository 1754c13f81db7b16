"""Track files: CSV and JSON records in x/y/z or latitude/longitude/altitude, and IGC."""

from notchcast.trajectory.files.reading import read_track

__all__ = ["read_track"]
