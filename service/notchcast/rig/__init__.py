"""Scenarios, simulation, replay and their reports."""
