"""Bearing tracks. `association.observe` decides; `track.learn` does everything that can wait."""
