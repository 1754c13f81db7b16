"""The table of tracks, which bearings and positions fill and transmit reads: a row an emitter."""

TRACK_COLUMNS = 4
ID, BEARING_DEG, SIGMA_DEG, POWER = range(TRACK_COLUMNS)
