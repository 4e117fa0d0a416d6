"""Looks inside games."""
