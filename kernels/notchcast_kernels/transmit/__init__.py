"""Spectrum notches, beam nulls and the transmit matrix."""
