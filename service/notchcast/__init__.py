"""Predicts radar interference pulse by pulse and notches the transmit matrix where it will be."""

import lazy_loader

# The names in __init__.pyi load on first use, so that a command waits only for what it needs.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
