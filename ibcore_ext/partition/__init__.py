"""Cython kernels that split a sorted sequence into the best intervals."""
