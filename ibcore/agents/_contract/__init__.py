"""What an agent is, and the loop that asks it."""
