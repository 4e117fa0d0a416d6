"""Numba kernels for m,n,k games, compiled on first use for the vector unit at hand."""
