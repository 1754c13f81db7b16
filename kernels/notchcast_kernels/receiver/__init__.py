"""Kernels of the range-Doppler receiver. Their inner loops run along the bins."""
