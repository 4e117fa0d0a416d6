"""Trees of rules over features: finding them, and saying what they say."""
