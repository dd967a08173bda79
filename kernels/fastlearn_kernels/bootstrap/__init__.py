"""Kernels of the bootstrap. Resample b is a function of one key and b."""
