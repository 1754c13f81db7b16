"""Track files: CSV and JSON records in x/y/z or latitude/longitude/altitude, GPX and IGC."""

from notchcast.trajectory.files.reading import read_track

__all__ = ["read_track"]
