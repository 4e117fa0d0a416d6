"""Plays pairings from their streams. This is all that the arena asks of a game."""
