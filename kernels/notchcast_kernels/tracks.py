"""The table of tracks, which bearings and positions fill and transmit reads: a row an emitter.

A sigma is an angle on the sphere, and holds in every direction from the track.
"""

TRACK_COLUMNS = 5
ID, BEARING_DEG, SIGMA_DEG, POWER, ELEVATION_DEG = range(TRACK_COLUMNS)
