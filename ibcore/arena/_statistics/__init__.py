"""What games show about their players. Nothing here knows any game."""
