"""Explanations that are rules over features: of rewards, and of policies."""
