"""Forecasts of a platform's position: a tracking filter, and a network that corrects it."""
