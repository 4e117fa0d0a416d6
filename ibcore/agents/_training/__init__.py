"""Trains ibcore's own networks."""
