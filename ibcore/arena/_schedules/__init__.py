"""Decides how many games each pairing gets."""
