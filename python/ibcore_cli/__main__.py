"""Runs the command as `python -m ibcore_cli`."""

from ibcore_cli import run

run()
