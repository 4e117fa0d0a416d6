"""Curves other than the IB of a table: rate-distortion, and the Gaussian IB."""
