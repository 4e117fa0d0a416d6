"""Curves and solutions, as users read, query and store them."""
