"""Numba numerics. Arrays in, arrays out: no I/O, clock, config or logging."""
