"""From tables and samples to a `Joint`."""
