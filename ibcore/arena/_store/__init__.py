"""Keeps games in a file, and knows their players again."""
