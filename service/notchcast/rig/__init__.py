"""Scenarios, recordings, replay, scoring and reports."""
