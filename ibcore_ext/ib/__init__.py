"""Cython kernels for the Information Bottleneck. They work in nats."""
