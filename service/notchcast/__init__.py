"""Predicts radar interference pulse by pulse and notches the transmit matrix where it will be."""
