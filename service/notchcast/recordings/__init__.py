"""Recordings of spectra and bearings, streamed as observations.

with open_recording(path) as recording:
    for observation in recording.observations():
        ...
"""

from notchcast.recordings.formats import open_recording
from notchcast.recordings.reading import Hints
from notchcast.recordings.recording import Recording
from notchcast.recordings.stretch import Stretch

__all__ = ["Hints", "Recording", "Stretch", "open_recording"]
