from .files import read_track as read_track
from .model import TrackModel as TrackModel
from .track import Track as Track
