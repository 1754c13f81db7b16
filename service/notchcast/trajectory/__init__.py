"""Trajectory forecasting: track files, the default model, the published one, chaos analysis."""

import lazy_loader

# The names in __init__.pyi load on first use, so that a command waits only for what it needs.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
