"""What every part of ibcore shares: checks, seeds, the runner and atomic writes."""
