"""Built-in players and search."""
