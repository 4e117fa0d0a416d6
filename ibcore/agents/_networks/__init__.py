"""Agents that run a network or a function, and their files."""
