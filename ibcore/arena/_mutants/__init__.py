"""Mutants of known strength."""
