"""Trajectory forecasting: track files, the default model, the published one, chaos analysis."""
