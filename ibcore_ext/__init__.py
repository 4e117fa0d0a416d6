"""Compiled kernels: arrays in, arrays out. They trust their input, which `ibcore` checks."""
